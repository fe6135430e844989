package compare

import (
	"slices"

	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// Faint returns what b lacks of a, and Diff leaves out because clients and
// converters change it all the time: explicit zeros, labels and annotations.
// Such a difference counts only where an experiment shows conversion to be at fault.
func Faint(a, b document.Content, root *schema.Node) []Difference {
	w := zeroWalk{path: make(schema.Path, 0, 8)}
	for name, member := range a {
		if !schema.IsEnvelope(name) && name != "status" {
			w.visit(root.Step(name), member, b[name], root.Child(name))
		}
	}
	found := slices.Concat(w.found, changedEntries(a, b, schema.Labels), changedEntries(a, b, schema.Annotations))
	slices.SortFunc(found, byPath)
	return found
}

func changedEntries(a, b document.Content, path schema.Path) (found []Difference) {
	field := path[len(path)-1].Name
	before, _ := a.Metadata()[field].(map[string]any)
	after, _ := b.Metadata()[field].(map[string]any)
	for key, value := range before {
		switch now, kept := after[key]; {
		case value == nil || Identical(value, now):
		case kept:
			found = append(found, Difference{Change: Changed, Path: path.Key(key), Before: value, After: now, Faint: true})
		default:
			found = append(found, Difference{Change: Removed, Path: path.Key(key), Before: value, Faint: true})
		}
	}
	return found
}

// zeroWalk finds the optional fields that have lost an explicit false or 0.
type zeroWalk struct {
	path  schema.Path
	found []Difference
}

func (w *zeroWalk) visit(step schema.Step, a, b any, node *schema.Node) {
	// Diff has the rest: what says more than a zero, and keys that are data.
	if node.FreeForm() || b != nil && Scalar(a) || b == nil && (node.Entry() || !Blank(a, node)) {
		return
	}
	w.path = append(w.path, step)
	switch a := a.(type) {
	case map[string]any:
		members, _ := b.(map[string]any)
		for name, member := range a {
			w.visit(node.Step(name), member, members[name], node.Child(name))
		}
	case []any:
		if items, _ := b.([]any); len(items) == len(a) {
			for i, item := range a {
				w.visit(schema.Step{Kind: schema.StepItem, Index: i, Other: i}, item, items[i], node.Items())
			}
		}
	case bool, int64, float64:
		if node == nil || node.Optional() && node.DefaultValue() == nil {
			w.found = append(w.found, Difference{Change: Removed, Path: slices.Clone(w.path), Before: a, From: node, To: node, Faint: true})
		}
	}
	w.path = w.path[:len(w.path)-1]
}

// ExplicitZero reports whether a difference is that a false or a 0 has given way to nothing.
func (d Difference) ExplicitZero() bool { return d.Faint && !d.Path.HasPrefix(schema.Metadata) }
