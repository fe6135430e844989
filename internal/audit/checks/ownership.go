package checks

import (
	"context"
	"fmt"
	"slices"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/sample"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
)

// Ownership finds fields that a manager still owns and the object lacks.
// Removing a field on purpose gives it up; losing it does not.
var Ownership = &Check{Name: "ownership", Object: checkOwnership}

func checkOwnership(ctx context.Context, k *Kind, o *Object) ([]Observation, error) {
	var found []Observation
	if o.managersErr != nil {
		found = append(found, unreadable(metadata.Field("managedFields"),
			"An entry of managedFields cannot be parsed, so what it owns is unknown.",
			"Remove the entry with a patch; its manager's next write makes a new one."))
	}
	for _, m := range o.managers {
		// A version that is gone is for the storage check to report.
		at := k.Version(m.version)
		if at == nil {
			continue
		}
		live, err := k.at(ctx, o, at)
		if err != nil {
			return found, err
		}
		if live == nil {
			continue
		}
		for _, a := range absences(m.fields, live, at.Schema) {
			more, err := holding{k, o, m, at, live}.explain(ctx, a)
			if err != nil {
				return found, err
			}
			found = append(found, more...)
		}
	}
	return found, nil
}

// holding is what one manager owns of one object.
type holding struct {
	k    *Kind
	o    *Object
	m    manager
	at   *convert.Version
	live document.Content
}

// absenceCause is why an owned field can be missing, from harmless to certain.
type absenceCause int

const (
	// harmless: it may have been blank, or conversion re-expresses it.
	harmless absenceCause = iota
	unsettled
	// vanished: today's CRD would have kept it, whatever it was.
	vanished
	wiped
	undone
	unstorable
	pruned
)

type absenceVerdict struct {
	cause absenceCause
	// via is the version at which a write wipes the field.
	via *convert.Version
	// alias is where an unstorable value does reach the storage version.
	alias string
	// reexpressed is true if the field is harmless and had a value.
	reexpressed bool
}

// explain judges each leaf of an absence, and reports the highest nodes that
// hold a loss and nothing that was re-expressed.
func (h holding) explain(ctx context.Context, a absence) ([]Observation, error) {
	leaves := a.leaves()
	verdicts := make([]absenceVerdict, len(leaves))
	var carried []compare.Path
	for i, leaf := range leaves {
		var err error
		if verdicts[i], err = h.judge(ctx, leaf); err != nil {
			return nil, err
		}
		if verdicts[i].reexpressed {
			carried = append(carried, leaf.path)
		}
	}
	var found []Observation
	for i, leaf := range leaves {
		path := leaf.path
		for len(path) > len(a.path) && !slices.ContainsFunc(carried, func(c compare.Path) bool { return c.HasPrefix(path.Parent()) }) {
			path = path.Parent()
		}
		if verdicts[i].cause != harmless {
			found = append(found, h.observe(path, leaf, verdicts[i]))
		}
	}
	return found, nil
}

func (h holding) judge(ctx context.Context, leaf absence) (absenceVerdict, error) {
	// Go clients write the first as null. The server drops that, and any other
	// blank in the metadata of an embedded resource.
	last := len(leaf.path) - 1
	if leaf.path[last].Name == "creationTimestamp" ||
		last > 1 && leaf.path[last-1].Name == "metadata" && leaf.node != nil && h.at.Schema.At(leaf.path[:last-1]).XEmbeddedResource {
		return absenceVerdict{}, nil
	}
	if leaf.node == nil {
		if _, stillStored := leaf.path.Get(h.o.Stored); stillStored || h.wasBlank(leaf) {
			return absenceVerdict{}, nil
		}
		return absenceVerdict{cause: pruned}, nil
	}
	node := h.at.Schema.Nearest(leaf.path)
	// A container that is owned without any member was empty, or else it is
	// others who own the members.
	if leaf.node == node && !node.Leaf() && !atomic(node) && !node.Choice && node.Parent.Item != node || h.wasBlank(leaf) {
		return absenceVerdict{}, nil
	}
	keyed := slices.ContainsFunc(leaf.path, func(s compare.Step) bool { return s.Kind == compare.StepItem && s.Index < 0 }) ||
		leaf.node.FreeForm() || node.Parent != nil && node.Parent.Values == node
	return ask(h.k, question{fmt.Sprint("absence ", keyed), h.at, node.Pattern}, func() (absenceVerdict, error) {
		verdict, err := h.experiment(ctx, node, keyed)
		if unavailable(err) {
			return h.guess(node, keyed), nil
		}
		return verdict, err
	})
}

// wasBlank reports whether the applied manifest shows that nothing was lost.
func (h holding) wasBlank(leaf absence) bool {
	manifest, _ := parseManifest(h.live)
	value, found := leaf.path.Get(manifest)
	return found && manifest.Version() == h.at.Name && !leaf.node.FreeForm() && compare.Blank(value, leaf.node) &&
		slices.Contains(h.o.owners(h.live, nil, lastApplied), h.m.name)
}

// experiment finds out what can make a field vanish. managedFields does not
// tell its value, so it tries a real one and then the zero. A keyed field is a
// list item or map entry, whose presence is data whatever its value.
func (h holding) experiment(ctx context.Context, node *compare.Schema, keyed bool) (absenceVerdict, error) {
	base := probeBase{content: h.live, size: h.o.Size}
	if h.o.Stored != nil {
		base.stash = ownAnnotations(h.live, h.o.Stored)
	}
	own := route{at: h.at}
	switch outcome, err := h.k.tryField(ctx, own, base, node); {
	case err != nil || outcome == untested || outcome == elsewhere:
		return absenceVerdict{reexpressed: outcome == elsewhere}, err
	case outcome == overridden:
		return absenceVerdict{cause: undone}, nil
	case outcome == ignored:
		alias, err := h.k.storedAs(ctx, h.at, h.live, node)
		return absenceVerdict{cause: unstorable, alias: alias}, err
	}
	routes := h.k.detours(h.at)
	for _, r := range routes {
		switch outcome, err := h.k.tryField(ctx, r, base, node); {
		case err != nil || outcome == elsewhere:
			return absenceVerdict{reexpressed: true}, err
		case outcome == ignored:
			return absenceVerdict{cause: wiped, via: r.via}, nil
		}
	}

	// A read does not apply the defaults of a version that is not stored.
	if node.DefaultValue() != nil {
		return absenceVerdict{}, nil
	}
	if zero := sample.Zero(node); !keyed && h.at.Accepts(zero, node) {
		object, path := sample.Reach(h.at, h.live, node)
		for _, r := range append(routes, own) {
			a, err := h.k.travel(ctx, r, path.Set(object, zero))
			if _, found := path.Get(a.back); err != nil || !found && !node.Choice {
				return absenceVerdict{}, unlessRejected(err)
			} else if !found {
				return absenceVerdict{cause: unstorable}, nil
			}
		}
	}
	return absenceVerdict{cause: vanished}, nil
}

// guess judges by the schemas alone, for want of a converter.
func (h holding) guess(node *compare.Schema, keyed bool) absenceVerdict {
	if !h.k.storageDeclares(node) || node.DefaultValue() != nil {
		return absenceVerdict{cause: unsettled}
	}
	for _, r := range h.k.detours(h.at) {
		if r.via.Schema.At(node.Path) == nil {
			return absenceVerdict{cause: wiped, via: r.via}
		}
	}
	if keyed || !h.at.Accepts(sample.Zero(node), node) {
		return absenceVerdict{cause: vanished}
	}
	return absenceVerdict{cause: unsettled}
}

func (h holding) observe(path compare.Path, leaf absence, verdict absenceVerdict) Observation {
	if len(path) > 1 && h.at.Schema.At(path.Parent()).Bare() {
		path = path.Parent()
	}
	const owned, again = "This field is still owned but missing", " Then have its owner write the value again."
	d := compare.Difference{Change: compare.Removed, Path: path}
	o := observe(d, v1alpha1.SeverityError, h.at).by([]string{h.m.name})
	o.Loss = &Loss{Version: h.at, Path: path}
	switch verdict.cause {
	case pruned:
		return o.saying(fmt.Sprintf("%s, because %s.", owned, undeclared(d, h.at)), schemaRemedy(d, h.at))
	case undone:
		o.Reason, o.Versions = v1alpha1.ReasonEditIgnored, append(o.Versions, h.k.Storage.Name)
		return o.saying(fmt.Sprintf("%s: an edit of it at %s is undone in conversion, which restores the old value from an annotation.", owned, h.at.Name),
			stashRemedy(h.at)+again)
	case unstorable:
		o.Alias, o.Versions = verdict.alias, append(o.Versions, h.k.Storage.Name)
		if leaf.node.DefaultValue() != nil {
			// It may never have been anything but the default.
			o.Severity = v1alpha1.SeverityWarning
		}
		return o.saying(fmt.Sprintf("%s: what is written here at %s does not survive conversion to %s and back.", owned, h.at.Name, h.k.Storage.Name),
			h.k.converterRemedy(d, h.at)+again)
	case wiped:
		o.Versions = append(o.Versions, verdict.via.Name)
		return o.by(append(h.o.writersAt(verdict.via.Name), h.m.name)).saying(
			fmt.Sprintf("%s: any write at %s wipes it.", owned, verdict.via.Name), h.k.converterRemedy(d, verdict.via)+again)
	case unsettled:
		o.Severity, o.Loss = v1alpha1.SeverityInfo, nil
		return o.saying(owned+". Only the converter can tell whether it was dropped or re-expressed.", "Audit again when the webhook can be reached.")
	default:
		return o.saying(owned+": an earlier schema or converter dropped it.", "Check that today's CRD keeps the field."+again)
	}
}
