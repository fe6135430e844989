package differential

import (
	"fmt"
	"math/rand/v2"

	"github.com/convaudit/convaudit/test/cases"
)

var versions = []string{"v1", "v2"}

type shape int

const (
	text shape = iota
	integer
	number
	boolean
	freeForm
	object
	atomicList
	keyedList
	dictionary
	shapes
)

// key is a field that every generated object has, under this name at both versions.
const key = "id"

// field is a part of a random API, as both of its versions see it.
type field struct {
	shape shape
	// names is keyed by the versions that declare the field.
	names map[string]string
	// defaults is keyed by version.
	defaults map[string]any
	nullable bool
	// children are the fields of an object, or of the items of a list or a dictionary.
	children []*field
	// spoil, if set, returns what a conversion to a version makes of a value.
	spoil func(value any, to string) (spoiled any, kept bool)
}

// generator draws APIs and objects. It is not safe for concurrent use.
type generator struct {
	*rand.Rand
	fields int
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) field(shape shape, depth int) *field {
	g.fields++
	name := fmt.Sprintf("field%d", g.fields)
	f := &field{shape: shape, names: map[string]string{"v1": name, "v2": name}}
	if g.oneIn(3) {
		f.names["v2"] = name + "Renamed"
	}
	if shape >= object {
		for range 2 + g.IntN(3) {
			f.children = append(f.children, g.child(depth+1))
		}
	}
	return f
}

func (g *generator) child(depth int) *field {
	limit := shapes
	if depth >= 3 {
		limit = object
	}
	f := g.field(shape(g.IntN(int(limit))), depth)
	if f.shape >= freeForm {
		return f
	}
	switch g.IntN(4) {
	case 0:
		value := g.scalar(f.shape)
		f.defaults = map[string]any{"v1": value, "v2": value}
	case 1:
		f.nullable = true
	}
	return f
}

func (g *generator) scalar(shape shape) any {
	switch shape {
	case integer:
		return []int64{0, 7, -40, 1<<53 + 1}[g.IntN(4)]
	case number:
		return []any{int64(0), 0.25, -1.5e-7, int64(3)}[g.IntN(4)]
	case boolean:
		return g.oneIn(2)
	default:
		return []string{"", "alpha", "5m", "1000m", `{"a": 1}`, "ünï/cöde"}[g.IntN(6)]
	}
}

func (f *field) schema(version string) cases.Schema {
	var schema cases.Schema
	switch f.shape {
	case object:
		schema = cases.Object(f.properties(version))
	case atomicList:
		schema = cases.ListOf(cases.Object(f.properties(version)))
	case keyedList:
		schema = cases.KeyedList(key, f.properties(version))
	case dictionary:
		schema = cases.MapOf(cases.Object(f.properties(version)))
	default:
		schema = map[shape]cases.Schema{text: cases.String, integer: cases.Int, number: cases.Number, boolean: cases.Bool, freeForm: cases.FreeForm}[f.shape]
	}
	if value, ok := f.defaults[version]; ok {
		schema = schema.Defaulting(value)
	}
	schema.Nullable = f.nullable
	return schema
}

func (f *field) properties(version string) cases.Fields {
	properties := cases.Fields{key: cases.String}
	for _, child := range f.children {
		if name, ok := child.names[version]; ok {
			properties[name] = child.schema(version)
		}
	}
	return properties
}

// style says how an object is filled in.
type style struct {
	version string
	// full sets every field but omit. Otherwise fields are missing, null or undeclared at random.
	full bool
	omit *field
}

func (g *generator) value(f *field, s style) any {
	count := 2
	if !s.full {
		count = g.IntN(3)
	}
	switch {
	case f.spoil != nil:
		return "precious"
	case f.shape == freeForm:
		return map[string]any{"any": g.scalar(text), "nested": map[string]any{"null": nil, "empty": map[string]any{}}}
	case f.shape == object:
		return g.item(f, s, 0)
	case f.shape == atomicList, f.shape == keyedList:
		items := []any{}
		for i := range count {
			items = append(items, g.item(f, s, i))
		}
		return items
	case f.shape == dictionary:
		items := map[string]any{}
		for i := range count {
			items[fmt.Sprintf("example.com/key-%d", i)] = g.item(f, s, i)
		}
		return items
	}
	return g.scalar(f.shape)
}

func (g *generator) item(f *field, s style, index int) map[string]any {
	item := map[string]any{key: fmt.Sprintf("item-%d", index)}
	for _, child := range f.children {
		name, declared := child.names[s.version]
		switch {
		case !declared, child == s.omit, !s.full && g.oneIn(4):
		case !s.full && g.oneIn(6):
			item[name] = nil
		default:
			item[name] = g.value(child, s)
		}
	}
	if !s.full && g.oneIn(3) {
		item["undeclared"] = "pruned"
	}
	return item
}
