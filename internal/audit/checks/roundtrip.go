package checks

import (
	"context"
	"fmt"
	"slices"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/document"
)

// RoundTrip writes every object back unchanged at every served version, in
// memory, and reports what that would do to the stored object.
var RoundTrip = &Check{Name: "roundtrip", Object: checkRoundTrip, NeedsConverter: true}

func checkRoundTrip(ctx context.Context, k *Kind, o *Object) ([]Observation, error) {
	var found []Observation
	for _, view := range k.converted(o) {
		diffs, err := k.damage(ctx, o, view)
		if err != nil {
			return found, err
		}
		for _, d := range diffs {
			seen := k.nextWrite(o, view, d)
			if seen.Alias, err = k.shownAs(ctx, o, view, d); err != nil {
				return found, err
			}
			found = append(found, seen)
		}
		stashed, err := k.stashDamage(ctx, o, view)
		if found = append(found, stashed...); err != nil {
			return found, err
		}
	}
	return found, nil
}

// stashDamage reports what a write would do to the values that are stored in
// annotations alone. Only the versions that show them can tell.
func (k *Kind) stashDamage(ctx context.Context, o *Object, writer *View) ([]Observation, error) {
	written, err := k.rewritten(ctx, writer)
	if err != nil || len(ownAnnotations(o.Stored, written)) == 0 {
		return nil, unlessRejected(err)
	}
	var found []Observation
	for _, reader := range k.converted(o) {
		after, err := k.Read(ctx, o.Stored.WithMeta("annotations", written.Metadata()["annotations"]), reader.Version)
		if rejected(err) {
			continue
		}
		if err != nil {
			return found, err
		}
		for _, d := range compare.Diff(reader.Content, after, reader.Schema) {
			if d.Change != compare.Added {
				seen := k.nextWrite(o, writer, d)
				seen.Versions = append(seen.Versions, reader.Name)
				found = append(found, seen)
			}
		}
	}
	return found, nil
}

// nextWrite observes damage that the next write at a view's version will do.
func (k *Kind) nextWrite(o *Object, view *View, d compare.Difference) Observation {
	writers := o.writersAt(view.Name)
	remedy := k.converterRemedy(d, view.Version)
	if d.Change == compare.Added {
		remedy = fmt.Sprintf("Give %s and %s the same default here, and keep the converter from adding its own.", view.Name, k.Storage.Name)
	}
	return observe(d, atRisk(writers), view.Version, k.Storage).by(writers).saying(
		fmt.Sprintf("Any write at %s, even of a label or the status, %s.", view.Name, effect(d)),
		fmt.Sprintf("%s Until then, keep clients from writing at %s.", remedy, view.Name))
}

// damage returns what writing a view back would do to the stored object, less
// what conversion only re-expresses or derives.
func (k *Kind) damage(ctx context.Context, o *Object, view *View) ([]compare.Difference, error) {
	view.assess.Do(func() { view.damage, view.damageErr = k.assess(ctx, o, view) })
	return view.damage, view.damageErr
}

func (k *Kind) assess(ctx context.Context, o *Object, view *View) ([]compare.Difference, error) {
	written, err := k.rewritten(ctx, view)
	if err != nil {
		return nil, unlessRejected(err)
	}
	damage, err := k.lostMetadata(ctx, o, view, written)
	if err != nil {
		return nil, err
	}
	diffs := compare.Diff(o.Stored, written, k.Storage.Schema)
	gained := slices.ContainsFunc(diffs, func(d compare.Difference) bool { return d.Change != compare.Removed || d.MovedTo != "" })
	j := journey{route: route{at: k.Storage, via: view.Version}, source: o.Stored, stored: written}
	for _, group := range byPattern(diffs) {
		switch d := group[0]; {
		case d.MovedTo != "" && k.misplaced(d, view):
		case synonym(d):
			continue
		case d.Change == compare.Removed && (gained || d.From.FreeForm() || len(twins(j, d.Source())) > 0):
			// It may have gone into another field.
			group, err = k.droppedOf(ctx, j, group)
			for i := range group {
				group[i].MovedTo = ""
			}
		case d.Change == compare.Added || d.Change == compare.Changed && compare.IsDefault(d.Before, d.From):
			var invented bool
			if invented, err = k.invented(ctx, view, d); !invented {
				group = nil
			}
		}
		if err != nil {
			return nil, err
		}
		damage = append(damage, group...)
	}
	return damage, nil
}

// misplaced tells a value that lands in the wrong field from a deprecated field
// that is folded into its successor: it has a perfectly good place of its own.
func (k *Kind) misplaced(d compare.Difference, view *View) bool {
	own := view.Schema.At(d.Path)
	return own.Described() && !own.Deprecated() && !d.From.Deprecated()
}

// lostMetadata returns the labels and annotations that a write would drop.
func (k *Kind) lostMetadata(ctx context.Context, o *Object, view *View, written document.Content) ([]compare.Difference, error) {
	var lost []compare.Difference
	for _, field := range []string{"labels", "annotations"} {
		before, _ := o.Stored.Metadata()[field].(map[string]any)
		after, _ := written.Metadata()[field].(map[string]any)
		for key, value := range before {
			if _, found := after[key]; found {
				continue
			}
			path := metadata.Field(field).Key(key)
			// A converter may drop its own annotations, so see whether it keeps a stranger's.
			careless, err := k.dropsUnknown(ctx, route{at: k.Storage, via: view.Version}, o.Stored, path)
			if err != nil {
				return nil, err
			}
			if careless || field == "labels" {
				lost = append(lost, compare.Difference{Change: compare.Removed, Path: path, Before: value})
			}
		}
	}
	return lost, nil
}
