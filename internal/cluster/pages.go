package cluster

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/convaudit/convaudit/internal/document"
)

const (
	// firstPageObjects is small because nothing is known of the objects' size,
	// and the other versions wait for this page's resourceVersion.
	firstPageObjects = 50
	maxPageObjects   = 1000
	// pageBytes is what a page aims at. One past maxPageBytes is dropped and
	// asked for again with fewer objects.
	pageBytes    = 512 << 10
	maxPageBytes = 8 << 20
	// maxObjectBytes is far above the 3 MiB that the server accepts.
	maxObjectBytes = 32 << 20
)

type item struct {
	key           string
	content       document.Content
	managedFields jsontext.Value
	size          int
}

type page struct {
	items           []item
	resourceVersion string
	// remaining is the number of objects after this page, if the server tells.
	remaining int64
	err       error
}

// pager lists one version in one namespace, or in all, a page at a time.
type pager struct {
	client  dynamic.ResourceInterface
	options metav1.ListOptions
	done    bool
}

func newPager(client dynamic.ResourceInterface, selector, resourceVersion string) *pager {
	p := &pager{client: client, options: metav1.ListOptions{LabelSelector: selector, Limit: firstPageObjects}}
	if resourceVersion != "" {
		// Without Exact, an object that is being written differs between versions.
		p.options.ResourceVersion, p.options.ResourceVersionMatch = resourceVersion, metav1.ResourceVersionMatchExact
	}
	return p
}

func (p *pager) next(ctx context.Context) page {
	list, size, err := p.list(ctx)
	if err != nil {
		p.done = true
		return page{err: err}
	}
	out := page{items: make([]item, len(list.Items)), resourceVersion: list.GetResourceVersion()}
	if remaining := list.GetRemainingItemCount(); remaining != nil {
		out.remaining = *remaining
	}
	for i := range list.Items {
		content := document.Content(list.Items[i].Object)
		out.items[i] = item{document.Key(content.Reference()), content, takeManagedFields(content), size / len(list.Items)}
	}
	if len(out.items) > 0 {
		// Growing slowly keeps a few small objects from hiding the large ones to come.
		p.options.Limit = min(max(int64(pageBytes/out.items[0].size), 1), p.options.Limit+p.options.Limit/2+1, maxPageObjects)
	}
	// The token carries the resourceVersion from here on.
	p.options.Continue, p.options.ResourceVersion, p.options.ResourceVersionMatch = list.GetContinue(), "", ""
	p.done = p.options.Continue == ""
	return out
}

func (p *pager) list(ctx context.Context) (*unstructured.UnstructuredList, int, error) {
	for {
		m := &meter{limit: maxPageBytes}
		if p.options.Limit == 1 {
			m.limit = maxObjectBytes
		}
		list, err := retry(withMeter(ctx, m), func(ctx context.Context) (*unstructured.UnstructuredList, error) {
			list, err := p.client.List(ctx, p.options)
			if m.exceeded() {
				return nil, nil
			}
			return list, err
		})
		switch {
		case !m.exceeded():
			return list, m.read, err
		case p.options.Limit == 1:
			return nil, 0, fmt.Errorf("an object is larger than the limit of %d MiB", maxObjectBytes>>20)
		}
		p.options.Limit = max(p.options.Limit/16, 1)
	}
}

// cursor hands out a pager's items in order, and reads one page ahead.
type cursor struct {
	version string
	pages   <-chan page
	items   []item
	err     error
}

func newCursor(ctx context.Context, version string, p *pager, first []item) *cursor {
	pages := make(chan page)
	go func() {
		defer close(pages)
		for !p.done {
			select {
			case pages <- p.next(ctx):
			case <-ctx.Done():
				return
			}
		}
	}()
	return &cursor{version: version, pages: pages, items: first}
}

// peek returns the next item, or nil at the end or after an error.
func (c *cursor) peek() *item {
	for len(c.items) == 0 {
		next, ok := <-c.pages
		if !ok {
			return nil
		}
		c.items, c.err = next.items, next.err
	}
	return &c.items[0]
}

func (c *cursor) advance() {
	c.items[0] = item{}
	c.items = c.items[1:]
}
