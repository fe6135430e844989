package checks

import (
	"context"
	"fmt"
	"slices"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/managed"
	"github.com/convaudit/convaudit/internal/schema"
)

// This file is for a value that is gone though today's CRD would have kept it. An
// earlier schema or converter is to blame only if nothing else can be.

// doubt is another way in which a value may have gone.
type doubt struct {
	// severity is the most that the evidence supports.
	severity v1alpha1.Severity
	// because is a sentence, and remedy says how to find out.
	because, remedy string
}

// doubtAbout returns the likeliest other cause of a difference at a path of the
// pass's object, or nil if there is none.
func (p *Pass) doubtAbout(ctx context.Context, path schema.Path) *doubt {
	const info, warning = v1alpha1.SeverityInfo, v1alpha1.SeverityWarning
	const unlessMeant = "Nothing, if it was meant. Otherwise write the value again."
	const tryAgain = "Write the value again. If admission changes it again, it does so on purpose, and the manifest should follow."
	o := p.Object
	if p.mayBeUntracked(ctx, path) {
		return &doubt{info, "It may have been removed on purpose: the API server cannot track writes of this object, so managedFields may be out of date.", unlessMeant}
	}
	mutator, certain, err := p.Cluster.Mutator(ctx, p.CRD, o.Listed, path.InStatus() && p.Storage.StatusSubresource)
	switch {
	case err != nil:
		return &doubt{warning, "An earlier schema or converter may be why, or mutating admission, whose configuration could not be read.",
			"Let the audit list mutatingwebhookconfigurations and mutatingadmissionpolicies, to tell which. If no admission does this on purpose, write the value again."}
	case mutator != "" && certain:
		return &doubt{info, fmt.Sprintf("The likely cause is %s, which is configured for this object.", mutator), tryAgain}
	case mutator != "":
		return &doubt{warning, fmt.Sprintf("An earlier schema or converter may be why, or %s, if its conditions were met.", mutator), tryAgain}
	case p.mayBeEdited(path) && p.needsWebhookToTrack() && p.Cluster.KeepsStaleOwnership(ctx):
		return &doubt{warning, "An earlier schema or converter may be why, or an edit while the webhook was down, which this API server leaves out of managedFields.", unlessMeant}
	}
	return nil
}

// mayBeEdited reports whether a path may have been edited since the object was created.
func (p *Pass) mayBeEdited(path schema.Path) bool {
	return p.Object.Listed.Generation() != 1 || path.InStatus() || path.HasPrefix(schema.Metadata)
}

// mayBeUntracked reports whether a path may have been edited by a write that the server
// fails to track. From Kubernetes 1.37, a field that such a write removes stays owned.
func (p *Pass) mayBeUntracked(ctx context.Context, path schema.Path) bool {
	o := p.Object
	if !p.mayBeEdited(path) {
		return false
	}
	for _, m := range o.Managers {
		if p.Version(m.Version) == nil {
			return true
		}
		recorded := o.View(m.Version)
		for _, written := range o.Views {
			if recorded == nil || written == recorded {
				continue
			}
			// A webhook that fails here makes the audit incomplete.
			if fails, _ := p.TrackingFails(ctx, o, written, recorded); fails {
				return true
			}
		}
	}
	return false
}

// needsWebhookToTrack reports whether a write that needs no webhook to be stored needs one to be tracked.
func (p *Pass) needsWebhookToTrack() bool {
	return p.HasWebhook() && slices.ContainsFunc(p.Object.Managers, func(m managed.Manager) bool { return m.Version != p.Storage.Name })
}

// doubting words a sighting whose cause is in doubt. The message starts with what is seen.
func (s *sighting) doubting(seen string, d *doubt) {
	s.pass.NoteUnknownPast(s.pass.Object)
	if s.atMost(d.severity).saying(seen+" "+d.because, d.remedy, ""); s.Severity == v1alpha1.SeverityInfo {
		s.Loss = nil
	}
}
