package checks

import (
	"context"
	"fmt"
	"slices"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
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
		missing := absences(m.fields, live, at.Schema)
		if len(missing) == 0 {
			continue
		}
		h := holding{k: k, o: o, m: m, at: at, live: live}
		if slices.Contains(o.owners(live, nil, lastApplied), m.name) {
			h.manifest, _ = parseManifest(live)
		}
		for _, a := range missing {
			more, err := h.explain(ctx, a)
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
	// manifest is what the manager last applied client-side, or nil.
	manifest document.Content
}

// explain judges each leaf of an absence, and reports the highest nodes that
// hold a loss and nothing that was re-expressed.
func (h holding) explain(ctx context.Context, a absence) ([]Observation, error) {
	leaves := a.leaves()
	verdicts := make([]absenceVerdict, len(leaves))
	var carried []schema.Path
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
		// One field that cannot be stored says nothing against its parent.
		if len(leaves) > 1 || verdicts[i].cause != unstorable {
			path = highestApartFrom(carried, path, len(a.path))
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
	// A container that is owned without any member was empty, or else it is
	// others who own the members.
	node := leaf.node
	if node.Described() && !node.Leaf() && !atomic(node) && !node.Choice && node.Parent.Item != node || h.wasBlank(leaf) {
		return absenceVerdict{}, nil
	}
	keyed := node.Entry() || slices.ContainsFunc(leaf.path, func(s schema.Step) bool { return s.Kind == schema.StepItem && s.Index < 0 })
	return ask(h.k, question{fmt.Sprint("absence ", keyed), h.at, leaf.path.Pattern()}, func() (absenceVerdict, error) {
		verdict, err := h.experiment(ctx, leaf, keyed)
		if convert.IsUnavailable(err) {
			return h.guess(leaf, keyed), nil
		}
		return verdict, err
	})
}

// wasBlank reports whether the applied manifest shows that nothing was lost.
func (h holding) wasBlank(leaf absence) bool {
	value, found := leaf.path.Get(h.manifest)
	return found && h.manifest.Version() == h.at.Name && !leaf.node.Entry() && compare.Blank(value, leaf.node)
}

func (h holding) observe(path schema.Path, leaf absence, verdict absenceVerdict) Observation {
	if len(path) > 1 && h.at.Schema.At(path.Parent()).Bare() {
		path = path.Parent()
	}
	const owned, again = "This field is still owned but missing", " Then have its owner write the value again."
	d := compare.Difference{Change: compare.Removed, Path: path}
	o := observe(d, v1alpha1.SeverityError, h.at).by([]string{h.m.name})
	o.Loss = &Loss{Version: h.at, Path: path}
	if leaf.node.DefaultValue() != nil && !h.m.applies {
		// It may never have been anything but the default.
		o.Severity = v1alpha1.SeverityInfo
	}
	switch verdict.cause {
	case pruned:
		return o.saying(fmt.Sprintf("%s, because %s.", owned, undeclared(d, h.at)), schemaRemedy(d, h.at))
	case undone:
		o.Reason, o.Versions = v1alpha1.ReasonEditIgnored, append(o.Versions, h.k.Storage.Name)
		return o.saying(fmt.Sprintf("%s: an edit of it at %s is undone in conversion, which restores the old value from an annotation.", owned, h.at.Name),
			stashRemedy(h.at)+again)
	case unstorable:
		o.Alias, o.Versions = verdict.alias, append(o.Versions, h.k.Storage.Name)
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
		return o.saying(owned+": an earlier schema or converter, or a mutating admission webhook, dropped it.", "Check that today's CRD keeps the field."+again)
	}
}
