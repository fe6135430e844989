package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is the deepest nesting that Decoder reads. The API server's own
// JSON decoder stops at the same depth.
const MaxDepth = 10000

// Like the API server, accept repeated names and replace invalid UTF-8.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Marshal returns the JSON text of v.
func Marshal(v any) ([]byte, error) { return json.Marshal(v, lenient) }

// Unmarshal reads a JSON text into a tree.
func Unmarshal(data []byte) (value any, err error) {
	err = Decode(data, func(d *Decoder) error {
		value, err = d.Value()
		return err
	})
	return value, err
}

// Decoder builds trees from JSON in one pass. It exists because the stock
// decoders either round large integers through float64 or scan twice.
type Decoder struct {
	tokens jsontext.Decoder
	// recent holds short strings seen lately. Objects of one kind repeat their
	// field names and many values, which then cost no allocation.
	recent [2048]any
	text   []byte
	stack  []member
}

type member struct {
	name  string
	value any
}

var decoders = sync.Pool{New: func() any { return new(Decoder) }}

// Decode calls read with a Decoder for data, which must hold exactly one value.
func Decode(data []byte, read func(*Decoder) error) error {
	d := decoders.Get().(*Decoder)
	defer func() {
		d.tokens.Reset(new(bytes.Buffer))
		clear(d.stack[:cap(d.stack)])
		d.stack = d.stack[:0]
		decoders.Put(d)
	}()
	d.tokens.Reset(bytes.NewBuffer(data), lenient)
	if err := read(d); err != nil {
		return err
	}
	if _, err := d.tokens.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("text follows the JSON value")
	}
	return nil
}

// Value reads the next value.
func (d *Decoder) Value() (any, error) {
	base := len(d.stack)
	collect := func(name string) error {
		value, err := d.Value()
		d.stack = append(d.stack, member{name, value})
		return err
	}
	switch d.tokens.PeekKind() {
	case '{':
		err := d.Fields(collect)
		object := make(map[string]any, len(d.stack)-base)
		for _, m := range d.stack[base:] {
			object[m.name] = m.value
		}
		d.stack = d.stack[:base]
		return object, err
	case '[':
		err := d.Items(func() error { return collect("") })
		list := make([]any, len(d.stack)-base)
		for i, m := range d.stack[base:] {
			list[i] = m.value
		}
		d.stack = d.stack[:base]
		return list, err
	}
	return d.scalar()
}

// Fields reads an object or null. For each member, read must consume one value.
func (d *Decoder) Fields(read func(name string) error) error {
	return d.container('{', '}', func() error {
		name, err := d.scalar()
		if err != nil {
			return err
		}
		return read(name.(string))
	})
}

// Items reads an array or null. For each item, read must consume one value.
func (d *Decoder) Items(read func() error) error { return d.container('[', ']', read) }

func (d *Decoder) container(open, end jsontext.Kind, read func() error) error {
	token, err := d.tokens.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return err
	}
	if token.Kind() != open {
		return fmt.Errorf("found %v where %v was expected", token.Kind(), open)
	}
	for d.tokens.PeekKind() != end {
		if err := read(); err != nil {
			return err
		}
	}
	_, err = d.tokens.ReadToken()
	return err
}

// Into reads the next value into a Go type.
func (d *Decoder) Into(out any) error { return json.UnmarshalDecode(&d.tokens, out) }

// Raw returns the next value as a slice of the input.
func (d *Decoder) Raw() (jsontext.Value, error) { return d.tokens.ReadValue() }

// Skip passes over the next value.
func (d *Decoder) Skip() error {
	_, err := d.Raw()
	return err
}

// Resource reads a resource. Its managedFields are a third of a typical object
// and the same at every version, so they are returned unparsed, as a slice of
// the input.
func (d *Decoder) Resource() (content Content, managedFields jsontext.Value, err error) {
	content = Content{}
	err = d.Fields(func(name string) (err error) {
		if name != "metadata" {
			content[name], err = d.Value()
			return err
		}
		metadata := map[string]any{}
		content[name] = metadata
		return d.Fields(func(name string) (err error) {
			if name == "managedFields" {
				managedFields, err = d.Raw()
			} else {
				metadata[name], err = d.Value()
			}
			return err
		})
	})
	return content, managedFields, err
}

func (d *Decoder) scalar() (any, error) {
	raw, err := d.tokens.ReadValue()
	if err != nil {
		return nil, err
	}
	switch raw[0] {
	case '"':
		// The token is valid, so the only complaint left is invalid UTF-8,
		// which has been replaced.
		d.text, _ = jsontext.AppendUnquote(d.text[:0], raw)
		return d.intern(d.text), nil
	case 't', 'f':
		return raw[0] == 't', nil
	case 'n':
		return nil, nil
	}
	if n, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
		return n, nil
	}
	n, err := strconv.ParseFloat(string(raw), 64)
	if err != nil {
		return nil, errors.New("a number is out of range")
	}
	return n, nil
}

func (d *Decoder) intern(text []byte) any {
	const longest = 48
	if len(text) > longest {
		return string(text)
	}
	slot := &d.recent[xxhash.Sum64(text)%uint64(len(d.recent))]
	if s, ok := (*slot).(string); !ok || s != string(text) {
		*slot = string(text)
	}
	return *slot
}
