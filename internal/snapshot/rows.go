package snapshot

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/convaudit/convaudit/internal/document"
)

// Rows is a cursor over one kind's objects.
type Rows struct {
	reader *Reader
	name   string
	entry  io.Closer
	lines  *bufio.Reader
	line   []byte
	ahead  *document.Row
}

// Close releases the cursor.
func (r *Rows) Close() { _ = r.entry.Close() }

// next reads a line. A bufio.Scanner would take quadratic time over a long one.
func (r *Rows) next() (bool, error) {
	r.line = r.line[:0]
	for {
		part, err := r.lines.ReadSlice('\n')
		r.line = append(r.line, part...)
		switch {
		case len(r.line) > maxLineBytes:
			return false, r.reader.corrupt(fmt.Errorf("%s has an object larger than the limit of %d MiB", r.name, maxLineBytes>>20))
		case err == nil || errors.Is(err, io.EOF):
			return len(r.line) > 0, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return false, r.reader.corrupt(fmt.Errorf("%s: %w", r.name, err))
		}
	}
}

// count reads on to the end, where the checksum is tested, or for most lines.
func (r *Rows) count(most int64) (n int64, err error) {
	for more := true; more && n < most; {
		if more, err = r.next(); more {
			n++
		}
	}
	return n, err
}

// Find returns what a live object was, or nil if the snapshot does not have it.
// An object of the same name with another UID is another object. Calls must
// come in the order of the keys.
func (r *Rows) Find(live document.Row) (*document.Row, error) {
	for r.ahead == nil || r.ahead.Key < live.Key {
		if more, err := r.next(); !more {
			return nil, err
		}
		row, err := parseRow(r.line)
		if err != nil || r.ahead != nil && row.Key <= r.ahead.Key {
			// The decoder's error would quote the line.
			return nil, r.reader.corrupt(fmt.Errorf("%s has a line that is out of order, or is no object in JSON nested at most %d deep", r.name, document.MaxDepth))
		}
		r.ahead = row
	}
	if r.ahead.Key != live.Key || r.ahead.Any().Meta("uid") != live.Any().Meta("uid") {
		return nil, nil
	}
	return r.ahead, nil
}

func parseRow(line []byte) (*document.Row, error) {
	row := &document.Row{At: map[string]document.Content{}, Size: len(line)}
	return row, document.Decode(line, func(d *document.Decoder) error {
		return d.Fields(func(name string) error {
			switch name {
			case "key":
				return d.Into(&row.Key)
			case "versions":
				return d.Fields(func(version string) (err error) {
					row.At[version], _, err = d.Resource()
					return err
				})
			}
			return d.Skip()
		})
	})
}
