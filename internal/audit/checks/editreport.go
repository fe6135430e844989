package checks

import (
	"fmt"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/schema"
)

// observations words the outcomes of an editor's probes.
func (e *editor) observations() []Observation {
	k, at := e.k, e.at.Name
	var found []Observation

	undone := e.loose.highest(overridden)
	for _, node := range e.edits.highest(e.at.Schema, overridden) {
		undone = append(undone, node.Path)
	}
	for _, path := range undone {
		found = append(found, e.risk(v1alpha1.ReasonEditIgnored, e.at, path).saying(
			fmt.Sprintf("An edit of this field at %s is undone in conversion, which restores the old value from an annotation.", at),
			stashRemedy(e.at)))
	}
	for _, node := range e.edits.highest(e.at.Schema, ignored) {
		found = append(found, e.trap(v1alpha1.ReasonFieldLost, v1alpha1.SeverityWarning, node.Path).saying(
			fmt.Sprintf("Both %s and %s declare this field, but a value written to it at %[1]s cannot be read back.", at, k.Storage.Name),
			k.converterRemedy(compare.Difference{Path: node.Path}, e.version)))
	}
	for _, node := range e.at.Nodes {
		if e.refusals.outcomes[node] == overridden {
			found = append(found, e.risk(v1alpha1.ReasonConversionFailed, e.at, node.Path).saying(
				fmt.Sprintf("Once an item of this list is removed or moved at %s, conversion fails, because the list no longer matches the converter's annotation.", at),
				"Make the converter match stashed items by their key, and drop those that have none."))
		}
		if e.edits.outcomes[node] >= ignored {
			continue
		}
		if e.zeros.outcomes[node] == ignored {
			found = append(found, e.trap(v1alpha1.ReasonValueChanged, v1alpha1.SeverityWarning, node.Path).saying(
				fmt.Sprintf("An explicit zero or false written here at %s is dropped in conversion, and the default takes its place.", at),
				pointerRemedy))
		}
		// The old value stays, so no data is lost, and setting a new one works.
		if e.removals.outcomes[node] == overridden {
			found = append(found, e.trap(v1alpha1.ReasonEditIgnored, v1alpha1.SeverityInfo, node.Path).saying(
				fmt.Sprintf("This field can be changed at %s but not removed: conversion restores it from an annotation.", at),
				stashRemedy(e.at)))
		}
	}
	for _, d := range e.displaced.highest() {
		o := e.risk(d.reason, k.farEnd(e.route), d.node.Path)
		if d.reason == v1alpha1.ReasonValueMoved {
			found = append(found, o.saying(
				fmt.Sprintf("When an item of the list is removed or moved at %s, this value lands on the wrong item: the converter restores it by position.", at),
				"Make the converter match stashed items by their key, not by their position."))
		} else {
			found = append(found, o.saying(
				fmt.Sprintf("The converter restores this value from its annotation only while the object is unchanged, so an edit of other fields at %s drops it.", at),
				"Make the converter restore what it has stashed even when other fields have changed."))
		}
	}
	return found
}

// trap starts an observation that concerns no object in particular.
func (e *editor) trap(reason v1alpha1.Reason, severity v1alpha1.Severity, path schema.Path) Observation {
	return Observation{Reason: reason, Severity: severity, Path: path, Versions: []string{e.version.Name, e.k.Storage.Name}}
}

// risk starts an observation of damage that an edit will do to the objects that
// use a path of a version, or else the nearest path above it.
func (e *editor) risk(reason v1alpha1.Reason, of *convert.Version, path schema.Path) Observation {
	node := of.Schema.Nearest(path)
	for node.Parent != nil && e.k.users(of, node).Len() == 0 {
		node = node.Parent
	}
	objects := e.k.users(of, node)
	writers := e.k.writersOf(objects, e.at)
	o := e.trap(reason, atRisk(writers), path).by(writers)
	o.Objects = objects
	return o
}
