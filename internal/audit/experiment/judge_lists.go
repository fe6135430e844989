package experiment

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// This file judges lists that come back in another order, or in other items.

// How often a conversion must give one order before that counts as the converter's
// choice. A Go map swaps two entries only once in eight times. A made-up object is
// repeated after it has been reordered, so its usual order is soon seen.
const repeats, madeUpRepeats = 64, 8

// Shuffles reports whether a route returns a list in any order, as a converter
// does that keeps it in a map. From then on, comparisons ignore that list's order.
func (l *Lab) Shuffles(ctx context.Context, r Replay, list schema.Path) (bool, error) {
	if !l.HasWebhook() {
		return false, nil
	}
	times := repeats
	if r.By == l.madeUp {
		times = madeUpRepeats
	}
	q := Question{Topic: fmt.Sprint("shuffles ", times), Route: r.Route.String(), Pattern: list.Pattern()}
	return AskOnce(l, r.Object, q, func() (bool, error) {
		for range times {
			again, err := Follow(ctx, r.By, r.Subject, r.Sent)
			if errors.Is(err, ErrNotSent) || convert.IsRejected(err) {
				return false, nil
			}
			if err != nil {
				return false, err
			}
			markShuffled(r.Stored, again.Stored, l.Storage.Schema)
			if slices.Contains(markShuffled(r.Seen, again.Seen, r.Route.End().Schema), list.Pattern()) {
				return true, nil
			}
		}
		return false, nil
	})
}

// markShuffled marks the lists whose order differs between two results of one
// conversion, and returns their patterns.
func markShuffled(first, second document.Content, root *schema.Node) (patterns []string) {
	for _, d := range compare.Diff(first, second, root) {
		if d.Change != compare.Reordered {
			continue
		}
		if patterns = append(patterns, d.Path.Pattern()); d.To.Described() {
			d.To.MarkShuffled()
		}
	}
	return patterns
}

// discountShuffles keeps lists that come back in any order from passing for the
// effect of an edit.
func (l *Lab) discountShuffles(ctx context.Context, s *Subject, r Result) error {
	if s.unedited == nil || s.unedited.Seen == nil || r.Seen == nil {
		return nil
	}
	root := s.Route.End().Schema
	before := s.unedited.Seen
	if s.Route[0] == s.Route.End() {
		// Unless the edit is what has changed the order.
		before = r.Sent
	}
	for _, d := range compare.Diff(before, r.Seen, root) {
		if d.Change == compare.Reordered {
			if _, err := l.Shuffles(ctx, Replay{Subject: s, Result: r, By: l.madeUp}, d.Path); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j judge) reordered(ctx context.Context, d compare.Difference) (Verdict, error) {
	shuffles, err := j.Shuffles(ctx, j.Replay, d.Path)
	if shuffles || !d.To.OrderMatters() {
		return Safe, err
	}
	return Harmed, err
}

// inRegroupedList reports whether a difference lies in a list that has come back
// with another number of items. Which of them is which is then a guess.
func (j judge) inRegroupedList(d compare.Difference) bool {
	for i, step := range d.Path {
		before, _ := d.Path[:i].Get(j.Content)
		after, _ := d.Path[:i].InSecond().Get(j.Seen)
		was, _ := before.([]any)
		if is, _ := after.([]any); step.Kind == schema.StepItem && len(was) != len(is) {
			return true
		}
	}
	return false
}

// regrouped judges a value in items that conversion has merged or split. If it
// has a say in what is stored, only the CRD's author knows whether it means the same.
func (j judge) regrouped(ctx context.Context, d compare.Difference) (Verdict, error) {
	trace, err := j.Trace(ctx, j.toStorage, d.Source())
	if trace.Verdict == Safe {
		return Undecided, err
	}
	return Harmed, err
}
