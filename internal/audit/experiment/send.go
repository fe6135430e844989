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

// Result is what has become of an object at the end of a route.
type Result struct {
	// Stored is the object at the storage version, and Seen at the route's end.
	Sent, Stored, Seen document.Content
	// Refusal is set, and Stored and Seen are not, if the route fails.
	Refusal *convert.RejectedError
}

// Follow takes an object along the subject's route, with the requests that
// clients would make.
func Follow(ctx context.Context, c *convert.Converter, s *Subject, sent document.Content) (r Result, err error) {
	r.Sent = sent
	live := s.Content
	for i, at := range s.Route[:len(s.Route)-1] {
		switch main, status := changedParts(live, sent, at); {
		case i == 0 && s.Applier != nil:
			r.Stored, err = s.apply(ctx, c, sent)
		case main && status:
			r.Stored, err = c.Write(ctx, sent, at)
		case status:
			r.Stored, err = c.UpdateStatus(ctx, live, sent, at)
		default:
			r.Stored, err = c.Update(ctx, live, sent, at)
		}
		if err == nil {
			r.Seen, err = c.Read(ctx, r.Stored, s.Route[i+1])
		}
		if err != nil {
			r.Refusal, _ = errors.AsType[*convert.RejectedError](err)
			return Result{Sent: sent, Refusal: r.Refusal}, err
		}
		live, sent = r.Seen, r.Seen
	}
	return r, nil
}

// Manifest returns what the subject's applier would send to get an edited object.
func (s *Subject) Manifest(c *convert.Converter, edited document.Content) (document.Content, error) {
	if s.Applier.Fields != nil {
		return c.Manifest(edited, s.Applier.Fields)
	}
	return document.Content(schema.Status.Remove(schema.Metadata.Remove(edited))).Naming(edited), nil
}

func (s *Subject) apply(ctx context.Context, c *convert.Converter, edited document.Content) (document.Content, error) {
	manifest, err := s.Manifest(c, edited)
	if err != nil {
		return nil, err
	}
	return c.Apply(ctx, convert.Application{
		At: s.Route[0], Manager: s.Applier.Name, Live: s.Content, Managers: s.Managers.Entries(c.CRD.Spec.Group), Manifest: manifest,
	})
}

// sendAll sends edits in as few objects as it can, and calls visit for each. It
// splits a group that is invalid or refused. An edit that is refused alone is
// visited with the refusal, and one that cannot be sent is not visited.
func (l *Lab) sendAll(ctx context.Context, s *Subject, edits []Edit, visit func([]Edit, Result) error) error {
	if len(edits) == 0 || l.Exhausted() {
		return ctx.Err()
	}
	sent, placed := s.Edited(edits...)
	part := (len(edits) + 1) / 2
	if l.valid(ctx, s, sent) && !l.likeACrash(s, sent) {
		r, err := Follow(ctx, l.madeUp, s, sent)
		if r.Refusal != nil && r.Refusal.Crashed && len(edits) == 1 {
			r, err = l.confirmCrash(ctx, s, placed[0], sent)
		}
		if err == nil {
			err = l.discountShuffles(ctx, s, r)
		}
		switch {
		case errors.Is(err, ErrNotSent):
			return nil
		case UnlessRejected(err) != nil:
			return err
		case err == nil || len(edits) == 1:
			return visit(placed, r)
		case r.Refusal.Crashed:
			// Halving would crash the webhook at every step.
			const small = 64
			if part = 1; len(edits) > small {
				part = small / 2
			}
		}
	} else if len(edits) == 1 {
		return nil
	}
	for group := range slices.Chunk(edits, part) {
		if err := l.sendAll(ctx, s, group, visit); err != nil {
			return err
		}
	}
	return nil
}

// Send is one made-up object. Its Seen is nil if it could not be sent, or was refused.
func (l *Lab) Send(ctx context.Context, s *Subject, edits ...Edit) (r Result, err error) {
	err = l.sendAll(ctx, s, edits, func(group []Edit, got Result) error {
		if len(group) == len(edits) {
			r = got
		}
		return nil
	})
	return r, err
}

// unedited returns what becomes of the subject as it is.
func (l *Lab) unedited(ctx context.Context, s *Subject) (Result, error) {
	if s.unedited == nil {
		r, err := l.Send(ctx, s, Edit{})
		if err != nil {
			return r, err
		}
		s.unedited = &r
	}
	return *s.unedited, nil
}

// valid reports whether an object breaks no more of its schema than the subject
// does. A converter may rely on that, so no other is sent.
func (l *Lab) valid(ctx context.Context, s *Subject, sent document.Content) bool {
	broken := len(s.Route[0].Validate(ctx, sent))
	if broken > 0 && s.violations == nil {
		s.violations = new(len(s.Route[0].Validate(ctx, s.Content)))
	}
	return broken == 0 || broken <= *s.violations
}

// Acceptable returns an edited subject as the server would take it in an update,
// or nil. A client that edits a struct must add the required members that
// conversion has left out.
func (s *Subject) Acceptable(ctx context.Context, sent document.Content) document.Content {
	at := s.Route[0]
	if at.AllowsChange(ctx, s.Content, sent) {
		return sent
	}
	for _, violation := range at.Validate(ctx, sent) {
		before, _ := violation.Path.Parent().Get(s.Content)
		after, _ := violation.Path.Parent().Get(sent)
		_, found := violation.Path.Get(sent)
		if values := sample.Values(at, at.Schema.Nearest(violation.Path)); !found && len(values) > 0 && !compare.Identical(before, after) {
			sent = violation.Path.Set(sent, values[0])
		}
	}
	if at.AllowsChange(ctx, s.Content, sent) {
		return sent
	}
	return nil
}

// confirm repeats an object that has failed, in a way that rules out chance.
func (l *Lab) confirm(ctx context.Context, s *Subject, sent document.Content) (Result, error) {
	if err := l.Calibrate(); err != nil {
		return Result{}, err
	}
	return Follow(ctx, l.madeUp, s, sent)
}

func (l *Lab) confirmCrash(ctx context.Context, s *Subject, e Edit, sent document.Content) (Result, error) {
	r, err := l.confirm(ctx, s, sent)
	if r.Refusal != nil && r.Refusal.Crashed {
		crash := Crash{Subject: s, Edit: e, Sent: sent, Path: e.Path}
		// The edit may have had to create a parent.
		if changed := compare.Diff(s.Content, sent, s.Route[0].Schema); len(changed) > 0 && e.Path.HasPrefix(changed[0].Path) {
			crash.Path = changed[0].Path
		}
		l.Crashes = append(l.Crashes, crash)
	}
	return r, err
}
