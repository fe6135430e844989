package experiment

import (
	"context"
	"slices"
	"strings"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment/sample"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// This file judges the differences that are most often no loss: in explicit
// zeros, labels and annotations.

// droppedZero tells a false or a 0 that omitempty drops, and that so means the
// same as none, from one that goes because conversion does not carry its field.
func (j judge) droppedZero(ctx context.Context, d compare.Difference) (Verdict, error) {
	if !d.From.Described() {
		return Safe, nil
	}
	verdict, err := j.Carries(ctx, j.Subject, d.Source())
	if verdict == Undecided && j.StorageDeclares(d.From) && j.Route[1].Schema.At(d.Path) != nil {
		verdict = Safe
	}
	return verdict, err
}

// Carries is Harmed if no value of a field leaves a trace on a route, in any setting.
func (l *Lab) Carries(ctx context.Context, s *Subject, field compare.Located) (Verdict, error) {
	q := Question{Topic: "carried", Route: s.Route.String(), Pattern: field.Schema.Pattern}
	return AskOnce(l, s.Object, q, func() (Verdict, error) {
		trials, err := l.TryValues(ctx, s, Edit{Path: field.Path, Node: field.Schema})
		if err == nil {
			err = l.RetryInOtherSettings(ctx, s, trials)
		}
		switch trials[0].Outcome {
		case Ignored:
			return Harmed, err
		case Untested:
			return Undecided, err
		default:
			return Safe, err
		}
	})
}

// changedMetadata tells a user's label or annotation from the converter's own.
func (j judge) changedMetadata(ctx context.Context, d compare.Difference) (Verdict, error) {
	isLabel, isOwned := d.Path.HasPrefix(schema.Labels), len(j.Object.Managers.Owners(nil, nil, d.Path)) > 0
	// A stash is missing at the version to which it is restored.
	mayBeStash := slices.ContainsFunc(j.Object.Views, func(view *View) bool { return view.Content != nil && !d.Path.In(view.Content) })
	switch {
	case isLabel && (isOwned || d.Change == compare.Removed):
		return Harmed, nil
	case d.Change == compare.Removed && isOwned:
		return j.DropsEntry(ctx, j.Subject, d.Path, d.Before)
	case d.Change == compare.Removed:
		return j.DropsUnknown(ctx, j.Subject, d.Path)
	case !isLabel && (!isOwned || mayBeStash):
		return Safe, nil
	}
	q := Question{Topic: "stamped", Route: j.Route.String(), Pattern: d.Path.String()}
	return Ask(j.Lab, j.Object, q, func() (Verdict, error) {
		r, err := j.Send(ctx, j.Subject, Edit{Action: Remove, Path: d.Path})
		return r.verdict(d.Path.In(r.Seen)), err
	})
}

// rewrittenDocument judges a document in a string that has lost or gained empty
// members. They say nothing if the converter reads the document into a Go type.
func (j judge) rewrittenDocument(ctx context.Context, d compare.Difference) (Verdict, error) {
	q := Question{Topic: "typed document", Route: j.Route.String(), Pattern: d.Path.Pattern()}
	return Ask(j.Lab, j.Object, q, func() (Verdict, error) {
		var texts []string
		for _, doc := range compare.Documents(d.Before.(string)) {
			if members, isObject := doc.(map[string]any); isObject {
				members[sample.Key] = "probe"
			}
			text, err := document.Marshal(doc)
			if err != nil {
				return Undecided, err
			}
			texts = append(texts, string(text))
		}
		marked := strings.Join(texts, "\n---\n")
		r, err := j.Send(ctx, j.Subject, Edit{Action: Set, Path: d.Path, Value: marked})
		back, _ := d.Path.Get(r.Seen)
		return r.verdict(!compare.SameButForZeros(marked, back)), err
	})
}

// DropsUnknown is Harmed if a route drops a made-up key beside a field.
func (l *Lab) DropsUnknown(ctx context.Context, s *Subject, field schema.Path) (Verdict, error) {
	canary := field.Parent().Key(sample.Key)
	return Ask(l, s.Object, s.Question("drops unknown", canary), func() (Verdict, error) {
		r, err := l.Send(ctx, s, Edit{Action: Set, Path: canary, Value: "probe"})
		return r.verdict(canary.In(r.Seen)), err
	})
}

// DropsEntry is Harmed if a label or an annotation leaves no trace on a route, with
// any of some values. A converter may rightly turn one into a field, or into another.
func (l *Lab) DropsEntry(ctx context.Context, s *Subject, entry schema.Path, values ...any) (Verdict, error) {
	return Ask(l, s.Object, s.Question("drops "+entry.String(), entry), func() (Verdict, error) {
		without, err := l.Send(ctx, s, Edit{Action: Remove, Path: entry})
		verdict := without.verdict(false)
		for _, value := range values {
			if verdict != Harmed || err != nil {
				break
			}
			var with Result
			with, err = l.Send(ctx, s, Edit{Action: Set, Path: entry, Value: value})
			verdict = with.verdict(!compare.SameButForOrder(with.Stored, without.Stored, l.Storage.Schema) || entry.In(with.Seen) ||
				len(with.Stored.Annotations()) > len(without.Stored.Annotations()) || len(with.Stored.Labels()) > len(without.Stored.Labels()))
		}
		return verdict, err
	})
}

// verdict judges a probe by what has come back. A converter that refuses it has looked at it.
func (r Result) verdict(safe bool) Verdict {
	switch {
	case r.Seen == nil && r.Refusal == nil:
		return Undecided
	case safe || r.Refusal != nil:
		return Safe
	}
	return Harmed
}
