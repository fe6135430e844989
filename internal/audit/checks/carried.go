package checks

import (
	"context"
	"slices"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/sample"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// This file tells a value that conversion drops from one that it re-expresses.
// Looking for the value elsewhere cannot: it may have another form there, and
// an equal value may be a coincidence. So the value is changed, to see whether
// the stored object changes with it.

// journey is an object that has travelled a route.
type journey struct {
	route
	source, stored document.Content
}

// dropped takes a value that did not come back from a journey, and returns the
// highest parts of it that the stored object does not depend on.
func (k *Kind) dropped(ctx context.Context, j journey, d compare.Difference) ([]compare.Difference, error) {
	leaves := d.Source().Leaves()
	if len(leaves) == 0 {
		leaves = append(leaves, d.Source())
	}
	var carried, lost []schema.Path
	for _, leaf := range leaves {
		ok, err := k.carried(ctx, j, leaf)
		if err == nil && !ok {
			ok, err = k.standsIn(ctx, j, leaf)
		}
		if err != nil {
			return nil, err
		}
		if ok {
			carried = append(carried, leaf.Path)
		} else {
			lost = append(lost, leaf.Path)
		}
	}
	if len(carried) == 0 {
		return []compare.Difference{d}, nil
	}

	var parts []compare.Difference
	for _, path := range lost {
		path = highestApartFrom(carried, path, len(d.Path))
		if len(parts) == 0 || !path.HasPrefix(parts[len(parts)-1].Path) {
			value, _ := path.Get(j.source)
			node := j.at.Schema.At(path)
			parts = append(parts, compare.Difference{Change: compare.Removed, Path: path, Before: value, From: node, To: node})
		}
	}
	return parts, nil
}

// highestApartFrom returns the highest node on a path, down to a depth, that
// holds none of the carried values.
func highestApartFrom(carried []schema.Path, path schema.Path, depth int) schema.Path {
	for len(path) > depth && !slices.ContainsFunc(carried, func(c schema.Path) bool { return c.HasPrefix(path.Parent()) }) {
		path = path.Parent()
	}
	return path
}

// carried reports whether the stored object depends on a leaf.
func (k *Kind) carried(ctx context.Context, j journey, leaf compare.Located) (bool, error) {
	if leaf.Schema.FreeForm() && compare.Empty(leaf.Value) {
		if typed, err := k.dropsUnknown(ctx, j.route, j.source, leaf.Path); typed || err != nil {
			return typed, err
		}
	}
	for _, other := range others(j.at, leaf) {
		stored, err := k.deposit(ctx, j.route, leaf.Path.Set(j.source, other))
		if rejected(err) {
			continue
		}
		if err != nil {
			return false, err
		}
		if k.sameStored(j.stored, stored) {
			// Of an enum's values, several may well mean the same to a converter.
			if len(leaf.Schema.Constraints().Enum) > 0 {
				continue
			}
			return false, nil
		}
		back, err := k.Read(ctx, stored, j.at)
		if got, _ := leaf.Path.Get(back); err != nil || !compare.Equal(other, got, leaf.Schema) {
			return true, unlessRejected(err)
		}
		// The field works; it is this one value that does not come back.
		break
	}
	stored, err := k.deposit(ctx, j.route, leaf.Path.Remove(j.source))
	if err != nil {
		return rejected(err), unlessRejected(err)
	}
	return !k.sameStored(j.stored, stored), nil
}

// dropsUnknown reports whether a route drops a made-up key beside a field. Where
// the schema says free-form, that shows a Go type, whose zeros say nothing.
func (k *Kind) dropsUnknown(ctx context.Context, r route, object document.Content, field schema.Path) (bool, error) {
	canary := field.Parent().Key(sample.Key)
	return ask(k, question{r.topic("drops unknown"), r.at, canary.Pattern()}, func() (bool, error) {
		a, err := k.travel(ctx, r, canary.Set(object, "probe"))
		_, kept := canary.Get(a.back)
		return err == nil && !kept, unlessRejected(err)
	})
}

// others returns values to put in a leaf's place. A null or an empty object
// has none: all that it says is that it is there.
func others(at *convert.Version, leaf compare.Located) []any {
	if leaf.Value == nil || !compare.Scalar(leaf.Value) {
		return nil
	}
	return sample.Others(at, leaf.Value, leaf.Schema)
}

// standsIn reports whether a leaf repeats another field, and would take its
// place. So does a deprecated field that is set along with its successor.
func (k *Kind) standsIn(ctx context.Context, j journey, leaf compare.Located) (bool, error) {
	for _, twin := range twins(j, leaf) {
		alone := journey{route: j.route, source: twin.Remove(j.source)}
		var err error
		if alone.stored, err = k.deposit(ctx, j.route, alone.source); rejected(err) {
			continue
		}
		if err != nil {
			return false, err
		}
		if k.sameStored(j.stored, alone.stored) {
			if ok, err := k.carried(ctx, alone, leaf); ok || err != nil {
				return ok, err
			}
		}
	}
	return false, nil
}

// twins returns the few fields nearest to a leaf that have its value.
func twins(j journey, leaf compare.Located) []schema.Path {
	const most = 3
	if compare.Zero(leaf.Value) || !compare.Scalar(leaf.Value) {
		return nil
	}
	// A successor stands in the same list item as the field that it succeeds.
	scope := leaf.Path.Parent()
	for len(scope) > 1 && scope[len(scope)-1].Kind != schema.StepItem {
		scope = scope.Parent()
	}
	around, _ := scope.Get(j.source)
	found := slices.DeleteFunc(compare.Located{Path: scope, Schema: j.at.Schema.At(scope), Value: around}.Find(leaf.Value),
		func(path schema.Path) bool { return path.HasPrefix(leaf.Path) })
	slices.SortStableFunc(found, func(a, b schema.Path) int { return len(a) - len(b) })
	return found[:min(len(found), most)]
}

// seenElsewhere guesses, for want of a converter, that a value was re-expressed:
// each of its scalars stands somewhere in the other object.
func seenElsewhere(value compare.Located, other compare.Located) bool {
	return !slices.ContainsFunc(value.Leaves(), func(leaf compare.Located) bool { return len(other.Find(leaf.Value)) == 0 })
}

// byPattern groups differences that are the same change at the same pattern, so
// that the first of a long list's items can answer for the others.
func byPattern(diffs []compare.Difference) [][]compare.Difference {
	type key struct {
		pattern, movedTo string
		change           compare.Change
		zero             bool
	}
	var groups [][]compare.Difference
	index := map[key]int{}
	for _, d := range diffs {
		k := key{d.Path.Pattern(), d.MovedTo, d.Change, compare.Zero(d.Before)}
		if _, found := index[k]; !found {
			index[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], d)
	}
	return groups
}

// droppedOf is dropped for a group from byPattern.
func (k *Kind) droppedOf(ctx context.Context, j journey, group []compare.Difference) ([]compare.Difference, error) {
	parts, err := k.dropped(ctx, j, group[0])
	if len(parts) == 1 && len(parts[0].Path) == len(group[0].Path) {
		return group, err
	}
	return parts, err
}
