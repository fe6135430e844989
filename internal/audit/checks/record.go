package checks

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/audit/managed"
	"github.com/convaudit/convaudit/internal/audit/proof"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// This file is for the checks that compare an object with a record of its past.

// explanation sorts the differences between a record and the live object by what
// made them. Those that conversion merely re-expresses are in none of its lists.
type explanation struct {
	// pruned are not declared by the record's version.
	pruned []compare.Difference
	// converted do not survive being written at that version.
	converted []compare.Difference
	// rewritten do not survive a later write at another version.
	rewritten map[*convert.Version][]compare.Difference
	// edited are somebody's doing, and unexplained are what is left.
	edited, unexplained []compare.Difference
}

// missingFrom returns all that an object does not hold of a record.
func missingFrom(record, object document.Content, at *convert.Version) []compare.Difference {
	return append(compare.Missing(record, object, at.Schema), compare.Faint(record, object, at.Schema)...)
}

// explain writes what a record holds, in memory, to see which differences that
// repeats. Those whose intent is among excused count as edits. The explanation
// holds even with an error.
func (p *Pass) explain(ctx context.Context, r managed.Record, diffs []compare.Difference, excused ...managed.Intent) (e explanation, err error) {
	var declared []compare.Difference
	for _, d := range diffs {
		switch {
		case d.To == nil && !d.Path.HasPrefix(schema.Metadata):
			e.pruned = append(e.pruned, d)
		// Whatever conversion would do to the value, somebody has taken it out first.
		case r.IsManifest && len(p.Object.Managers.ManifestAuthors()) > 0 && d.Change == compare.Removed && p.Object.Managers.IntentOf(r, d) == managed.Deliberate:
			e.edited = append(e.edited, d)
		default:
			declared = append(declared, d)
		}
	}
	e.converted, declared, err = p.repeated(ctx, r, experiment.Route{r.At, r.At}, declared)
	for _, d := range declared {
		switch {
		case slices.Contains(excused, p.Object.Managers.IntentOf(r, d)):
			e.edited = append(e.edited, d)
		case err != nil && !d.Faint && p.mayHaveAnotherForm(r, d):
			p.reportUndecided(d, r.At, "The live object no longer has this value.")
		default:
			e.unexplained = append(e.unexplained, d)
		}
	}
	e.rewritten = map[*convert.Version][]compare.Difference{}
	for _, via := range p.Converted() {
		if via != r.At && experiment.UnlessRejected(err) == nil {
			e.rewritten[via], e.unexplained, err = p.repeated(ctx, r, experiment.Route{r.At, via, r.At}, e.unexplained)
		}
		// It is no edit if a write turns the record's value into the very one that is live, whoever owns that.
		if via != r.At && err == nil {
			var changed []compare.Difference
			changed, _, err = p.repeated(ctx, r, experiment.Route{r.At, via, r.At}, slices.DeleteFunc(slices.Clone(e.edited), mayBeChance))
			e.rewritten[via] = append(e.rewritten[via], changed...)
			e.edited = slices.DeleteFunc(e.edited, func(d compare.Difference) bool {
				return slices.ContainsFunc(changed, func(c compare.Difference) bool { return slices.Equal(c.Path, d.Path) })
			})
		}
	}
	isFaint := func(d compare.Difference) bool { return d.Faint }
	e.edited, e.unexplained = slices.DeleteFunc(e.edited, isFaint), slices.DeleteFunc(e.unexplained, isFaint)
	if errors.Is(err, experiment.ErrNotSent) {
		return e, nil
	}
	// A manifest may well be older than what the converter accepts.
	return e, experiment.UnlessRejected(err)
}

// mayBeChance reports whether an edit could well give the same value as a conversion does.
func mayBeChance(d compare.Difference) bool {
	_, isBool := d.After.(bool)
	return !d.ZeroDefaulted() && (d.Change != compare.Changed || d.Gone() || d.Faint || isBool || len(d.To.Constraints().Enum) > 0)
}

// repeated sends a record along a route. It returns the harm among diffs that the
// route does too, and the differences that the route does not make.
func (p *Pass) repeated(ctx context.Context, r managed.Record, route experiment.Route, diffs []compare.Difference) (harmed, rest []compare.Difference, err error) {
	if len(diffs) == 0 {
		return nil, nil, nil
	}
	converter := p.Recorded
	if p.Proposed {
		// The record is the live object.
		converter = p.Converter
	}
	replay := experiment.Replay{Subject: experiment.NewSubject(p.Object, r.Then, route...), By: converter}
	if replay.Result, err = experiment.Follow(ctx, converter, replay.Subject, r.Then); err != nil {
		return nil, diffs, err
	}
	replayed := map[string]compare.Difference{}
	for _, d := range missingFrom(r.Then, replay.Seen, r.At) {
		replayed[d.Path.String()] = d
	}
	var same []compare.Difference
	for _, d := range diffs {
		shuffled := false
		if d.Change == compare.Reordered {
			// The replay may have given the record's order by chance.
			if shuffled, err = p.Shuffles(ctx, replay, d.Path); err != nil {
				return nil, diffs, err
			}
		}
		switch {
		case shuffled:
		case isAmong(d, replayed):
			same = append(same, d)
		default:
			rest = append(rest, d)
		}
	}
	harm, err := p.Judge(ctx, replay, same)
	if err != nil {
		return nil, diffs, err
	}
	for _, d := range harm.Undecided {
		p.reportUndecided(d, r.At, "Conversion does not give this value back.")
	}
	hidden, err := p.hiddenAndWiped(ctx, replay, same, harm)
	return append(harm.Harmed, hidden...), rest, err
}

// hiddenAndWiped returns the values that a replay stores and does not show, and that
// the live object no longer stores. The next write at the record's version has wiped them.
func (p *Pass) hiddenAndWiped(ctx context.Context, replay experiment.Replay, diffs []compare.Difference, harm experiment.Harm) (wiped []compare.Difference, err error) {
	if len(replay.Route) > 2 || p.Object.Current == nil {
		return nil, nil
	}
	for _, d := range diffs {
		overlaps := func(other compare.Difference) bool { return schema.Overlap(other.Path.Pattern(), d.Path.Pattern()) }
		if d.Change != compare.Removed || d.Faint || d.MovedTo != "" || slices.ContainsFunc(slices.Concat(harm.Harmed, harm.Undecided), overlaps) {
			continue
		}
		shown, err := p.Trace(ctx, replay.Subject, d.Source())
		if err != nil {
			return nil, err
		}
		if shown.Verdict != experiment.Harmed {
			continue
		}
		stored, err := p.Trace(ctx, experiment.NewSubject(p.Object, replay.Content, replay.Route[0], p.Storage), d.Source())
		if err != nil {
			return nil, err
		}
		if stored.Only != nil && slices.ContainsFunc(compare.Missing(replay.Stored, p.Object.Current, p.Storage.Schema), func(lost compare.Difference) bool {
			return lost.Gone() && lost.Path.Pattern() == stored.Only.Pattern
		}) {
			wiped = append(wiped, d)
		}
	}
	return wiped, nil
}

// isAmong reports whether some differences, by path, include d or account for it.
func isAmong(d compare.Difference, byPath map[string]compare.Difference) bool {
	if other, found := byPath[d.Path.String()]; found {
		return other.Change == d.Change && (d.Change != compare.Changed || compare.Equal(other.After, d.After, d.To))
	}
	for above := d.Path.Parent(); len(above) > 0; above = above.Parent() {
		if other, found := byPath[above.String()]; found {
			return other.Change == compare.Removed && d.Gone()
		}
	}
	return false
}

// mayHaveAnotherForm reports, for want of a replay, whether the object holds
// anything that a removed value may have turned into.
func (p *Pass) mayHaveAnotherForm(r managed.Record, d compare.Difference) bool {
	gained := func(other compare.Difference) bool {
		return other.Change != compare.Removed && other.Path.InStatus() == d.Path.InStatus() && !compare.OnlyDefaults(other.After, other.To)
	}
	return d.Change == compare.Removed &&
		(slices.ContainsFunc(compare.Diff(r.Then, r.Live, r.At.Schema), gained) || d.Source().SeenIn(compare.Root(p.Object.Current, p.Storage.Schema)))
}

// reportRewritten reports what writes at other versions have done. The message starts with loss.
func (p *Pass) reportRewritten(r managed.Record, e explanation, loss string) {
	for _, via := range p.Converted() {
		for _, d := range e.rewritten[via] {
			s := p.reportLoss(r, d, via).by(p.Object.Managers.At(via.Name).Names()...)
			if intent := p.Object.Managers.IntentOf(r, d); intent == managed.Deliberate || intent == managed.Unknown && r.IsManifest {
				s.atMost(v1alpha1.SeverityWarning).caveat = " Or else somebody has made that very change."
			}
			s.saying(
				fmt.Sprintf("%s, because a write at %s %s.", loss, via.Name, effect(d)),
				p.avoid(via)+recoverHint, p.converterRemedy(d, via))
		}
	}
}

// reportLoss starts an observation of a value that a record has and the object lacks.
func (p *Pass) reportLoss(r managed.Record, d compare.Difference, versions ...*convert.Version) *sighting {
	record := proof.Record{Source: proof.Snapshot, Version: r.Then.Version()}
	if r.IsManifest {
		record.Source = proof.LastApplied
	}
	s := p.reportDifference(v1alpha1.SeverityError, d, append(versions, r.At)...).restorable(d, r.At)
	s.InEtcd = d.To == nil && !d.Path.HasPrefix(schema.Metadata)
	s.mayLieAt(r.At)
	return s.proving(&proof.Proof{Record: record, Then: proof.Differs(d.Path, r.Then, r.Live)})
}
