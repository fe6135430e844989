package differential

import (
	"fmt"
	"slices"
	"strings"

	"github.com/convaudit/convaudit/test/cases"
)

type shape int

const (
	text shape = iota
	integer
	number
	boolean
	enum
	freeForm
	object
	atomicList
	keyedList
	dictionary
	shapes
)

func (s shape) String() string {
	return [...]string{"text", "integer", "number", "boolean", "enum", "freeForm", "object", "atomicList", "keyedList", "dictionary"}[s]
}

// key is a field that every generated object has, under this name at all versions.
const key = "id"

var enumValues = []string{"Auto", "Fast", "Slow"}

// field is a part of a random API, as all of its versions see it.
type field struct {
	shape shape
	// name is the field's name at every version that renamed does not have.
	name    string
	renamed map[string]string
	// missingAt is the version that does not declare the field, if there is one.
	missingAt string
	// stashed has the converter carry the field through missingAt in an annotation.
	stashed bool
	// defaults is keyed by version.
	defaults map[string]any
	nullable bool
	// omitEmpty has the converter drop the field's zero, which means the same as its absence.
	omitEmpty bool
	// rare leaves the field out of most objects.
	rare bool
	// values, if set, are the only ones that objects have here.
	values []any

	parent *field
	// children are the fields of an object, or of the items of a list or a dictionary.
	children []*field
}

func (f *field) add(child *field) *field {
	child.parent = f
	f.children = append(f.children, child)
	return child
}

func (f *field) declaredAt(version string) bool { return version != f.missingAt }

func (f *field) nameAt(version string) string {
	if name, ok := f.renamed[version]; ok {
		return name
	}
	return f.name
}

func (f *field) isList() bool { return f.shape == atomicList || f.shape == keyedList }

// within reports whether f is other or lies under it.
func (f *field) within(other *field) bool {
	return f != nil && (f == other || f.parent.within(other))
}

// all returns f and the fields under it.
func (f *field) all() []*field {
	all := []*field{f}
	for _, child := range f.children {
		all = append(all, child.all()...)
	}
	return all
}

// containers returns the fields at and under f that have children.
func (f *field) containers() []*field {
	return slices.DeleteFunc(f.all(), func(f *field) bool { return f.shape < object })
}

// path returns the field's path at a version, as a finding has it.
func (f *field) path(version string) string {
	if f.parent == nil {
		return f.name
	}
	inside := map[shape]string{object: ".", atomicList: "[*].", keyedList: "[*].", dictionary: ".*."}
	return f.parent.path(version) + inside[f.parent.shape] + f.nameAt(version)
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
	case enum:
		schema = cases.Enum(enumValues...)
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
		if child.declaredAt(version) {
			properties[child.nameAt(version)] = child.schema(version)
		}
	}
	return properties
}

// String puts the field and those under it on one line.
func (f *field) String() string {
	words := []string{f.name, f.shape.String()}
	note := func(applies bool, word string) {
		if applies {
			words = append(words, word)
		}
	}
	note(f.missingAt != "", "missingAt="+f.missingAt)
	note(f.stashed, "stashed")
	note(f.defaults != nil, "defaults="+cases.Encode(f.defaults))
	note(f.nullable, "nullable")
	note(f.omitEmpty, "omitEmpty")
	note(f.children != nil, fmt.Sprint(f.children))
	return "(" + strings.Join(words, " ") + ")"
}
