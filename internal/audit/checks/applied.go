package checks

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
)

// Applied compares the manifest that kubectl last applied with the live object.
var Applied = &Check{Name: "applied", Object: checkApplied}

// clientSideApply is the field manager of kubectl apply.
const clientSideApply = "kubectl-client-side-apply"

var lastApplied = metadata.Field("annotations").Key(corev1.LastAppliedConfigAnnotation)

func checkApplied(ctx context.Context, k *Kind, o *Object) ([]Observation, error) {
	manifest, ok := parseManifest(o.Listed)
	if !ok {
		return []Observation{unreadable(metadata.Field("annotations"),
			"The last-applied-configuration annotation is not a JSON object, so there is no manifest to compare with.",
			"Apply the manifest again, or remove the annotation.")}, nil
	}
	// A version that is gone is for the storage check to report.
	at := k.Version(manifest.Version())
	if at == nil {
		return nil, nil
	}
	live, err := k.at(ctx, o, at)
	if live == nil {
		return nil, err
	}
	if at.StatusSubresource {
		delete(manifest, "status")
	}
	diffs := compare.Missing(manifest, live, at.Schema)
	if len(diffs) == 0 {
		return nil, nil
	}

	a := application{k: k, o: o, at: at, live: live, manifest: manifest}
	a.appliers = o.owners(live, nil, lastApplied)
	// The manifest may leave its identity to kubectl, and a converter may need it.
	a.manifest = manifest.WithMeta("name", o.Name).WithMeta("namespace", o.Namespace)
	return a.explain(ctx, diffs)
}

// parseManifest returns the object's own manifest, which is nil if it has none.
func parseManifest(live document.Content) (manifest document.Content, wellFormed bool) {
	text, _ := live.Annotations()[corev1.LastAppliedConfigAnnotation].(string)
	if text == "" {
		return nil, true
	}
	err := document.Decode([]byte(text), func(d *document.Decoder) (err error) {
		manifest, _, err = d.Resource()
		return err
	})
	if err != nil || manifest.Version() == "" {
		return nil, false
	}
	// Controllers copy annotations to the objects that they create.
	name := manifest.Meta("name")
	if !compare.Identical(manifest["kind"], live["kind"]) || manifest.Group() != live.Group() || name != "" && name != live.Meta("name") {
		return nil, true
	}
	return manifest, true
}

// application is a manifest that its live object does not hold in full.
type application struct {
	k              *Kind
	o              *Object
	at             *convert.Version
	manifest, live document.Content
	appliers       []string
}

func (a application) explain(ctx context.Context, diffs []compare.Difference) ([]Observation, error) {
	b, err := a.k.replay(ctx, a.at, a.manifest, a.live, diffs)
	if err != nil {
		return nil, err
	}
	var found []Observation
	for _, d := range b.pruned {
		found = append(found, a.loss(d, a.at).saying(
			fmt.Sprintf("The applied manifest sets this field, but it is pruned because %s.", undeclared(d, a.at)),
			schemaRemedy(d, a.at)+recoverHint))
	}
	for _, d := range b.converted {
		found = append(found, a.loss(d, a.at, a.k.Storage).saying(
			fmt.Sprintf("The manifest was applied at %s, and conversion to %s and back %s.", a.at.Name, a.k.Storage.Name, effect(d)),
			a.k.converterRemedy(d, a.at)+recoverHint))
	}

	var unedited []compare.Difference
	for _, d := range b.later {
		if a.unedited(d) {
			unedited = append(unedited, d)
		} else {
			found = append(found, a.edited(d))
		}
	}
	rewritten, rest, err := a.k.byDetour(ctx, a.at, a.manifest, unedited)
	for _, d := range rewritten {
		found = append(found, a.loss(d.Difference, a.at, d.via).by(a.o.writersAt(d.via.Name)).saying(
			fmt.Sprintf("The live object no longer has what was applied, because a write at %s %s.", d.via.Name, effect(d.Difference)),
			a.k.converterRemedy(d.Difference, d.via)+recoverHint))
	}
	for _, d := range rest {
		found = append(found, a.unexplained(d))
	}
	return found, err
}

func (a application) loss(d compare.Difference, versions ...*convert.Version) Observation {
	return observe(d, v1alpha1.SeverityError, versions...).by(a.appliers).restorable(d, a.at)
}

// unedited reports whether no one can have changed a value on purpose. An edit
// takes the field from its owner and moves the generation; a loss does neither.
func (a application) unedited(d compare.Difference) bool {
	applier := func(name string) bool { return slices.Contains(a.appliers, name) }
	if owners, all := a.o.ownersOfAll(a.manifest, a.at.Schema, d); all && slices.ContainsFunc(owners, applier) {
		return true
	}
	// A restore from a backup starts the generation over, but keeps the managers.
	others := slices.DeleteFunc(a.o.owners(a.live, a.at.Schema, d.Path[:1]), applier)
	return a.live.Generation() == 1 && len(others) == 0
}

// edited judges what another writer did. Most of it is that writer's business,
// but two patterns are a writer's bug and nobody's intent.
func (a application) edited(d compare.Difference) Observation {
	path := d.Path.InSecond()
	if d.MovedTo != "" {
		path = path.Parent().Field(d.MovedTo)
	}
	o := observe(d, v1alpha1.SeverityWarning, a.at).by(a.o.owners(a.live, a.at.Schema, path))
	switch {
	case d.MovedTo != "":
		return o.restorable(d, a.at).saying(
			fmt.Sprintf("A write since the apply has moved this value to the field %q beside it.", d.MovedTo),
			"Fix the writer so that it keeps the value under the key that was applied."+recoverHint)
	case zeroDefaulted(d):
		return o.restorable(d, a.at).saying(
			"The manifest sets an explicit zero or false here, and a later write has put the default in its place.",
			"Make the field a pointer in the writer's Go types, so that omitempty keeps an explicit zero."+recoverHint)
	}
	o.Severity = v1alpha1.SeverityInfo
	return o.saying("The live object differs from the applied manifest here, as it does after a deliberate edit.",
		"Nothing, if the edit was meant. Otherwise apply the manifest again.")
}

// unexplained judges a difference that nobody made and today's CRD would not make.
func (a application) unexplained(d compare.Difference) Observation {
	switch {
	case d.MovedTo != "" || zeroDefaulted(d):
		return a.edited(d)
	case gone(d):
		return a.loss(d, a.at).saying(
			"The applied manifest sets this field and nobody has removed it, but the live object lacks it: an earlier schema or converter dropped it.",
			"Check that today's CRD keeps the field."+recoverHint)
	// Any other owner of the annotation may have copied an object that was edited before.
	case a.k.HasWebhook() && slices.Contains(a.appliers, clientSideApply):
		o := a.loss(d, a.at)
		o.Severity = v1alpha1.SeverityWarning
		return o.saying("The live value differs from the applied one though nobody has edited it: conversion or a mutating admission webhook changed it.",
			"If admission sets this value on purpose, put that value in the manifest. Otherwise mend the converter."+recoverHint)
	}
	return a.edited(d)
}
