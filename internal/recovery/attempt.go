package recovery

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/audit/findings"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// attempt is a try at restoring an object's values with one write at one version.
type attempt struct {
	view *experiment.View
	// mended is the view with the values that could be restored.
	mended document.Content
	failed []failure
}

type failure struct {
	group   group
	because string
}

// bestAttempt tries the version of the losses and then the storage version. An
// object gets one patch, since a second would trip over the first one's guards.
func (p *Planner) bestAttempt(ctx context.Context, o *experiment.Object, groups []group) (best attempt, err error) {
	if len(groups) == 0 {
		return best, nil
	}
	for _, g := range groups {
		best.failed = append(best.failed, failure{g, "The object cannot be written at any version without further loss. Mend the converter first."})
	}
	for _, name := range slices.Compact([]string{groups[0][0].Loss.Version.Name, p.Kind.Storage.Name}) {
		view := o.View(name)
		if view == nil || o.Current == nil || len(best.failed) == 0 {
			continue
		}
		// The patch is a write like any other, and must not do damage of its own.
		if written, err := p.Kind.Write(ctx, view.Content, view.Version); err != nil || p.differs(o, written) {
			continue
		}
		if _, lost, err := p.Kind.CacheLoss(ctx, view); lost != nil || err != nil {
			for i := range best.failed {
				best.failed[i].because = "A patch would start from an earlier converter's output, which the API server's cache still holds. Change the CRD's spec in any way, to rebuild the cache."
			}
			continue
		}
		a := attempt{view: view, mended: view.Content}
		for _, g := range groups {
			if next, because := p.restore(ctx, a, g); because == "" {
				a.mended = next
			} else {
				a.failed = append(a.failed, failure{g, because})
			}
		}
		if best.view == nil || len(a.failed) < len(best.failed) {
			best = a
		}
	}
	// A patch is a write, after which the old version no longer shows what it leaves out.
	if slices.ContainsFunc(best.failed, func(f failure) bool { return f.group[0].Loss.Pending }) && best.view != nil {
		for _, g := range groups {
			if !slices.ContainsFunc(best.failed, func(f failure) bool { return &f.group[0] == &g[0] }) {
				best.failed = append(best.failed, failure{g, "A patch would destroy another value, which only the object's old version still shows."})
			}
		}
		best.view = nil
	}
	return best, ctx.Err()
}

// differs reports whether a write would store anything but the object, with the labels and annotations that somebody owns.
func (p *Planner) differs(o *experiment.Object, written document.Content) bool {
	root := p.Kind.Storage.Schema
	return !compare.Same(o.Current, written, root) || slices.ContainsFunc(compare.Faint(o.Current, written, root), func(d compare.Difference) bool {
		return !d.ExplicitZero() && len(o.Managers.Owners(nil, nil, d.Path)) > 0
	})
}

// restore adds one group's values to an attempt, or says why they would not stay.
func (p *Planner) restore(ctx context.Context, a attempt, g group) (next document.Content, because string) {
	k, own, at := p.Kind.Recorded, g[0].Loss.Version, a.view.Version
	unconvertible := func(err error) string {
		if errors.Is(err, experiment.ErrNotSent) {
			return "The patch cannot be tried out while probes are off."
		}
		return fmt.Sprintf("The patch cannot be tried out, because %v. Mend the converter first.", err)
	}
	want, next, err := p.translate(ctx, a, g)
	if err != nil {
		return nil, unconvertible(err)
	}
	// The value must show again where it was missed, if that version still exists.
	witness := own
	if k.Version(own.Name) != own || !own.Served {
		witness, want = at, next
		if compare.Same(a.mended, next, at.Schema) {
			return nil, fmt.Sprintf("No served version has a place for the value. Give it one in %s first.", at.Name)
		}
	}
	stored, err := k.Write(ctx, next, at)
	if err != nil {
		return nil, unconvertible(err)
	}
	back, err := k.Read(ctx, stored, witness)
	if err != nil {
		return nil, unconvertible(err)
	}
	missing := compare.Missing(want, back, witness.Schema)
	for _, d := range compare.Faint(want, back, witness.Schema) {
		if slices.ContainsFunc(g, func(seen findings.Observation) bool { return d.Path.HasPrefix(seen.Loss.Path) }) {
			missing = append(missing, d)
		}
	}
	switch {
	case len(missing) > 0 && missing[0].To == nil && !missing[0].Path.HasPrefix(schema.Metadata):
		return nil, fmt.Sprintf("The value would be pruned again. Declare the field in %s first.", witness.Name)
	case len(missing) > 0:
		return nil, fmt.Sprintf("The value would be lost again in conversion between %s and %s. Mend the converter first.", own.Name, k.Storage.Name)
	case len(at.Validate(ctx, next)) > len(at.Validate(ctx, a.mended)):
		return nil, fmt.Sprintf("The value is not valid at %s any more. Mend the schema first, or set a new value.", at.Name)
	}
	return next, ""
}

// translate returns the object with a group's values back, at their own version
// and at the attempt's.
func (p *Planner) translate(ctx context.Context, a attempt, g group) (want, next document.Content, err error) {
	k, own := p.Kind.Recorded, g[0].Loss.Version
	if own == a.view.Version {
		want = g.putInto(a.mended)
		return want, want, nil
	}
	across := func(object document.Content, to *convert.Version) (out document.Content) {
		if err == nil {
			out, err = k.Store(ctx, object)
		}
		if err == nil {
			out, err = k.Read(ctx, out, to)
		}
		return out
	}
	base := across(a.mended, own)
	want = g.putInto(base)
	without, with := across(base, a.view.Version), across(want, a.view.Version)
	if err != nil {
		return nil, nil, err
	}
	// Only what the values change is taken, so that the detour loses nothing else.
	var changes group
	for _, d := range compare.Diff(with, without, a.view.Schema) {
		changes = append(changes, findings.Observation{Loss: &findings.Loss{Path: d.Path.InSecond(), Value: d.Before}})
	}
	if len(changes) == 0 && !compare.Same(want, base, own.Schema) && a.view.Schema.At(g[0].Loss.Path) != nil {
		// The converter drops the field, but this version has it under the same name.
		changes = g
	}
	return want, changes.putInto(a.mended), nil
}

// putInto returns an object with the group's values in their places.
func (g group) putInto(object document.Content) document.Content {
	var items []*findings.Loss
	for _, seen := range g {
		loss := seen.Loss
		switch last := loss.Path[len(loss.Path)-1]; {
		case last.Kind == schema.StepItem && last.Index < 0:
			// Inserting shifts the other items, so it comes last.
			items = append(items, loss)
		case loss.Value == nil && !loss.Known:
			object = loss.Path.Remove(object)
		default:
			object = loss.Path.Set(object, loss.Value)
		}
		if loss.MovedTo != "" {
			object = loss.Path.Parent().Field(loss.MovedTo).Remove(object)
		}
	}
	for _, loss := range items {
		value, _ := loss.Path.Parent().Get(object)
		list, _ := value.([]any)
		if !slices.ContainsFunc(list, func(item any) bool { return compare.Equal(loss.Value, item, nil) }) {
			at := min(max(loss.Path[len(loss.Path)-1].Other, 0), len(list))
			object = loss.Path.Parent().Set(object, slices.Insert(slices.Clone(list), at, loss.Value))
		}
	}
	return object
}
