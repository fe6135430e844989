package checks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/audit/proof"
	"github.com/convaudit/convaudit/internal/schema"
)

// This file is for values that conversion keeps only beside certain neighbours.

// reportCasualties reports the values that an edit of another field harms. It
// starts with one object in which every field is set, so that most kinds need no other.
func (e *editor) reportCasualties(ctx context.Context, made []experiment.Trial) error {
	tried := map[string]bool{}
	// Whether a known trap harms a live value depends on the object, so each is tried.
	var known []string
	for _, t := range made {
		if t.Path != nil && (t.Outcome == experiment.Ignored || t.Outcome == experiment.Elsewhere) {
			known = append(known, t.Node.Pattern)
		}
	}
	untried := func(path schema.Path) bool {
		pattern := path.Pattern()
		return !tried[pattern] || slices.ContainsFunc(known, func(trap string) bool { return schema.Covers(trap, pattern) })
	}
	markTried := func(s *experiment.Subject) {
		for _, leaf := range compare.Root(s.Content, e.version.Schema).Leaves() {
			tried[leaf.Path.Pattern()] = true
		}
	}
	full := e.Fullest(ctx, e.route, made...)
	traps, ok, err := e.Casualties(ctx, full, untried)
	if ok {
		markTried(full)
	}
	for _, c := range traps {
		known = append(known, c.Path.Pattern())
		// Only a field that holds on its own can be said to depend on others.
		if slices.ContainsFunc(slices.Concat(made, e.trials[experiment.Set]), func(t experiment.Trial) bool {
			return t.Outcome == experiment.Kept && schema.Overlap(t.Place.Pattern(), c.Path.Pattern())
		}) {
			e.reportDependence(c)
		}
	}

	// The richest objects have most of the values that are in use.
	const most = 8
	specimens := e.Specimens(e.Everyone(e.version))
	for _, o := range specimens[:min(len(specimens), most)] {
		s := e.LiveSubject(o, e.route)
		if s == nil || err != nil || !slices.ContainsFunc(compare.Root(s.Content, e.version.Schema).Leaves(), func(leaf compare.Located) bool { return untried(leaf.Path) }) {
			continue
		}
		var casualties []experiment.Casualty
		casualties, _, err = e.Casualties(ctx, s, untried)
		for _, c := range casualties {
			if c.Cause.Node != nil && err == nil {
				err = e.reportCasualty(ctx, s, c)
			}
		}
		markTried(s)
	}
	return err
}

func (e *editor) reportDependence(c experiment.Casualty) *sighting {
	message := fmt.Sprintf("What conversion does with this field depends on others: with all of them set, a write at %s %s.", e.version.Name, effect(c.Difference))
	if c.Cause.Node != nil {
		edit := "changes that field"
		if c.Cause.Action == experiment.Remove {
			edit = "leaves that field out"
		}
		message = fmt.Sprintf("What conversion does with this field depends on %s: a write at %s that %s %s.", c.Cause.Node.Pattern, e.version.Name, edit, effect(c.Difference))
	}
	return e.report(v1alpha1.SeverityInfo, reasonFor(c.Difference), c.Path, e.version, e.Storage).saying(message,
		e.avoid(e.version), "convert the field whatever its neighbours hold, or forbid the combination with a CEL rule.")
}

// reportCasualty reports a live value that an edit of a neighbour harms.
func (e *editor) reportCasualty(ctx context.Context, subject *experiment.Subject, c experiment.Casualty) error {
	trace, err := e.Trace(ctx, experiment.NewSubject(subject.Object, subject.Content, e.version, e.Storage), c.Source())
	place := trace.Only
	if place == nil || c.MovedTo != "" {
		// It follows from other fields, or shares one with them.
		return err
	}
	s := e.reportDependence(c)
	// An edit that does not hold is a fault of its own, and objects that have lost the value tell more.
	if back, _ := c.Cause.Path.Get(c.Seen); c.Cause.Action == experiment.Set && !compare.Equal(c.Cause.Value, back, c.Cause.Node) || e.Found.HasAlarm(s.Reason, c.Path) {
		return nil
	}

	// Settings may rightly go with their switch, and a union's member with its
	// discriminator. Not so where each of the two is stored in a place of its own.
	causeIsStored := slices.ContainsFunc(compare.Diff(c.Unedited, c.Stored, e.Storage.Schema), func(d compare.Difference) bool {
		return d.To.Described() && d.To.Leaf() && d.To != place
	})
	placeRemains := !slices.ContainsFunc(compare.Missing(c.Unedited, c.Stored, e.Storage.Schema), func(d compare.Difference) bool {
		return d.To != place && !d.Path[len(d.Path)-1].IsEntry() && schema.Covers(d.Path.Pattern(), place.Pattern)
	})
	if causeIsStored && placeRemains && !selects(subject, c) && e.version.AllowsChange(ctx, subject.Content, c.Sent) {
		s.Severity = v1alpha1.SeverityWarning
		s.among(e.Everyone(e.version), c.Path).proving(&proof.Proof{
			Object: subject.Object.ObjectReference, Requests: subject.Requests(c.Sent, "edits "+c.Cause.Node.Pattern), Then: proof.Differs(c.Path, c.Sent, c.Seen),
		})
	}
	return nil
}

// selects reports whether the edit is of a union's discriminator, which by
// convention has the name of the field that it selects.
func selects(subject *experiment.Subject, c experiment.Casualty) bool {
	was, _ := c.Cause.Path.Get(subject.Content)
	member, _ := was.(string)
	return c.Cause.Node.HasMember(member) && strings.Contains(strings.ToLower(c.Path.Pattern()), strings.ToLower(member))
}
