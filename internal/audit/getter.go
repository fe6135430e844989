package audit

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
)

// getter asks the server for single objects, one at a time, when neither a list
// nor the webhook gives them. That is futile if the webhook is down for the
// server too, so a failure is the object's own only if it repeats and another
// object passes afterwards.
type getter struct {
	mu       sync.Mutex
	hopeless bool
	// passed is a read that has succeeded, and pending are the failures since the last one that did.
	passed  func(context.Context) error
	pending []func()
}

// fetch fills in a view. It calls unreadable, if that is set, once the object is known to be at fault.
func (g *getter) fetch(ctx context.Context, source Source, o *experiment.Object, view *experiment.View, unreadable func(context.Context, *experiment.Object, *convert.Version)) {
	const patience, tries, timeout = 8, 4, 5 * time.Second
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.hopeless {
		return
	}
	var content document.Content
	get := func(ctx context.Context) (err error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		content, err = source.Get(ctx, o.ObjectReference, view.Name)
		return err
	}
	err := get(ctx)
	for try := 1; try < tries && apierrors.IsInternalError(err); try++ {
		err = get(ctx)
	}
	switch {
	case err == nil:
		// An object that has changed since the list cannot be compared with it.
		if g.passed = get; content.Meta("resourceVersion") == o.Listed.Meta("resourceVersion") {
			view.Content, view.Err = content, nil
		}
	case apierrors.IsInternalError(err):
		g.pending = append(g.pending, func() {
			if unreadable != nil {
				unreadable(ctx, o, view.Version)
			}
		})
		if g.passed != nil {
			err = g.passed(ctx)
		}
		g.hopeless = err != nil && len(g.pending) >= patience
	case !apierrors.IsNotFound(err):
		g.hopeless = true
	}
	if err == nil {
		for _, report := range g.pending {
			report()
		}
		g.pending = nil
	}
}
