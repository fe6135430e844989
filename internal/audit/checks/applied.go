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
	diffs := missingFrom(manifest, live, at)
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
			restoreSchema+recoverHint, schemaRemedy(d.Path, at))
	}
	for _, d := range e.converted {
		p.reportLoss(r, d, p.Storage).by(authors...).saying(
			fmt.Sprintf("The manifest was applied at %s, and conversion to %s and back %s.", at.Name, p.Storage.Name, effect(d)),
			p.replaceOrRollBack(d, at)+recoverHint, p.converterRemedy(d, at))
	}
	p.reportRewritten(r, e, "The live object no longer has what was applied")
	for _, d := range e.edited {
		reportEdit(p, r, d, inReplacedItem(d, diffs))
	}
	for _, d := range e.unexplained {
		reportUnexplained(ctx, p, r, d)
	}
	return err
}

// reportEdit judges what another writer did. Most of it is that writer's business,
// but two patterns are a writer's bug, unless the edit is known to be meant.
func reportEdit(p *Pass, r managed.Record, d compare.Difference, meant bool) {
	path := d.Path.InSecond()
	if d.MovedTo != "" {
		path = path.Parent().Field(d.MovedTo)
	}
	owners := p.Object.Managers.Owners(r.Live, r.At.Schema, path)
	s := p.reportLoss(r, d).by(owners...)
	// Both come of passing the whole object through Go types.
	mayBeTyped := !meant && (len(p.Object.Managers) == 0 ||
		slices.ContainsFunc(p.Object.Managers, func(m managed.Manager) bool { return slices.Contains(owners, m.Name) && m.MayBeTyped() }))
	s.Severity = v1alpha1.SeverityWarning
	const pauseWriter = "Roll back or pause the writer that the finding names." + recoverHint
	switch {
	case d.MovedTo != "" && mayBeTyped:
		s.saying(fmt.Sprintf("A write since the apply has moved this value to the field %q beside it.", d.MovedTo),
			pauseWriter, "make the writer keep the value under the key that was applied.")
	case d.ZeroDefaulted() && mayBeTyped:
		s.saying("The manifest sets an explicit zero or false here, and a later write has put the default in its place.",
			pauseWriter, "make the field a pointer in the writer's Go types, so that omitempty keeps an explicit zero.")
	case d.Before == nil:
		s.Severity, s.Loss = v1alpha1.SeverityInfo, nil
		s.saying("The manifest has a null here, which a client-side apply takes to mean that the key is to be left out.",
			"Nothing, if the key is not needed. Otherwise give it another value, such as {}, or write the object with create or replace.", "")
	default:
		s.Severity, s.Loss = v1alpha1.SeverityInfo, nil
		s.saying("The live object differs from the applied manifest here, as it does after a deliberate edit.",
			"Nothing, if the edit was meant. Otherwise apply the manifest again.", "")
		// What an earlier schema pruned was never owned, and looks the same as what somebody has removed.
		if d.Gone() && p.CRD.Generation > 1 {
			p.NoteUnknownPast(p.Object)
		}
	}
}

// inReplacedItem reports whether a difference is in a list item of which somebody has
// changed other values too. That may as well be another item.
func inReplacedItem(d compare.Difference, all []compare.Difference) bool {
	at := slices.IndexFunc(d.Path, func(step schema.Step) bool { return step.Kind == schema.StepItem })
	return at >= 0 && slices.ContainsFunc(all, func(other compare.Difference) bool {
		return other.Path.HasPrefix(d.Path[:at+1]) && other.MovedTo == "" && !other.ZeroDefaulted() && !other.Faint && other.Before != nil
	})
}

// reportUnexplained judges a difference that nobody made and today's CRD would not make.
func reportUnexplained(ctx context.Context, p *Pass, r managed.Record, d compare.Difference) {
	managers := p.Object.Managers
	// Only a converter changes a value. And an object that was copied may have been edited before.
	mayBeConverted := p.HasWebhook() && managers.Applier(r) != ""
	if d.MovedTo != "" || d.Before == nil || !d.Gone() && !mayBeConverted || mayPredateAtomicity(r, d) {
		reportEdit(p, r, d, false)
		return
	}
	s := p.reportLoss(r, d).by(managers.ManifestAuthors()...)
	seen, cause := "The applied manifest sets this field and nobody is recorded as removing it, but the live object lacks it.", "An earlier schema or converter has dropped it."
	if !d.Gone() {
		s.atMost(v1alpha1.SeverityWarning)
		seen, cause = "The live value differs from the applied one, though nobody is recorded as editing it.", "An earlier converter has changed it."
	}
	if doubt := p.doubtAbout(ctx, d.Path); doubt != nil {
		s.doubting(seen, doubt)
		return
	}
	s.saying(seen+" "+cause, `Today's CRD keeps the value: apply the manifest again, or run "convaudit recover" for patches.`, "")
}

// mayPredateAtomicity reports whether a part of an atomic map or list may have been
// removed on purpose while its parts had owners of their own. When an upgrade makes
// it atomic, the server gives the whole to whoever owns the rest.
func mayPredateAtomicity(r managed.Record, d compare.Difference) bool {
	whole := r.At.Schema.Nearest(d.Path.Parent()).AtomicAncestor()
	return whole != nil && d.Gone() && r.Live.Generation() > 1 && (whole.Type == "object" || len(d.Path) == len(whole.Path)+1)
}
