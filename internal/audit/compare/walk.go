package compare

import (
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/convaudit/convaudit/internal/schema"
)

// Located is a value with its place.
type Located struct {
	Path   schema.Path
	Schema *schema.Node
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
			if len(l.Path) > 0 || !schema.IsEnvelope(name) {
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
		if !Empty(at.Value) && !Scalar(at.Value) {
			return true
		}
		keyed := len(at.Path) > 0 && (at.Path[len(at.Path)-1].Kind == schema.StepItem || at.Schema.Entry())
		if pattern := at.Path.Pattern(); !seen[pattern] && (keyed || !Blank(at.Value, at.Schema)) {
			seen[pattern] = true
			leaves = append(leaves, at)
		}
		return false
	})
	return leaves
}

// SeenIn reports whether each scalar of l stands somewhere in another value.
func (l Located) SeenIn(other Located) bool {
	return !slices.ContainsFunc(l.Leaves(), func(leaf Located) bool { return len(other.Find(leaf.Value)) == 0 })
}

// Find returns the places below l that hold a scalar, to the letter, in order.
func (l Located) Find(scalar any) []schema.Path {
	var found []schema.Path
	l.Walk(func(at Located) bool {
		if Scalar(at.Value) && at.Value == scalar {
			found = append(found, at.Path)
		}
		return contains(at.Value, scalar)
	})
	return found
}

func contains(value, scalar any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			if contains(member, scalar) {
				return true
			}
		}
		return false
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return contains(item, scalar) })
	}
	return value == scalar
}

// Undeclared returns a hash of the fields of an object that a schema does not
// declare, whatever their values and however many items have them. It is 0 if there is none.
func Undeclared(object map[string]any, root *schema.Node) (hash uint64) {
	var found []uint64
	var visit func(value any, node *schema.Node)
	visit = func(value any, node *schema.Node) {
		members, _ := value.(map[string]any)
		for name, member := range members {
			if child := node.Child(name); child.Described() {
				visit(member, child)
			} else if field := xxhash.Sum64String(name) + uint64(node.ID); child == nil && (node != root || !schema.IsEnvelope(name)) && !slices.Contains(found, field) {
				found, hash = append(found, field), hash+field
			}
		}
		if items, _ := value.([]any); node.Item.Described() {
			for _, item := range items {
				visit(item, node.Item)
			}
		}
	}
	visit(object, root)
	return hash
}

// Root locates a whole object.
func Root(object map[string]any, s *schema.Node) Located { return Located{Schema: s, Value: object} }

// Scalar reports whether a value is neither an object nor a list.
func Scalar(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return false
	}
	return true
}
