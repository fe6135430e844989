package audit

import (
	"context"
	"slices"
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
	// control reports whether the server converts an object that it has given
	// before. pending are the failures since it last did.
	control func(context.Context) bool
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
	get := func(ctx context.Context, version string) (document.Content, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return source.Get(ctx, o.ObjectReference, version)
	}
	content, err := get(ctx, view.Name)
	for try := 1; try < tries && apierrors.IsInternalError(err); try++ {
		content, err = get(ctx, view.Name)
	}
	switch {
	case err == nil:
		// An object that has changed since the list cannot be compared with it.
		if content.Meta("resourceVersion") == o.Listed.Meta("resourceVersion") {
			view.Content, view.Err = content, nil
		}
		// One of two reads may be at the stored version, which takes no conversion.
		if versions := []string{view.Name, o.Listed.Version()}; versions[0] != versions[1] {
			g.control = func(ctx context.Context) bool {
				return !slices.ContainsFunc(versions, func(version string) bool { _, err := get(ctx, version); return err != nil })
			}
		}
	case apierrors.IsInternalError(err):
		g.pending = append(g.pending, func() {
			if unreadable != nil {
				unreadable(ctx, o, view.Version)
			}
		})
	case !apierrors.IsNotFound(err):
		g.hopeless = true
	}
	if len(g.pending) > 0 && g.control != nil && g.control(ctx) {
		for _, report := range g.pending {
			report()
		}
		g.pending = nil
	}
	g.hopeless = g.hopeless || len(g.pending) >= patience
}
