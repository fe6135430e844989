package audit

import (
	"context"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/convaudit/convaudit/internal/audit/checks"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/objectset"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
)

// assemble makes an object of a row, and converts it to the versions that the
// row lacks.
func (r *run) assemble(ctx context.Context, ordinal uint32, row document.Row) (*checks.Object, error) {
	k := r.Kind
	o := &checks.Object{Listed: row.Any(), Stored: row.At[k.Storage.Name], Size: row.Size, Views: make([]*checks.View, len(k.Served))}
	o.Member = objectset.Member{Ordinal: ordinal, ObjectReference: o.Listed.Reference()}
	o.SetManagedFields(row.ManagedFields)
	for i, v := range k.Served {
		o.Views[i] = &checks.View{Version: v, Content: row.At[v.Name]}
	}
	var storeErr error
	if k.Proposed {
		o.Stored, storeErr = r.migrate(ctx, row, o.Views)
	} else if o.Stored == nil {
		o.Stored, storeErr = r.inferStored(ctx, row)
	}
	for _, view := range o.Views {
		listed := view.Content
		if listed != nil && (!r.Afresh || o.Stored == nil) {
			continue
		}
		if view.Err = storeErr; o.Stored != nil {
			view.Content, view.Err = k.Read(ctx, o.Stored, view.Version)
		}
		if convert.IsUnavailable(view.Err) {
			view.Content = listed
			if listed == nil && !k.Proposed {
				r.getter.fetch(ctx, r.Source, o.Listed, view, func() { r.unreadable(o, view) })
			}
			if view.Content == nil {
				r.gaps.missing(view.Name, view.Err)
			}
		}
	}
	return o, ctx.Err()
}

// migrate returns a live object as a proposed CRD would store it at its next
// write. Of the listed views it keeps only what needs no converter.
func (r *run) migrate(ctx context.Context, row document.Row, views []*checks.View) (document.Content, error) {
	object := row.At[r.Kind.Earlier.Storage.Name]
	if object == nil {
		object = row.Any()
	}
	if at := r.Kind.Version(object.Version()); at != nil {
		object = at.Default(at.Prune(object))
	}
	for _, view := range views {
		if view.Content = nil; view.Name == object.Version() {
			view.Content = object
		}
	}
	return r.Kind.Store(ctx, object)
}

// inferStored returns the object at a storage version that was not read. Each
// view may have lost something on the way, so the fullest result is the closest.
func (r *run) inferStored(ctx context.Context, row document.Row) (stored document.Content, err error) {
	most := -1
	for _, v := range r.Kind.Versions {
		if row.At[v.Name] == nil {
			continue
		}
		candidate, storeErr := r.Kind.Store(ctx, row.At[v.Name])
		if storeErr != nil {
			err = storeErr
			continue
		}
		if leaves := len(compare.Root(candidate, r.Kind.Storage.Schema).Leaves()); leaves > most {
			stored, most = candidate, leaves
		}
	}
	if stored != nil {
		return stored, nil
	}
	return nil, err
}

// verify compares an object's listed views with fresh conversions. Lists come
// from a cache that holds what the converter said when each object was written.
func (r *run) verify(ctx context.Context, o *checks.Object) error {
	if r.Afresh || !r.Kind.HasWebhook() || !r.Kind.Storage.Served || o.Stored == nil {
		return nil
	}
	for _, view := range o.Views {
		if view.Content == nil || view.Version == r.Kind.Storage {
			continue
		}
		fresh, err := r.Kind.Read(ctx, o.Stored, view.Version)
		if convert.IsUnavailable(err) || ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil || !compare.Identical(map[string]any(fresh), map[string]any(view.Content)) {
			return ErrStaleLists
		}
	}
	return nil
}

// unreadable reports an object that the server cannot convert to a version.
func (r *run) unreadable(o *checks.Object, view *checks.View) {
	if slices.Contains(r.Checks, checks.Conversion) {
		failure := &convert.RejectedError{Cause: "the API server fails to convert it"}
		r.causes.add(checks.Conversion, o, []checks.Observation{r.Kind.Unreadable(view.Version, failure)})
	}
}

// getter asks the server for single objects, one at a time, when neither a list
// nor the webhook gives them. That is futile if the webhook is down for the
// server too, so a failure is the object's own only once another has succeeded.
type getter struct {
	mu        sync.Mutex
	succeeded bool
	hopeless  bool
	// pending are the objects that failed before the first success.
	pending []func()
}

// fetch fills in a view, or calls unreadable once the object is known to be at fault.
func (g *getter) fetch(ctx context.Context, source Source, listed document.Content, view *checks.View, unreadable func()) {
	const patience, timeout = 8, 5 * time.Second
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.hopeless {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	content, err := source.Get(ctx, listed.Reference(), view.Name)
	switch {
	case err == nil:
		g.succeeded = true
		// An object that has changed since the list cannot be compared with it.
		if content.Meta("resourceVersion") == listed.Meta("resourceVersion") {
			view.Content, view.Err = content, nil
		}
	case apierrors.IsInternalError(err):
		g.pending = append(g.pending, unreadable)
		g.hopeless = !g.succeeded && len(g.pending) >= patience
	case !apierrors.IsNotFound(err):
		g.hopeless = true
	}
	if g.succeeded {
		for _, report := range g.pending {
			report()
		}
		g.pending = nil
	}
}
