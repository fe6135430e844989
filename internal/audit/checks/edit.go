package checks

import (
	"context"
	"slices"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
)

// Edit makes edits at each version, in memory, and sees whether they can be read
// back. An unchanged object can round-trip perfectly while its edits are undone.
var Edit = &Check{Name: "edit", Kind: checkEdit, NeedsConverter: true}

func checkEdit(ctx context.Context, k *Kind) ([]Observation, error) {
	var found []Observation
	for _, detour := range k.detours(k.Storage) {
		// A stash that lives in the stored object can undo edits made there.
		for _, r := range []route{{at: detour.via}, detour} {
			e := &editor{k: k, route: r, version: detour.via}
			if err := e.run(ctx); err != nil {
				return found, err
			}
			found = append(found, e.observations()...)
		}
	}
	return found, nil
}

// editor probes one route.
type editor struct {
	k *Kind
	route
	// version is the route's version that is not the storage version.
	version *convert.Version

	// edits has the outcome of giving each field another value, zeros that of
	// setting it to zero, and removals that of taking it out.
	edits, zeros, removals tally
	// refusals has the lists whose edits the webhook refuses because of the stash.
	refusals tally
	// loose is edits for the fields that have no schema.
	loose looseTally
	// displaced are the faults of the stash that edits of other fields bring out.
	displaced displacements
}

func (e *editor) run(ctx context.Context) error {
	if e.via == nil {
		filled, err := e.k.fill(ctx, e.route)
		if err != nil {
			return err
		}
		for node, got := range filled {
			// A field that has no counterpart, and no user, is the schema check's.
			// So is one that keeps unknown members, which Go types may not know either.
			if got == ignored && (!e.k.storageDeclares(node) || node.Open() || e.k.census.all.Len() == 0) {
				got = untested
			}
			e.edits.record(node, got)
		}
	}

	probes := map[string]int{}
	for _, o := range e.k.Specimens() {
		base, ok := e.base(o)
		if !ok {
			continue
		}
		// A few probes for each field, and one on the specimen chosen for it.
		const few = 2
		groups := planEdits(e.at, base, func(l compare.Located) bool {
			pattern := l.Path.Pattern()
			probes[pattern]++
			return probes[pattern] <= few || l.Schema.Described() && e.k.chosenFor(o, e.at, l.Schema)
		})
		err := inParallel(groups, base.size, func(group []edit) error { return e.probe(ctx, base, group) })
		if err == nil && len(base.stash) > 0 {
			err = e.k.disturbStash(ctx, e.route, base, groups, &e.displaced)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// base returns a specimen at the start of the route, if it is worth editing there.
func (e *editor) base(o *Object) (probeBase, bool) {
	view := o.View(e.version.Name)
	if view == nil || o.Stored == nil {
		return probeBase{}, false
	}
	if e.via == nil {
		return probeBase{content: view.Content, stash: o.stash(view), size: o.Size}, true
	}
	stash := ownAnnotations(o.Stored, view.Content)
	return probeBase{content: o.Stored, stash: stash, size: o.Size}, len(stash) > 0
}

func (e *editor) probe(ctx context.Context, base probeBase, group []edit) error {
	suspects, err := e.k.screen(ctx, e.route, base.size, group, func(edits []edit) (document.Content, []edit) {
		return applyAll(base.content, edits), edits
	})
	if err != nil {
		return err
	}
	for _, passed := range group {
		if !slices.ContainsFunc(suspects, func(s edit) bool { return s.path.HasPrefix(passed.path) }) {
			e.record(passed, kept)
		}
	}
	return inParallel(suspects, base.size, func(suspect edit) error {
		got, err := e.k.try(ctx, e.route, base, suspect)
		if err == nil && (got == ignored || got == elsewhere) {
			got, err = e.judge(ctx, base, suspect, got)
		}
		if err == nil && got == untested && !compare.Scalar(suspect.value) {
			err = e.judgeRefusal(ctx, base, suspect)
		}
		e.record(suspect, got)
		return err
	})
}

func (e *editor) record(probe edit, got outcome) {
	switch {
	case probe.remove:
		e.removals.record(probe.node, got)
	case probe.node.Described():
		e.edits.record(probe.node, got)
	default:
		e.loose.record(probe.path, got)
	}
}

// judge looks at an edit that fails with and without the stash. Most often the
// field is derived from others, which is no fault.
func (e *editor) judge(ctx context.Context, base probeBase, failed edit, got outcome) (outcome, error) {
	if failed.remove || !compare.Scalar(failed.value) || !failed.node.Described() || e.via != nil {
		return elsewhere, nil
	}
	a, err := e.k.travel(ctx, e.route, withoutAnnotations(failed.apply(base.content), base.stash))
	if err != nil {
		return untested, unlessRejected(err)
	}
	back, _ := failed.path.Get(a.back)
	stored := e.k.Storage.Schema.At(failed.path)
	defaulted := compare.IsDefault(back, failed.node) || compare.IsDefault(back, stored)
	switch {
	case compare.Zero(failed.value) && (defaulted || back == nil && stored.DefaultValue() != nil):
		e.zeros.record(failed.node, ignored)
	case got != ignored || !e.k.storageDeclares(failed.node):
	case defaulted:
		return ignored, nil
	case compare.Blank(back, failed.node) && len(base.stash) > 0:
		// The field is not converted at all. Its value comes from the stash alone,
		// unless a plain write loses it too, which the round trip reports.
		a, err := e.k.travel(ctx, e.route, base.content)
		if old, _ := failed.path.Get(a.back); err != nil || !compare.Blank(old, failed.node) {
			return overridden, unlessRejected(err)
		}
	}
	return elsewhere, nil
}

// judgeRefusal looks at an edit of a list that could not be tried. Removing or
// moving an item makes up no value, so the webhook has no cause to refuse it.
func (e *editor) judgeRefusal(ctx context.Context, base probeBase, failed edit) error {
	sent := failed.apply(base.content)
	if _, err := e.k.travel(ctx, e.route, sent); !rejected(err) {
		return err
	}
	_, err := e.k.travel(ctx, e.route, withoutAnnotations(sent, base.stash))
	if err == nil && len(e.at.Validate(ctx, sent)) <= len(e.at.Validate(ctx, base.content)) {
		e.refusals.record(e.at.Schema.Nearest(failed.path), overridden)
	}
	return unlessRejected(err)
}
