package experiment

import (
	"context"
	"errors"
	"slices"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment/sample"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// Outcome is what has become of an edit.
type Outcome int

const (
	// Untested means that the edit is invalid, may not be sent, or has a made-up
	// value that the webhook does not take.
	Untested Outcome = iota
	// Kept means that it can be read back.
	Kept
	// Elsewhere means that it shows in another field or form.
	Elsewhere
	// Ignored means that it leaves no trace.
	Ignored
	// Overridden means that it is kept only without the converter's stash.
	Overridden
	// Refused means that the request fails, though the edit makes up no value.
	Refused
)

// Trial is an edit of a subject, and what has become of it.
type Trial struct {
	Edit
	Subject *Subject
	Outcome Outcome
	// Place is where the edit was made, if it was.
	Place schema.Path
	// Seen is the object at the end of the route, and Stashless the same without
	// the stash. Unless the edit was kept, no other edit shows in them.
	Seen, Stashless document.Content
}

// Try answers "what becomes of this request?" for each of some edits, on a route
// that ends at the version at which it starts. The trials are in the order of the edits.
//
// Nearly all edits survive, and those that do not mostly leave no trace. So they
// are sent together, and only a group that does neither is split.
func (l *Lab) Try(ctx context.Context, s *Subject, edits ...Edit) ([]Trial, error) {
	trials := make([]Trial, len(edits))
	edits = slices.Clone(edits)
	for i := range edits {
		edits[i].trial = &trials[i]
		trials[i] = Trial{Edit: edits[i], Subject: s}
	}
	err := l.try(ctx, s, edits)
	for i := range trials {
		trials[i].trial = nil
		l.tally.noteTrial(trials[i])
	}
	return trials, err
}

func (l *Lab) try(ctx context.Context, s *Subject, edits []Edit) error {
	if len(edits) == 0 {
		return nil
	}
	// What fails unedited says nothing of an edit.
	if base, err := l.unedited(ctx, s); base.Seen == nil {
		return err
	}
	return l.sendAll(ctx, s, edits, func(group []Edit, r Result) error {
		if r.Refusal != nil {
			return l.refused(ctx, s, group[0], r)
		}
		var failed []Edit
		for i, held := range holds(group, r, s.Route[0]) {
			if t := group[i].trial; held {
				t.Place, t.Outcome, t.Seen = group[i].Path, Kept, r.Seen
			} else {
				// As it was given, so that room is made for it anew.
				failed = append(failed, t.Edit)
			}
		}
		if len(failed) < len(group) {
			return l.try(ctx, s, failed)
		}
		traceless, err := l.leavesNoTrace(ctx, s, failed, r)
		switch {
		case err != nil:
			return err
		case traceless:
			return l.failed(ctx, s, failed, r, Ignored)
		case l.Exhausted():
			return nil
		case len(failed) == 1:
			return l.failed(ctx, s, failed, r, Elsewhere)
		}
		if err := l.try(ctx, s, failed[:len(failed)/2]); err != nil {
			return err
		}
		return l.try(ctx, s, failed[len(failed)/2:])
	})
}

// holds reports, for each edit of an object, whether it has come back.
func holds(edits []Edit, r Result, at *convert.Version) []bool {
	// missing has the paths that have not come back, and incomplete those above them.
	missing, incomplete, lacksEntry := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, d := range compare.Missing(r.Sent, r.Seen, at.Schema) {
		missing[d.Path.String()], lacksEntry[d.Path.Parent().String()] = true, true
		for above := d.Path.Parent(); len(above) > 0; above = above.Parent() {
			incomplete[above.String()] = true
		}
	}
	held := make([]bool, len(edits))
	for i, e := range edits {
		got, there := e.Path.Get(r.Seen)
		sentItems, isList := e.Value.([]any)
		gotItems, _ := got.([]any)
		switch {
		case e.Action == Remove:
			held[i] = compare.Blank(got, e.Node) || compare.OnlyDefaults(got, e.Node)
			continue
		case isList || e.Action == Extend:
			// What the entries lose anyway does not count against an edit of the collection.
			held[i] = !lacksEntry[e.Path.String()] && len(gotItems) <= len(sentItems)
		default:
			// An open object that comes back without its made-up member has a Go type.
			held[i] = !incomplete[e.Path.String()] || there && e.Node != nil && e.Node.Open()
		}
		for path := e.Path; len(path) > 0 && held[i]; path = path.Parent() {
			held[i] = !missing[path.String()] || len(path) == len(e.Path) && there && !compare.Scalar(e.Value) && e.Node != nil && e.Node.Open()
		}
	}
	return held
}

// leavesNoTrace reports whether a route gives the same without some edits.
func (l *Lab) leavesNoTrace(ctx context.Context, s *Subject, edits []Edit, r Result) (bool, error) {
	root := s.Route.End().Schema
	if compare.Same(s.unedited.Seen, r.Seen, root) {
		return true, nil
	}
	// The parents that were made for them may have been kept.
	var room []Edit
	for _, e := range edits {
		if e.Path == nil {
			room = append(room, Edit{Action: makeRoom, Node: e.Node})
		}
	}
	// Even an empty parent brings its defaults with it.
	if made, _ := s.Edited(room...); compare.Same(s.Route[0].Default(made), s.Route[0].Default(s.Content), root) || compare.Same(made, r.Sent, root) {
		return false, nil
	}
	without, err := l.Send(ctx, s, room...)
	return without.Seen != nil && compare.Same(without.Seen, r.Seen, root), err
}

// failed records edits that have not come back, and sees whether the stash is why.
func (l *Lab) failed(ctx context.Context, s *Subject, edits []Edit, r Result, outcome Outcome) (err error) {
	bare := r
	if len(s.Stash) > 0 {
		if bare, err = l.Send(ctx, s.withoutStash(), edits...); bare.Sent == nil {
			return err
		}
	}
	_, placed := s.Edited(edits...)
	heldBare := holds(placed, bare, s.Route[0])
	for i, e := range placed {
		t := e.trial
		t.Place, t.Outcome, t.Seen, t.Stashless = e.Path, outcome, r.Seen, bare.Seen
		if heldBare[i] && bare.Seen != nil {
			t.Outcome = Overridden
		}
	}
	return nil
}

// refused records an edit that fails alone. A converter may rightly refuse a
// made-up value, and has no cause to refuse the rest.
func (l *Lab) refused(ctx context.Context, s *Subject, e Edit, r Result) (err error) {
	switch {
	case r.Refusal.Untracked:
	case r.Refusal.Crashed || e.Action != Remove && e.Action != Rearrange:
		return nil
	default:
		r, err = l.confirm(ctx, s, r.Sent)
	}
	if r.Refusal != nil {
		e.trial.Place, e.trial.Outcome = e.Path, Refused
	}
	if errors.Is(err, ErrNotSent) {
		return nil
	}
	return UnlessRejected(err)
}

// TryValues is Try for fields that are to be given any value. Each gets up to
// three, until one is accepted and leaves a trace.
func (l *Lab) TryValues(ctx context.Context, s *Subject, fields ...Edit) ([]Trial, error) {
	trials, values := make([]Trial, len(fields)), make([][]any, len(fields))
	for i, field := range fields {
		trials[i], values[i] = Trial{Edit: field, Subject: s}, valuesFor(s, field)
	}
	for round := 0; ; round++ {
		var edits []Edit
		var pending []int
		for i, field := range fields {
			if round < len(values[i]) && (trials[i].Outcome == Untested || trials[i].Outcome == Ignored) {
				field.Action, field.Value = Set, values[i][round]
				edits, pending = append(edits, field), append(pending, i)
			}
		}
		if len(edits) == 0 {
			return trials, nil
		}
		tried, err := l.Try(ctx, s, edits...)
		if err != nil {
			return trials, err
		}
		for n, i := range pending {
			if tried[n].Outcome != Untested && tried[n].Outcome != trials[i].Outcome {
				trials[i] = tried[n]
			}
		}
	}
}

func valuesFor(s *Subject, field Edit) []any {
	if current, _ := field.Path.Get(s.Content); field.Path != nil && !compare.Blank(current, field.Node) && compare.Scalar(current) {
		return sample.Others(s.Route[0], current, field.Node)
	}
	if !field.Node.Described() {
		// Only the converter knows the field's type, and it refuses the wrong ones.
		return sample.OfEachType()
	}
	values := sample.Values(s.Route[0], field.Node)
	if len(values) > 1 && field.Node.Parent.Requires(field.Node.Name()) {
		// A parent that is made up has the first value already.
		values = slices.Concat(values[1:], values[:1])
	}
	return values
}
