package checks

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/managed"
	"github.com/convaudit/convaudit/internal/convert"
)

// Baseline compares each object with what it was before an upgrade: in a
// snapshot, or, for a proposed CRD, as it is now.
var Baseline = &Check{Name: "baseline", Object: checkBaseline, Kind: checkRemovedFields}

func checkBaseline(ctx context.Context, p *Pass) error {
	o := p.Object
	if o.Earlier == nil {
		return nil
	}
	// The version that was stored has the most to say. The others speak only if
	// it finds nothing, since they would show the same loss under other names.
	others := slices.DeleteFunc(slices.Clone(p.Earlier.Versions), func(v *convert.Version) bool { return v == p.Earlier.Storage })
	compared := false
	for _, then := range append([]*convert.Version{p.Earlier.Storage}, others...) {
		// The converter may still know a version that the CRD has dropped.
		r := managed.Record{At: cmp.Or(p.Version(then.Name), then), Then: o.Earlier.At[then.Name]}
		if r.Then == nil || r.At == then && (compared || !stillConverts(ctx, p, r.Then)) {
			continue
		}
		var err error
		if r.Live, err = p.At(ctx, o, r.At); r.Live == nil {
			if r.At != then && err != nil {
				return err
			}
			continue
		}
		err = compareWithBaseline(ctx, p, r, then, compared)
		if err != nil || slices.ContainsFunc(p.sightings, func(s *sighting) bool { return s.Severity != v1alpha1.SeverityInfo }) {
			return err
		}
		compared = true
	}
	if !compared && o.Current != nil && !p.Proposed {
		return compareAcrossVersions(p)
	}
	return nil
}

// compareWithBaseline compares an object at one version, whose schema was then.
// It is secondary if the object has been compared at another.
func compareWithBaseline(ctx context.Context, p *Pass, r managed.Record, then *convert.Version, secondary bool) error {
	o := p.Object
	tense := func(happened, would string) string {
		if p.Proposed {
			return would
		}
		return happened
	}
	const holdUpgrade = "Hold the upgrade back, or first move the objects off this field."
	rollBack := tense("Roll the release back."+recoverHint, holdUpgrade)

	var diffs []compare.Difference
	for _, d := range compare.DiffAcross(r.Then, r.Live, then.Schema, r.At.Schema) {
		switch {
		case d.Change != compare.Added:
			diffs = append(diffs, d)
		case o.Managers.Untouched(r, d.Path) && compare.OnlyDefaults(d.After, d.To) && !compare.IsDefault(d.After, d.From):
			s := p.reportLoss(r, d).saying(
				tense("A new default has appeared here since the snapshot.", "A new default would appear here in live objects."),
				"Check that the default is right for the existing objects, and set the field on those for which it is not.", "")
			// A default on a new field is routine. On an old one it changes what
			// leaving the field out has meant.
			if s.Severity, s.Loss = v1alpha1.SeverityInfo, nil; p.Proposed && d.From != nil {
				s.Severity = v1alpha1.SeverityWarning
			}
		}
	}
	for _, d := range compare.Faint(r.Then, r.Live, r.At.Schema) {
		if !compare.IsDefault(d.Before, then.Schema.At(d.Path)) {
			diffs = append(diffs, d)
		}
	}
	e, err := p.explain(ctx, r, diffs, managed.Deliberate)
	for _, d := range e.pruned {
		// It may be only this version's view of the value that is gone.
		if !secondary || !d.Source().SeenIn(compare.Root(o.Current, p.Storage.Schema)) {
			p.reportLoss(r, d).saying(
				tense("This field has been pruned since the snapshot", "This field would be pruned from live objects")+", because "+undeclared(d.Path, r.At)+".",
				tense(restoreSchema+recoverHint, holdUpgrade), schemaRemedy(d.Path, r.At))
		}
	}
	for _, d := range e.converted {
		p.reportLoss(r, d, p.Storage).saying(
			fmt.Sprintf("%s, conversion between %s and %s %s.", tense("Since the snapshot", "With the proposed CRD"), r.At.Name, p.Storage.Name, effect(d)),
			rollBack, p.converterRemedy(d, r.At))
	}
	p.reportRewritten(r, e, "The object no longer has what the snapshot has")
	for _, d := range e.unexplained {
		if o.Managers.IntentOf(r, d) != managed.Unintended {
			continue
		}
		s := p.reportLoss(r, d)
		// Without an edit of the object, there was none for admission to change either.
		if !o.Managers.Untouched(r, d.Path) {
			if doubt := p.doubtAbout(ctx, d.Path); doubt != nil {
				s.doubting("The object no longer has what the snapshot has, though the field is still owned.", doubt)
				continue
			}
		}
		s.saying(tense("Nobody has edited this field since the snapshot, but the upgrade ", "The upgrade ")+effect(d)+".",
			rollBack, "find the change of schema or converter that does it, and undo that.")
	}
	return err
}

// checkRemovedFields notes the fields that a proposed CRD removes. Where objects
// use one, the finding about them takes this one's place.
func checkRemovedFields(_ context.Context, p *Pass) error {
	if !p.Proposed {
		return nil
	}
	for _, then := range p.Earlier.Versions {
		now := p.Version(then.Name)
		for _, node := range then.Nodes[1:] {
			if now != nil && now.Schema.At(node.Path) == nil && now.Schema.At(node.Parent.Path) != nil {
				p.report(v1alpha1.SeverityInfo, v1alpha1.ReasonFieldLost, node.Path, now).saying(
					fmt.Sprintf("The proposed CRD removes this field from %s, and no live object loses a value by it.", now.Name),
					"Check that no manifest or client still sets it.", "")
			}
		}
	}
	return nil
}
