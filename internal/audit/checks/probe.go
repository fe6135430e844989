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

// A probe is a made-up edit, sent along a route to see what comes back.

// outcome is what became of a probe.
type outcome int

const (
	// untested: no valid edit could be made that the webhook accepts.
	untested outcome = iota
	kept
	// elsewhere: the edit shows, in another field or form.
	elsewhere
	// ignored: the edit leaves no trace.
	ignored
	// overridden: the edit survives only without the converter's stash.
	overridden
)

// probeBase is an object to edit.
type probeBase struct {
	content document.Content
	// stash are the keys of the annotations that conversion gave it.
	stash []string
	size  int
}

// edit sets a value, or removes one.
type edit struct {
	path   schema.Path
	node   *schema.Node
	value  any
	remove bool
}

func (e edit) apply(object document.Content) document.Content {
	if e.remove {
		return e.path.Remove(object)
	}
	return e.path.Set(object, e.value)
}

// failures returns the edits, all made in sent, that are not in what came back.
func failures(edits []edit, sent, back document.Content, at *convert.Version) []edit {
	missing := compare.Missing(sent, back, at.Schema)
	return slices.DeleteFunc(slices.Clone(edits), func(e edit) bool {
		got, _ := e.path.Get(back)
		if e.remove {
			return compare.Blank(got, e.node) || compare.OnlyDefaults(got, e.node)
		}
		wantList, isList := e.value.([]any)
		if gotList, _ := got.([]any); isList && len(gotList) > len(wantList) {
			return false
		}
		// What a list's items lose anyway does not count against an edit of the list.
		return !slices.ContainsFunc(missing, func(d compare.Difference) bool {
			return e.path.HasPrefix(d.Path) || d.Path.HasPrefix(e.path) && (!isList || len(d.Path) == len(e.path)+1)
		})
	})
}

// try makes one edit and compares what comes back with what does without it.
func (k *Kind) try(ctx context.Context, r route, base probeBase, e edit) (outcome, error) {
	sent := e.apply(base.content)
	with, err := k.travel(ctx, r, sent)
	if err != nil {
		return untested, unlessRejected(err)
	}
	if len(failures([]edit{e}, sent, with.back, r.at)) == 0 {
		return kept, nil
	}
	// Only an edit that the server would take can be held against the converter.
	if len(r.at.Validate(ctx, sent)) > len(r.at.Validate(ctx, base.content)) {
		return untested, nil
	}
	// If the object comes back without its made-up member, it has a Go type.
	if _, there := e.path.Get(with.back); there && e.node.Open() && !compare.Scalar(e.value) {
		return untested, nil
	}
	if len(base.stash) > 0 {
		bare, err := k.travel(ctx, r, withoutAnnotations(sent, base.stash))
		if unlessRejected(err) != nil {
			return untested, err
		}
		if err == nil && len(failures([]edit{e}, sent, bare.back, r.at)) == 0 {
			return overridden, nil
		}
	}
	without, err := k.travel(ctx, r, base.content)
	switch {
	case err != nil:
		return untested, unlessRejected(err)
	case alike(without.back, with.back, r.at):
		return ignored, nil
	}
	return elsewhere, nil
}

// tryField finds out whether a field can hold a value. A field may count only
// in certain company, so it is ignored only if it is so in every setting.
func (k *Kind) tryField(ctx context.Context, r route, base probeBase, node *schema.Node) (outcome, error) {
	result := untested
	values := sample.Values(r.at, node)
	for setting := range settings(r.at, base, node) {
		object, path := sample.Reach(r.at, setting.content, node)
		if current, _ := path.Get(object); !compare.Blank(current, node) && !node.Parent.Requires(node.Name()) {
			object = path.Remove(object)
		}
		for _, value := range values {
			if current, _ := path.Get(object); compare.Equal(value, current, node) {
				// It was just made up, as a required member. Start from another.
				object = path.Set(object, sample.Zero(node))
			}
			got, err := k.try(ctx, r, probeBase{content: object, stash: setting.stash}, edit{path: path, node: node, value: value})
			if err != nil || got != untested && got != ignored {
				return got, err
			}
			result = max(result, got)
		}
		// From here on it is the setting that varies. Of numbers, the second is the
		// large one, which shows through a coarser unit.
		if len(values) > 1 {
			values = values[1:2]
		}
	}
	return result, nil
}

// screen sends a group of edits in one object, and returns those that need a
// closer look. Nearly all edits survive, so this saves most conversions.
func (k *Kind) screen(ctx context.Context, r route, size int, edits []edit, build func([]edit) (document.Content, []edit)) ([]edit, error) {
	if len(edits) == 0 {
		return nil, nil
	}
	sent, placed := build(edits)
	a, err := k.travel(ctx, r, sent)
	switch {
	case err == nil:
		return failures(placed, sent, a.back, r.at), nil
	case !rejected(err):
		return nil, err
	case len(edits) == 1:
		return placed, nil
	}
	var halves [2][]edit
	err = inParallel([]int{0, 1}, size, func(i int) (err error) {
		halves[i], err = k.screen(ctx, r, size, edits[i*len(edits)/2:(i+1)*len(edits)/2], build)
		return err
	})
	return slices.Concat(halves[:]...), err
}
