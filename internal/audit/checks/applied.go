package checks

import (
	"context"
	"fmt"
	"slices"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/managed"
	"github.com/convaudit/convaudit/internal/schema"
)

// Applied compares the manifest that kubectl last applied with the live object.
var Applied = &Check{Name: "applied", Object: checkApplied}

func checkApplied(ctx context.Context, p *Pass) error {
	o := p.Object
	manifest, wellFormed := managed.LastApplied(o.Listed)
	if !wellFormed {
		p.reportUnreadable(schema.Annotations,
			"The last-applied-configuration annotation is not a JSON object, so there is no manifest to compare with.",
			"Apply the manifest again, or remove the annotation.")
	}
	// A version that is gone is for the storage check to report.
	at := p.Version(manifest.Version())
	if at == nil {
		return nil
	}
	live, err := p.At(ctx, o, at)
	if live == nil {
		return err
	}
	if at.StatusSubresource {
		delete(manifest, "status")
	}
	diffs := compare.Missing(manifest, live, at.Schema)
	if len(diffs) == 0 {
		return nil
	}

	// The manifest may leave its identity to kubectl, and a converter may need it.
	r := managed.Record{At: at, Then: manifest.Naming(live), Live: live, IsManifest: true}
	authors := o.Managers.ManifestAuthors()
	e, err := p.explain(ctx, r, diffs, managed.Deliberate, managed.Unknown)
	for _, d := range e.pruned {
		p.reportLoss(r, d).by(authors...).saying(
			fmt.Sprintf("The applied manifest sets this field, but it is pruned because %s.", undeclared(d.Path, at)),
			schemaRemedy(d.Path, at)+recoverHint)
	}
	for _, d := range e.converted {
		p.reportLoss(r, d, p.Storage).by(authors...).saying(
			fmt.Sprintf("The manifest was applied at %s, and conversion to %s and back %s.", at.Name, p.Storage.Name, effect(d)),
			p.converterRemedy(d, at)+recoverHint)
	}
	p.reportRewritten(r, e, "The live object no longer has what was applied")
	for _, d := range e.edited {
		reportEdit(p, r, d)
	}
	for _, d := range e.unexplained {
		reportUnexplained(p, r, d, authors)
	}
	return err
}

// reportEdit judges what another writer did. Most of it is that writer's business,
// but two patterns are a writer's bug and nobody's intent.
func reportEdit(p *Pass, r managed.Record, d compare.Difference) {
	path := d.Path.InSecond()
	if d.MovedTo != "" {
		path = path.Parent().Field(d.MovedTo)
	}
	s := p.reportLoss(r, d).by(p.Object.Managers.Owners(r.Live, r.At.Schema, path)...)
	s.Severity = v1alpha1.SeverityWarning
	switch {
	case d.MovedTo != "":
		s.saying(fmt.Sprintf("A write since the apply has moved this value to the field %q beside it.", d.MovedTo),
			"Fix the writer so that it keeps the value under the key that was applied."+recoverHint)
	case d.ZeroDefaulted():
		s.saying("The manifest sets an explicit zero or false here, and a later write has put the default in its place.",
			"Make the field a pointer in the writer's Go types, so that omitempty keeps an explicit zero."+recoverHint)
	default:
		s.Severity, s.Loss = v1alpha1.SeverityInfo, nil
		s.saying("The live object differs from the applied manifest here, as it does after a deliberate edit.",
			"Nothing, if the edit was meant. Otherwise apply the manifest again.")
	}
}

// reportUnexplained judges a difference that nobody made and today's CRD would not make.
func reportUnexplained(p *Pass, r managed.Record, d compare.Difference, authors []string) {
	writersBug := d.MovedTo != "" || d.ZeroDefaulted()
	switch {
	case !writersBug && d.Gone():
		p.reportLoss(r, d).by(authors...).saying(
			"The applied manifest sets this field and nobody has removed it, but the live object lacks it: a schema or a converter has dropped it.",
			"Check that today's CRD keeps the field."+recoverHint)
	// Any other owner of the annotation may have copied an object that was edited before.
	case !writersBug && p.HasWebhook() && slices.Contains(authors, managed.ClientSideApply):
		p.reportLoss(r, d).by(authors...).saying(
			"The live value differs from the applied one though nobody has edited it: conversion or a mutating admission webhook changed it.",
			"If admission sets this value on purpose, put that value in the manifest. Otherwise mend the converter."+recoverHint,
		).Severity = v1alpha1.SeverityWarning
	default:
		reportEdit(p, r, d)
	}
}
