package scan

import (
	"context"
	"sync"

	"github.com/convaudit/convaudit/internal/cluster"
	"github.com/convaudit/convaudit/internal/document"
)

// Progress says how far a scan has come.
type Progress struct {
	KindsDone, Kinds int
	// Objects is the number known so far, and grows as kinds are opened.
	ObjectsDone, Objects int64
}

// tracker keeps a scan's progress. It is safe for concurrent use.
type tracker struct {
	report func(Progress)

	mu sync.Mutex
	Progress
}

func (t *tracker) update(change func(*Progress)) {
	if t.report == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.Progress)
	// With a selector the server does not say how many objects there are.
	t.Objects = max(t.Objects, t.ObjectsDone)
	t.report(t.Progress)
}

// trackedReader counts the objects that it reads.
type trackedReader struct {
	*cluster.Reader
	tracker *tracker
}

func (r trackedReader) Each(ctx context.Context, visit func(document.Row) error) error {
	r.Expect = func(objects int64) { r.tracker.update(func(p *Progress) { p.Objects += objects }) }
	return r.Reader.Each(ctx, func(row document.Row) error {
		r.tracker.update(func(p *Progress) { p.ObjectsDone++ })
		return visit(row)
	})
}
