package cluster

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/convaudit/convaudit/internal/document"
)

// chunkBytes is how much of a page is decoded at a time. A tree takes several
// times the memory of its text.
const chunkBytes = 256 << 10

type item struct {
	key           string
	content       document.Content
	managedFields jsontext.Value
	size          int
}

type chunk struct {
	items []item
	err   error
}

// cursor hands out a pager's items in order. It reads one page ahead, and
// decodes one chunk ahead.
type cursor struct {
	version string
	chunks  <-chan chunk
	chunk
}

func newCursor(ctx context.Context, version string, p *pager, first page) *cursor {
	pages, chunks := make(chan page), make(chan chunk)
	go func() {
		defer close(pages)
		for next := first; send(ctx, pages, next) && !p.done; {
			next = p.next(ctx)
		}
	}()
	go func() {
		defer close(chunks)
		for next := range pages {
			for more := true; more; more = len(next.items) > 0 {
				decoded := next.decodeChunk()
				if !send(ctx, chunks, decoded) || decoded.err != nil {
					return
				}
			}
		}
	}()
	return &cursor{version: version, chunks: chunks}
}

func send[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}

// decodeChunk takes the next items off a page.
func (p *page) decodeChunk() chunk {
	out := chunk{err: p.err}
	for size := 0; len(p.items) > 0 && size < chunkBytes; p.items = p.items[1:] {
		next := item{size: len(p.items[0])}
		err := document.Decode(p.items[0], func(d *document.Decoder) (err error) {
			next.content, next.managedFields, err = d.Resource()
			return err
		})
		if err != nil {
			return chunk{err: fmt.Errorf("decoding an object: %w", err)}
		}
		next.key = document.Key(next.content.Reference())
		out.items, size = append(out.items, next), size+next.size
	}
	return out
}

// peek returns the next item, or nil at the end or after an error.
func (c *cursor) peek() *item {
	for len(c.items) == 0 {
		next, ok := <-c.chunks
		if !ok {
			return nil
		}
		c.chunk = next
	}
	return &c.items[0]
}

func (c *cursor) advance() {
	c.items[0] = item{}
	c.items = c.items[1:]
}
