package checks

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
)

// Baseline compares each object with what it was before an upgrade: in a
// snapshot, or, for a proposed CRD, as it is now.
var Baseline = &Check{Name: "baseline", Object: checkBaseline, Kind: checkRemovedFields}

func checkBaseline(ctx context.Context, k *Kind, o *Object) ([]Observation, error) {
	if o.Earlier == nil {
		return nil, nil
	}
	// The version that was stored has the most to say. The others speak only if
	// it finds nothing, since they would show the same loss under other names.
	versions := slices.Clone(k.Earlier.Versions)
	versions = slices.Insert(slices.DeleteFunc(versions, func(v *convert.Version) bool { return v == k.Earlier.Storage }), 0, k.Earlier.Storage)
	var found []Observation
	compared := false
	for _, then := range versions {
		u := upgrade{k: k, o: o, then: then, before: o.Earlier.At[then.Name], secondary: compared}
		// The converter may still know a version that the CRD has dropped.
		u.now = cmp.Or(k.Version(then.Name), then)
		if u.before == nil || k.Version(then.Name) == nil && (compared || !k.stillConverts(ctx, o, then)) {
			continue
		}
		var err error
		if u.live, err = k.at(ctx, o, u.now); err != nil && ctx.Err() != nil {
			return found, err
		}
		if u.live == nil {
			continue
		}
		compared = true
		more, err := u.explain(ctx)
		found = append(found, more...)
		if err != nil || slices.ContainsFunc(more, func(o Observation) bool { return o.Severity != v1alpha1.SeverityInfo }) {
			return found, err
		}
	}
	if !compared && o.Stored != nil && !k.Proposed {
		return k.acrossVersions(o)
	}
	return found, nil
}

// upgrade is one object at one version, before and after.
type upgrade struct {
	k            *Kind
	o            *Object
	then, now    *convert.Version
	before, live document.Content
	// secondary is true if the object has been compared at another version.
	secondary bool
}

func (u upgrade) explain(ctx context.Context) ([]Observation, error) {
	var found []Observation
	var diffs []compare.Difference
	for _, d := range compare.DiffAcross(u.before, u.live, u.then.Schema, u.now.Schema) {
		switch {
		case d.Change != compare.Added:
			diffs = append(diffs, d)
		case u.unwritten(d) && compare.OnlyDefaults(d.After, d.To) && !compare.IsDefault(d.After, d.From):
			found = append(found, u.newDefault(d))
		}
	}
	b, err := u.k.replay(ctx, u.now, u.before, u.live, diffs)
	if err != nil {
		return found, err
	}
	for _, d := range b.pruned {
		// Only this version's view of it is gone.
		if u.secondary && seenElsewhere(d.Source(), compare.Root(u.o.Stored, u.k.Storage.Schema)) {
			continue
		}
		found = append(found, u.loss(d, u.now).saying(
			fmt.Sprintf(u.tense("This field has been pruned since the snapshot, because %s.", "This field would be pruned from live objects, because %s."), undeclared(d, u.now)),
			u.tense(schemaRemedy(d, u.now)+recoverHint, fmt.Sprintf("Keep the field in %s, or move the objects off it before the upgrade.", u.now.Name))))
	}
	for _, d := range b.converted {
		found = append(found, u.loss(d, u.now, u.k.Storage).saying(
			fmt.Sprintf(u.tense("Since the snapshot, conversion between %s and %s %s.", "With the proposed CRD, conversion between %s and %s %s."), u.now.Name, u.k.Storage.Name, effect(d)),
			u.k.converterRemedy(d, u.now)+u.tense(recoverHint, "")))
	}

	suspects := slices.DeleteFunc(b.later, func(d compare.Difference) bool { return !u.unwritten(d) && u.released(d) })
	rewritten, rest, err := u.k.byDetour(ctx, u.now, u.before, suspects)
	for _, d := range rewritten {
		found = append(found, u.loss(d.Difference, u.now, d.via).by(u.o.writersAt(d.via.Name)).saying(
			fmt.Sprintf("The object no longer has what the snapshot has, because a write at %s %s.", d.via.Name, effect(d.Difference)),
			u.k.converterRemedy(d.Difference, d.via)+recoverHint))
	}
	for _, d := range rest {
		if u.unwritten(d) || d.Change == compare.Removed && u.stillOwned(d) {
			found = append(found, u.loss(d, u.now).saying(
				fmt.Sprintf(u.tense("Nobody has edited this field since the snapshot, but the upgrade %s.", "The upgrade %s."), effect(d)),
				"Find the change of schema or converter that does it, and undo that."+u.tense(recoverHint, "")))
		}
	}
	return found, err
}

func (u upgrade) tense(happened, would string) string {
	if u.k.Proposed {
		return would
	}
	return happened
}

func (u upgrade) loss(d compare.Difference, versions ...*convert.Version) Observation {
	return observe(d, v1alpha1.SeverityError, versions...).restorable(d, u.now)
}

func (u upgrade) newDefault(d compare.Difference) Observation {
	severity := v1alpha1.SeverityInfo
	// A default on a new field is routine. On an old one it changes what
	// leaving the field out has meant.
	if u.k.Proposed && d.From != nil {
		severity = v1alpha1.SeverityWarning
	}
	return observe(d, severity, u.now).saying(
		u.tense("A new default has appeared here since the snapshot.", "A new default would appear here in live objects."),
		"Check that the default is right for the existing objects, and set the field on those for which it is not.")
}

// unwritten reports whether no client can have made a difference on purpose.
func (u upgrade) unwritten(d compare.Difference) bool {
	if d.Path[0].Name == "status" && u.now.StatusSubresource {
		return u.before.Meta("resourceVersion") == u.live.Meta("resourceVersion")
	}
	return u.before.Generation() == u.live.Generation()
}

// released reports whether a manager has given up a value that is gone, which
// is how a deliberate removal looks.
func (u upgrade) released(d compare.Difference) bool {
	_, owned := u.o.ownersOfAll(u.before, u.then.Schema, d)
	return gone(d) && len(u.o.managers) > 0 && !owned
}

// stillOwned reports whether a manager owns the very field that is gone, and
// not just an atomic value around it.
func (u upgrade) stillOwned(d compare.Difference) bool {
	for path := d.Path.Parent(); len(path) > 0; path = path.Parent() {
		if node := u.then.Schema.At(path); atomic(node) || node.FreeForm() {
			return false
		}
	}
	_, owned := u.o.ownersOfAll(u.before, u.then.Schema, d)
	return owned
}

// checkRemovedFields notes the fields that a proposed CRD removes. Where objects
// use one, the finding about them takes this one's place.
func checkRemovedFields(_ context.Context, k *Kind) ([]Observation, error) {
	if !k.Proposed {
		return nil, nil
	}
	var found []Observation
	for _, then := range k.Earlier.Versions {
		now := k.Version(then.Name)
		for _, node := range then.Nodes[1:] {
			if now != nil && now.Schema.At(node.Path) == nil && now.Schema.At(node.Parent.Path) != nil {
				found = append(found, trap(node, v1alpha1.ReasonFieldLost, now).saying(
					fmt.Sprintf("The proposed CRD removes this field from %s, and no live object loses a value by it.", now.Name),
					"Check that no manifest or client still sets it."))
			}
		}
	}
	return found, nil
}
