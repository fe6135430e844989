package checks

import (
	"context"
	"fmt"
	"slices"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/audit/findings"
	"github.com/convaudit/convaudit/internal/audit/proof"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// Projection compares what the versions show of one object. It finds what a
// round trip cannot: a stash may restore a value that readers never see.
var Projection = &Check{Name: "projection", Object: checkProjection}

func checkProjection(ctx context.Context, p *Pass) error {
	rewrites, err := p.Rewrites(ctx, p.Object)
	errs := []error{err}
	var harmed []compare.Difference
	for _, w := range rewrites {
		// A value has no place in the other version, and nothing stands in for one.
		other := p.Version(w.Version)
		if w.Verb == proof.Migrate {
			other = p.Storage
		}
		errs = append(errs, p.reportRewrite(ctx, w, func(d compare.Difference) bool {
			harmed = append(harmed, d)
			return d.Change == compare.Removed && d.From != nil && other.Schema.At(d.Path) == nil
		}))
	}
	for _, view := range p.OtherViews(p.Object) {
		for _, d := range p.Projected(p.Object, view) {
			// Where a write harms the path, the round trip has the better story.
			toldOtherwise := slices.ContainsFunc(harmed, func(other compare.Difference) bool {
				return (view == p.Object.StoredAt || reasonFor(other) != reasonFor(d)) && schema.Covers(other.Path.Pattern(), d.Path.Pattern())
			})
			switch {
			case !schema.SameShape(d.From, d.To) || !d.To.Described() || !d.From.Described() || d.Change == compare.Reordered || toldOtherwise:
			case d.Change == compare.Added:
				errs = append(errs, reportOnlyStashed(ctx, p, view, d))
			default:
				errs = append(errs, reportHidden(ctx, p, view, d, harmed))
			}
		}
	}
	return worst(errs...)
}

// reportHidden reports a stored value that a view neither shows nor reflects anywhere.
// It leaves out the parts that a write harms apart from the rest.
func reportHidden(ctx context.Context, p *Pass, view *experiment.View, d compare.Difference, harmed []compare.Difference) (failure error) {
	o := p.Object
	if forbids(ctx, view.Version, view.Content, d.Path.InSecond(), d.Before) {
		return nil
	}
	down, up := experiment.NewSubject(o, o.Current, p.Storage, view.Version), experiment.NewSubject(o, view.Content, view.Version, p.Storage)
	var hidden, shown []schema.Path
	for _, leaf := range d.Source().Leaves() {
		if leaf.Schema.FreeForm() && compare.Empty(leaf.Value) {
			continue
		}
		if slices.ContainsFunc(harmed, func(part compare.Difference) bool {
			return len(part.Path) > len(d.Path) && leaf.Path.HasPrefix(part.Path)
		}) {
			shown = append(shown, leaf.Path)
			continue
		}
		verdict, err := showing(ctx, p, down, up, leaf)
		// Without an experiment, a blank is still a fault if nothing stands in its stead.
		if verdict == experiment.Undecided && d.Change == compare.Removed && !leaf.SeenIn(compare.Root(view.Content, view.Schema)) {
			if slices.ContainsFunc(p.Projected(o, view), func(other compare.Difference) bool { return other.Change != compare.Removed }) {
				p.reportUndecided(d, p.Storage, fmt.Sprintf("Both %s and %s declare this field, and %[2]s shows it blank.", p.Storage.Name, view.Name))
			} else {
				verdict = experiment.Harmed
			}
		}
		if failure = worst(failure, err); verdict == experiment.Harmed {
			hidden = append(hidden, leaf.Path)
		} else {
			shown = append(shown, leaf.Path)
		}
	}
	if len(hidden) > 0 && len(shown) == 0 {
		hidden = []schema.Path{d.Path}
	}
	for _, path := range slices.CompactFunc(findings.RollUp(hidden, shown, d.Path), slices.Equal) {
		part := d
		part.Path, part.MovedTo = slices.Concat(d.Path, path[len(d.Path):]), ""
		part.Before, _ = path.Get(o.Current)
		reportMismatch(p, part, o.Current, view.Content, view.Version)
	}
	return failure
}

// forbids reports whether a version's rules let a value stand at a path, but not in this object.
func forbids(ctx context.Context, at *convert.Version, object document.Content, path schema.Path, value any) bool {
	return at.Accepts(value, at.Schema.At(path)) && len(at.Validate(ctx, at.Prune(path.Set(object, value)))) > len(at.Validate(ctx, object))
}

// showing says whether a stored leaf shows in a view, in any field and form.
func showing(ctx context.Context, p *Pass, down, up *experiment.Subject, leaf compare.Located) (experiment.Verdict, error) {
	// A stash excuses what the version has no way to say.
	at := up.Route[0]
	place := at.Schema.At(leaf.Path)
	if !schema.SameShape(leaf.Schema, place) || !at.Accepts(leaf.Value, place) {
		return experiment.Safe, nil
	}
	trace, err := p.Trace(ctx, down, leaf)
	if trace.Verdict != experiment.Harmed || err != nil {
		return trace.Verdict, err
	}
	// The version may use the name for another field, and stash this one.
	stored, err := p.Counterpart(ctx, up, place)
	if err != nil || stored != nil && !schema.Overlap(stored.Pattern, place.Pattern) {
		return experiment.Safe, err
	}
	return experiment.Harmed, nil
}

// reportOnlyStashed reports a value that a view has from a stash alone, though the
// storage version has a field for it.
func reportOnlyStashed(ctx context.Context, p *Pass, view *experiment.View, d compare.Difference) error {
	o, path := p.Object, d.Path.InSecond()
	if len(o.Current.Annotations()) == 0 || forbids(ctx, p.Storage, o.Current, d.Path, d.After) {
		return nil
	}
	down, up := experiment.NewSubject(o, o.Current, p.Storage, view.Version), experiment.NewSubject(o, view.Content, view.Version, p.Storage)
	onlyStashed, err := experiment.Ask(p.Lab, o, up.Question("only stashed", path), func() (bool, error) {
		in, err := p.Influence(ctx, down, compare.Located{Path: schema.Annotations})
		if len(in.Removed) == 0 {
			return false, err
		}
		if value, _ := path.Get(in.Removed[0]); !compare.Blank(value, d.To) {
			return false, nil
		}
		for _, leaf := range (compare.Located{Path: path, Schema: d.To, Value: d.After}).Leaves() {
			if place := p.Storage.Schema.At(leaf.Path); schema.SameShape(leaf.Schema, place) && p.Storage.Accepts(leaf.Value, place) {
				if trace, err := p.Trace(ctx, up, leaf); trace.Verdict == experiment.Harmed || err != nil {
					return err == nil, err
				}
			}
		}
		return false, nil
	})
	if onlyStashed {
		reportMismatch(p, compare.Difference{Change: compare.Removed, Path: path, Before: d.After, From: d.To, To: d.From}, view.Content, o.Current, view.Version)
	}
	return err
}

func reportMismatch(p *Pass, d compare.Difference, has, lacks document.Content, other *convert.Version) {
	shows := "another value"
	if d.Change == compare.Removed {
		shows = "it blank"
	}
	then := proof.Differs(d.Path, has, lacks)
	then.ExpectedAt = has.Version()
	p.reportDifference(v1alpha1.SeverityWarning, d, p.Storage, other).proving(&proof.Proof{Then: then}).saying(
		fmt.Sprintf("Both %s and %s declare this field, but %[2]s shows %s whatever %[1]s holds.", has.Version(), lacks.Version(), shows),
		fmt.Sprintf("Have clients read and write this field at %s.", has.Version()), p.converterRemedy(d, other))
}
