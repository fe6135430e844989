package experiment

import (
	"context"
	"errors"
	"slices"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/managed"
	"github.com/convaudit/convaudit/internal/audit/proof"
	"github.com/convaudit/convaudit/internal/convert"
)

// Rewrite is a request that writes an object back as a read shows it.
type Rewrite struct {
	proof.Request
	// AnyWrite is true if every write at the request's version does the same. Every
	// write at all does what a migration does.
	AnyWrite bool
	// Writers are the managers that are seen to make such a request.
	Writers []string
	// Refusal is set if the request fails. Otherwise the replay has the object at
	// the version that shows the harm, before and after.
	Replay

	harm *Harm
}

// Requests returns the request, after those that it presumes.
func (w *Rewrite) Requests() []proof.Request { return append(slices.Clone(w.Prelude), w.Request) }

// Rewrites replays the requests that can store an object otherwise than it is:
// the migration of one that lies at an old version, and at each other version an
// update, and a status update if somebody makes one or it would fill in a default.
func (l *Lab) Rewrites(ctx context.Context, o *Object) ([]*Rewrite, error) {
	if o.rewrites != nil {
		return o.rewrites, nil
	}
	rewrites := []*Rewrite{}
	for _, view := range l.OtherViews(o) {
		if view == o.StoredAt {
			rewrites = append(rewrites, l.Migration(o))
		}
		// An object that survives its migration may not survive the write after that.
		read := o.afterMigration(view)
		if read == nil {
			continue
		}
		// The two requests differ only in the defaults that they fill in.
		alike := !view.StatusSubresource || !view.LacksDefaults(read)
		for _, verb := range []proof.Verb{proof.Update, proof.UpdateStatus} {
			writers := o.Managers.At(view.Name).Where(func(m managed.Manager) bool { return alike || m.StatusOnly() == (verb == proof.UpdateStatus) })
			if verb == proof.UpdateStatus && (alike || len(writers) == 0 && compare.Identical(view.Default(read)["status"], read["status"])) {
				break
			}
			w := &Rewrite{Request: proof.Request{Verb: verb, Version: view.Name}, AnyWrite: alike, Writers: writers.Names()}
			w.Subject = NewSubject(o, o.Current, l.Storage, view.Version, l.Storage)
			w.Prelude = l.prelude(o, view)
			var err error
			switch {
			case alike:
				w.Stored, err = l.Store(ctx, view.Default(read))
			case verb == proof.Update:
				w.Stored, err = l.Update(ctx, read, read, view.Version)
			default:
				w.Stored, err = l.UpdateStatus(ctx, read, read, view.Version)
			}
			if UnlessRejected(err) != nil {
				return nil, err
			}
			w.Seen = w.Stored
			w.Refusal, _ = errors.AsType[*convert.RejectedError](err)
			rewrites = append(rewrites, w)
		}
	}
	o.rewrites = rewrites
	return rewrites, nil
}

// prelude returns the requests after which a view reads as afterMigration has it.
func (l *Lab) prelude(o *Object, view *View) []proof.Request {
	if view != o.StoredAt {
		return nil
	}
	return []proof.Request{{Verb: proof.Migrate, Version: l.Storage.Name}}
}

// Migration returns the rewrite of an object that lies at an old version, or nil.
func (l *Lab) Migration(o *Object) *Rewrite {
	if o.StoredAt == nil {
		return nil
	}
	if o.migration != nil {
		return o.migration
	}
	w := &Rewrite{Request: proof.Request{Verb: proof.Migrate, Version: o.StoredAt.Name}, AnyWrite: true, Writers: o.Managers.Names()}
	w.Subject = NewSubject(o, o.StoredAt.Content, o.StoredAt.Version, o.StoredAt.Version)
	if w.Stored, w.Seen = o.Current, o.migrated; w.Seen == nil {
		w.Refusal = &convert.RejectedError{Cause: "the webhook cannot convert it back from " + l.Storage.Name}
	}
	o.migration = w
	return w
}

// HarmOf judges what a rewrite does to the object.
func (l *Lab) HarmOf(ctx context.Context, w *Rewrite) (Harm, error) {
	if w.Refusal != nil {
		return Harm{}, w.Refusal
	}
	if w.harm != nil {
		return *w.harm, nil
	}
	l.tally.roundTrips.Store(true)
	differences := compare.Diff
	if w.Verb == proof.Migrate {
		// What the storage version adds, its readers see already.
		differences = compare.Missing
	}
	root := w.Route[0].Schema
	w.Sent, w.By = w.Content, l.Converter
	harm, err := l.Judge(ctx, w.Replay, append(differences(w.Content, w.Seen, root), compare.Faint(w.Content, w.Seen, root)...))
	if err == nil {
		w.harm = &harm
	}
	return harm, err
}
