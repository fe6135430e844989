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
	"github.com/convaudit/convaudit/internal/schema"
)

// Projection compares what the versions show of one object. It finds what a
// round trip cannot: a stash may restore a value that readers never see.
var Projection = &Check{Name: "projection", Object: checkProjection}

func checkProjection(ctx context.Context, k *Kind, o *Object) ([]Observation, error) {
	var found []Observation
	for _, view := range k.converted(o) {
		p := projection{k, o, view}
		more, err := p.settled(ctx)
		if convert.IsUnavailable(err) {
			more, err = p.suspected(), nil
		}
		if err != nil {
			return found, err
		}
		found = append(found, more...)
	}
	return found, nil
}

type projection struct {
	k    *Kind
	o    *Object
	view *View
}

// comparable returns the differences at paths that both versions declare alike.
func (p projection) comparable() [][]compare.Difference {
	var diffs []compare.Difference
	for _, d := range p.k.projected(p.o, p.view) {
		if sameShape(d.From, d.To) && d.To.Described() && d.From.Described() && d.Change != compare.Reordered {
			diffs = append(diffs, d)
		}
	}
	return byPattern(diffs)
}

func (p projection) settled(ctx context.Context) ([]Observation, error) {
	damage, err := p.k.damage(ctx, p.o, p.view)
	if err != nil {
		return nil, err
	}
	var found []Observation
	for _, d := range damage {
		// The value has no place in the version, and nothing stands in for one.
		if d.Change == compare.Removed && d.From != nil && p.view.Schema.At(d.Path) == nil {
			found = append(found, p.k.nextWrite(p.o, p.view, d))
		}
	}
	for _, group := range p.comparable() {
		d := group[0]
		judge := p.hidden
		if d.Change == compare.Added {
			judge = p.onlyStashed
		}
		more, err := judge(ctx, d)
		if err != nil {
			return nil, err
		}
		// Where the round trip has another story for this path, it knows better.
		found = append(found, slices.DeleteFunc(more, func(o Observation) bool {
			return slices.ContainsFunc(damage, func(other compare.Difference) bool {
				return reasonFor(other) != o.Reason && schema.Covers(other.Path.Pattern(), o.Path.Pattern())
			})
		})...)
	}
	return found, nil
}

// hidden reports a stored value that the view neither shows nor reflects anywhere.
func (p projection) hidden(ctx context.Context, d compare.Difference) ([]Observation, error) {
	var hidden []compare.Located
	leaves := slices.DeleteFunc(d.Source().Leaves(), func(leaf compare.Located) bool {
		return leaf.Schema.FreeForm() && compare.Empty(leaf.Value)
	})
	for _, leaf := range leaves {
		// A stash excuses what the version has no way to say.
		place := p.view.Schema.At(leaf.Path)
		if !sameShape(leaf.Schema, place) || !p.view.Accepts(leaf.Value, place) {
			continue
		}
		shown, err := p.k.shows(ctx, p.o, p.view, leaf, d.Change)
		if err == nil && !shown {
			// The version may use the name for another field, and stash this one.
			var alias string
			alias, err = p.k.storedAs(ctx, p.view.Version, p.view.Content, place)
			shown = alias != "" && !schema.Covers(alias, place.Pattern) && !schema.Covers(place.Pattern, alias)
		}
		if err != nil {
			return nil, err
		}
		if !shown {
			hidden = append(hidden, leaf)
		}
	}
	if len(hidden) > 0 && len(hidden) == len(leaves) {
		hidden = []compare.Located{d.Source()}
	}
	var found []Observation
	for _, leaf := range hidden {
		part := d
		part.Path, part.Before, part.MovedTo = leaf.Path, leaf.Value, ""
		found = append(found, p.mismatch(part, p.k.Storage, p.view.Version))
	}
	return found, nil
}

// shows reports whether a view depends on a stored leaf, in any field and form.
func (k *Kind) shows(ctx context.Context, o *Object, view *View, leaf compare.Located, change compare.Change) (bool, error) {
	return ask(k, question{fmt.Sprint("shows ", change), view.Version, leaf.Path.Pattern()}, func() (bool, error) {
		// The listed view may be an earlier converter's, so compare like with like.
		base, err := k.Read(ctx, o.Stored, view.Version)
		if err != nil {
			return true, unlessRejected(err)
		}
		changed := []document.Content{leaf.Path.Remove(o.Stored)}
		for _, other := range sample.Others(k.Storage, leaf.Value, leaf.Schema) {
			changed = append(changed, leaf.Path.Set(o.Stored, other))
		}
		for _, stored := range changed {
			seen, err := k.Read(ctx, stored, view.Version)
			if err != nil || !alike(base, seen, view.Version) {
				return true, unlessRejected(err)
			}
		}
		return false, nil
	})
}

// onlyStashed reports a value that the view has from a stash alone, though the
// storage version has a field for it.
func (p projection) onlyStashed(ctx context.Context, d compare.Difference) ([]Observation, error) {
	path := d.Path.InSecond()
	blank, err := ask(p.k, question{"only stashed", p.view.Version, path.Pattern()}, func() (bool, error) {
		bare, err := p.k.Read(ctx, p.o.Stored.WithMeta("annotations", nil), p.view.Version)
		if value, _ := path.Get(bare); err != nil || !compare.Blank(value, d.To) {
			return false, unlessRejected(err)
		}
		j := journey{route: route{at: p.view.Version}, source: p.view.Content}
		if j.stored, err = p.k.deposit(ctx, j.route, j.source); err != nil {
			return false, unlessRejected(err)
		}
		for _, leaf := range (compare.Located{Path: path, Schema: d.To, Value: d.After}).Leaves() {
			place := p.k.Storage.Schema.At(leaf.Path)
			if !sameShape(leaf.Schema, place) || !p.k.Storage.Accepts(leaf.Value, place) {
				continue
			}
			if carried, err := p.k.carried(ctx, j, leaf); !carried || err != nil {
				return err == nil, err
			}
		}
		return false, nil
	})
	if !blank {
		return nil, err
	}
	d = compare.Difference{Change: compare.Removed, Path: path, Before: d.After, From: d.To, To: d.From}
	return []Observation{p.mismatch(d, p.view.Version, p.k.Storage)}, nil
}

func (p projection) mismatch(d compare.Difference, has, lacks *convert.Version) Observation {
	shows := "another value"
	if d.Change == compare.Removed {
		shows = "it blank"
	}
	return observe(d, v1alpha1.SeverityWarning, has, lacks).saying(
		fmt.Sprintf("Both %s and %s declare this field, but %[2]s shows %s whatever %[1]s holds.", has.Name, lacks.Name, shows),
		p.k.converterRemedy(d, p.view.Version))
}

// suspected judges by the reads alone, for want of a converter.
func (p projection) suspected() []Observation {
	var found []Observation
	stashed := len(p.o.stash(p.view)) > 0
	for _, group := range byPattern(p.k.projected(p.o, p.view)) {
		d := group[0]
		if d.Change != compare.Removed || compare.Empty(d.Before) {
			continue
		}
		declared := sameShape(d.From, d.To)
		if !declared && stashed || seenElsewhere(d.Source(), compare.Root(p.view.Content, p.view.Schema)) {
			continue
		}
		d.MovedTo = ""
		o := observe(d, v1alpha1.SeverityInfo, p.view.Version, p.k.Storage).saying(
			fmt.Sprintf("This value is nowhere to be seen at %s. Only the converter can tell whether it is dropped or has another form.", p.view.Name),
			"Audit again when the webhook can be reached.")
		if declared && d.To.Described() && p.view.Accepts(d.Before, d.To) {
			o = p.mismatch(d, p.k.Storage, p.view.Version)
		}
		found = append(found, o)
	}
	return found
}
