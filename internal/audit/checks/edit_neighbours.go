package checks

import (
	"context"
	"fmt"
	"strings"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/audit/proof"
	"github.com/convaudit/convaudit/internal/schema"
)

// This file is for values that conversion keeps only beside certain neighbours.

// reportCasualties reports the live values that an edit of another field drops.
func (e *editor) reportCasualties(ctx context.Context) error {
	// The richest objects have most of the values that are in use.
	const most = 8
	tried := map[string]bool{}
	users := e.Everyone(e.version)
	specimens := e.Specimens(users)
	for _, o := range specimens[:min(len(specimens), most)] {
		s := e.LiveSubject(o, e.route)
		if s == nil {
			continue
		}
		casualties, err := e.Casualties(ctx, s, func(path schema.Path) bool { return !tried[path.Pattern()] })
		if err != nil {
			return err
		}
		for _, c := range casualties {
			if err := e.reportCasualty(ctx, s, c); err != nil {
				return err
			}
		}
		for _, leaf := range compare.Root(s.Content, e.version.Schema).Leaves() {
			tried[leaf.Path.Pattern()] = true
		}
	}
	return nil
}

func (e *editor) reportCasualty(ctx context.Context, subject *experiment.Subject, c experiment.Casualty) error {
	up := experiment.NewSubject(subject.Object, subject.Content, e.version, e.Storage)
	place, err := e.Counterpart(ctx, up, c.From)
	if place == nil || c.MovedTo != "" {
		// It follows from other fields, or shares one with them.
		return err
	}
	causePlace, err := e.Counterpart(ctx, up, c.Cause.Node)
	s := e.report(v1alpha1.SeverityInfo, v1alpha1.ReasonFieldLost, c.Path, e.version, e.Storage).saying(
		fmt.Sprintf("Whether conversion keeps this value depends on %s: an update at %s that %s drops it.", c.Cause.Node.Pattern, e.version.Name, describeNeighbourEdit(c.Cause)),
		e.avoid(e.version), "convert the field whatever its neighbours hold, or forbid the combination with a CEL rule.")

	// Settings may rightly go with their switch, and a union's member with its
	// discriminator. Not so a value whose own place is still there.
	standsAlone := place.Leaf() && causePlace != nil && causePlace.Leaf() && causePlace != place && place.Parent.Path.In(c.Stored)
	if standsAlone && !selects(subject, c) && e.version.AllowsChange(ctx, subject.Content, c.Sent) {
		s.Severity = v1alpha1.SeverityWarning
		s.among(e.Everyone(e.version), c.Path).proving(&proof.Proof{
			Object: subject.Object.ObjectReference, Requests: subject.Requests(c.Sent, "edits "+c.Cause.Node.Pattern), Then: proof.Differs(c.Path, c.Sent, c.Seen),
		})
	}
	return err
}

// selects reports whether the edit is of a union's discriminator, which by
// convention has the name of the field that it selects.
func selects(subject *experiment.Subject, c experiment.Casualty) bool {
	was, _ := c.Cause.Path.Get(subject.Content)
	member, _ := was.(string)
	return c.Cause.Node.HasMember(member) && strings.Contains(strings.ToLower(c.Path.Pattern()), strings.ToLower(member))
}

func describeNeighbourEdit(e experiment.Edit) string {
	if e.Action == experiment.Remove {
		return "leaves that field out"
	}
	return "changes that field"
}
