package compare

import (
	"maps"
	"slices"
)

// Located is a value with its place.
type Located struct {
	Path   Path
	Schema *Schema
	Value  any
}

// Walk visits a value and all below it, in a fixed order, and skips what lies
// below a value for which visit returns false. At the root it leaves out
// apiVersion, kind and metadata.
func (l Located) Walk(visit func(Located) bool) {
	if !visit(l) {
		return
	}
	switch value := l.Value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if len(l.Path) > 0 || !IsEnvelope(name) {
				Located{l.Path.Append(l.Schema.Step(name)), l.Schema.Child(name), value[name]}.Walk(visit)
			}
		}
	case []any:
		for i, item := range value {
			Located{l.Path.Item(i), l.Schema.Items(), item}.Walk(visit)
		}
	}
}

// Leaves returns, for each pattern, the first value below l that says
// something and has nothing below it that does.
func (l Located) Leaves() []Located {
	var leaves []Located
	seen := map[string]bool{}
	l.Walk(func(at Located) bool {
		if !empty(at.Value) && !Scalar(at.Value) {
			return true
		}
		keyed := len(at.Path) > 0 && at.Path[len(at.Path)-1].Kind != StepField && at.Schema != nil
		if pattern := at.Path.Pattern(); !seen[pattern] && (keyed || !Blank(at.Value, at.Schema)) {
			seen[pattern] = true
			leaves = append(leaves, at)
		}
		return false
	})
	return leaves
}

// Find returns the places below l that hold a scalar equal to value.
func (l Located) Find(value any) []Path {
	var found []Path
	l.Walk(func(at Located) bool {
		if Scalar(at.Value) && Equal(at.Value, value, at.Schema) {
			found = append(found, at.Path)
		}
		return true
	})
	return found
}

// Root locates a whole object.
func Root(object map[string]any, s *Schema) Located { return Located{Schema: s, Value: object} }

// Scalar reports whether a value is neither an object nor a list.
func Scalar(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return false
	}
	return true
}
