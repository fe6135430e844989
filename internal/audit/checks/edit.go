package checks

import (
	"context"
	"fmt"
	"slices"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/objectset"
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
			if got == ignored && (!e.k.storageDeclares(node) || e.k.census.all.Len() == 0) {
				got = elsewhere
			}
			e.edits.record(node, got)
		}
	}

	probes := map[*compare.Schema]int{}
	for _, o := range e.k.Specimens() {
		base, ok := e.base(o)
		if !ok {
			continue
		}
		// A few probes for each field, and one on the specimen chosen for it.
		const few = 2
		groups := planEdits(e.at, base, func(node *compare.Schema) bool {
			probes[node]++
			return probes[node] <= few || e.k.chosenFor(o, e.at, node)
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
		if !slices.ContainsFunc(suspects, func(s edit) bool { return s.node == passed.node }) {
			e.record(passed, kept)
		}
	}
	return inParallel(suspects, base.size, func(suspect edit) error {
		got, err := e.k.try(ctx, e.route, base, suspect)
		if err == nil && (got == ignored || got == elsewhere) {
			got, err = e.judge(ctx, base, suspect, got)
		}
		e.record(suspect, got)
		return err
	})
}

func (e *editor) record(probe edit, got outcome) {
	if probe.remove {
		e.removals.record(probe.node, got)
	} else {
		e.edits.record(probe.node, got)
	}
}

// judge looks at an edit that fails with and without the stash. Most often the
// field is derived from others, which is no fault.
func (e *editor) judge(ctx context.Context, base probeBase, failed edit, got outcome) (outcome, error) {
	if failed.remove || !compare.Scalar(failed.value) || e.via != nil {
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

func (e *editor) observations() []Observation {
	k, at := e.k, e.at.Name
	var found []Observation
	add := func(node *compare.Schema, reason v1alpha1.Reason, objects *objectset.Set, message, remedy string) *Observation {
		found = append(found, Observation{
			Reason: reason, Severity: v1alpha1.SeverityWarning, Path: node.Path, Objects: objects,
			Versions: []string{e.version.Name, k.Storage.Name},
		}.saying(message, remedy))
		return &found[len(found)-1]
	}
	// risk marks an observation whose damage the next edit at the version does.
	risk := func(o *Observation) {
		o.Writers = k.writersOf(o.Objects, e.version)
		o.Severity = atRisk(o.Writers)
	}

	for _, node := range e.edits.highest(e.at.Schema, overridden) {
		users := node
		for users.Parent != nil && k.users(e.at, users).Len() == 0 {
			users = users.Parent
		}
		risk(add(node, v1alpha1.ReasonEditIgnored, k.users(e.at, users),
			fmt.Sprintf("An edit of this field at %s is undone in conversion, which restores the old value from an annotation.", at),
			stashRemedy(e.at)))
	}
	for _, node := range e.edits.highest(e.at.Schema, ignored) {
		add(node, v1alpha1.ReasonFieldLost, nil,
			fmt.Sprintf("Both %s and %s declare this field, but a value written to it at %[1]s cannot be read back.", at, k.Storage.Name),
			k.converterRemedy(compare.Difference{Path: node.Path}, e.version))
	}
	for _, node := range e.at.Nodes {
		if e.zeros.outcomes[node] == ignored && e.edits.outcomes[node] < ignored {
			add(node, v1alpha1.ReasonValueChanged, nil,
				fmt.Sprintf("An explicit zero or false written here at %s is dropped in conversion, and the default takes its place.", at),
				pointerRemedy)
		}
		// The old value stays, so no data is lost, and setting a new one works.
		if e.removals.outcomes[node] == overridden && e.edits.outcomes[node] < ignored {
			add(node, v1alpha1.ReasonEditIgnored, nil,
				fmt.Sprintf("This field can be changed at %s but not removed: conversion restores it from an annotation.", at),
				stashRemedy(e.at)).Severity = v1alpha1.SeverityInfo
		}
	}
	for _, d := range e.displaced.sorted() {
		users := k.users(k.farEnd(e.route), d.node)
		if d.reason == v1alpha1.ReasonValueMoved {
			risk(add(d.node, d.reason, users,
				fmt.Sprintf("When an item of the list is removed or moved at %s, this value lands on the wrong item: the converter restores it by position.", at),
				"Make the converter match stashed items by their key, not by their position."))
		} else {
			risk(add(d.node, d.reason, users,
				fmt.Sprintf("The converter restores this value from its annotation only while the object is unchanged, so an edit of other fields at %s drops it.", at),
				"Make the converter restore what it has stashed even when other fields have changed."))
		}
	}
	return found
}
