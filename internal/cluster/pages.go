package cluster

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"
)

const (
	// firstPageObjects is small because nothing is known of the objects' size,
	// and the other versions wait for this page's resourceVersion.
	firstPageObjects = 50
	// The server's cache walks all remaining objects for every page, so a list
	// takes quadratic time unless its pages grow with it. They aim at a share of
	// the whole, between two sizes.
	pagesPerList               = 40
	usualObjectBytes           = 8 << 10
	minPageBytes, maxPageBytes = 512 << 10, 4 << 20
	// A page past cutoffBytes is dropped, and asked for again with fewer objects.
	cutoffBytes = 8 << 20
	// maxObjectBytes is far above the 3 MiB that the server accepts.
	maxObjectBytes = 32 << 20
)

type page struct {
	items           []jsontext.Value
	resourceVersion string
	// remaining is the number of objects after this page, if the server tells.
	remaining int64
	err       error
}

// pager lists one version in one namespace, or in all, a page at a time.
type pager struct {
	client  dynamic.ResourceInterface
	options metav1.ListOptions
	seen    int64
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
	out := page{items: rawItems(list), resourceVersion: list.GetResourceVersion(), remaining: ptr.Deref(list.GetRemainingItemCount(), 0)}
	if n := int64(len(out.items)); n > 0 {
		p.seen += n
		each := int64(size) / n
		target := min(max((p.seen+out.remaining)/pagesPerList*min(each, usualObjectBytes), minPageBytes), maxPageBytes)
		// Growing slowly keeps a few small objects from hiding the large ones to come.
		p.options.Limit = min(max(target/each, 1), p.options.Limit+p.options.Limit/2+1)
	}
	// The token carries the resourceVersion from here on.
	p.options.Continue, p.options.ResourceVersion, p.options.ResourceVersionMatch = list.GetContinue(), "", ""
	p.done = p.options.Continue == ""
	return out
}

func (p *pager) list(ctx context.Context) (*unstructured.UnstructuredList, int, error) {
	for {
		m := &meter{limit: cutoffBytes}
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
