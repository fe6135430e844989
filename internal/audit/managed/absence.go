package managed

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/schema"
)

// Absence is a field that managedFields lists and the object lacks.
type Absence struct {
	Path schema.Path
	// Node is nil if the version does not declare the field.
	Node *schema.Node
	// below is what the manager owns below the field, or nil.
	below *fieldpath.Set
}

// Absences walks what the manager owns beside the object, and returns the highest
// fields that are missing, and the scalars that are there but blank.
func (m Manager) Absences(object map[string]any, root *schema.Node) (missing []Absence, blank []compare.Located) {
	w := ownedWalk{path: make(schema.Path, 0, 8)}
	w.walk(m.Fields, object, root)
	return w.found, w.blank
}

// MissingMetadata returns the labels and annotations that the manager owns and an object lacks.
func (m Manager) MissingMetadata(object map[string]any) (missing []schema.Path) {
	for _, entries := range []schema.Path{schema.Labels, schema.Annotations} {
		owned := m.Fields
		for _, step := range entries {
			owned = owned.WithPrefix(fieldpath.FieldNameElement(step.Name))
		}
		owned.Members.Iterate(func(key fieldpath.PathElement) {
			if key.FieldName != nil && !entries.Key(*key.FieldName).In(object) {
				missing = append(missing, entries.Key(*key.FieldName))
			}
		})
	}
	return missing
}

type ownedWalk struct {
	path  schema.Path
	found []Absence
	blank []compare.Located
}

func (w *ownedWalk) walk(owned *fieldpath.Set, value any, node *schema.Node) {
	members, _ := value.(map[string]any)
	items := itemIndex{list: node}
	items.items, _ = value.([]any)

	eachElement(owned, func(element fieldpath.PathElement, below *fieldpath.Set) {
		var step schema.Step
		var child any
		var childNode *schema.Node
		var found bool
		switch {
		case element.FieldName == nil:
			at := items.find(element)
			step, childNode = schema.Step{Kind: schema.StepItem, Index: at, Other: at}, node.Items()
			if found = at >= 0; found {
				child = items.items[at]
			}
		case len(w.path) == 0 && schema.IsEnvelope(*element.FieldName):
			return
		default:
			step, childNode = node.Step(*element.FieldName), node.Child(*element.FieldName)
			child, found = members[step.Name]
		}
		w.path = append(w.path, step)
		switch {
		// "spec" is too high to tell anyone what is missing.
		case below != nil && (found || len(w.path) == 1 && childNode != nil):
			start := len(w.found)
			w.walk(below, child, childNode)
			// An object that is emptied has one cause, however many members it had.
			if len(w.path) > 1 && len(w.found) > start+1 && compare.Zero(child) {
				w.found = append(w.found[:start], Absence{slices.Clone(w.path), childNode, below})
			}
		case !found:
			w.found = append(w.found, Absence{slices.Clone(w.path), childNode, below})
		case child != nil && compare.Scalar(child) && childNode.Described() && compare.Blank(child, childNode):
			w.blank = append(w.blank, compare.Located{Path: slices.Clone(w.path), Schema: childNode, Value: child})
		}
		w.path = w.path[:len(w.path)-1]
	})
}

// eachElement visits what a set names directly, each with the set below it or nil.
func eachElement(set *fieldpath.Set, visit func(fieldpath.PathElement, *fieldpath.Set)) {
	set.Children.Iterate(func(element fieldpath.PathElement) {
		below, _ := set.Children.Get(element)
		visit(element, below)
	})
	set.Members.Iterate(func(element fieldpath.PathElement) {
		if _, visited := set.Children.Get(element); !visited {
			visit(element, nil)
		}
	})
}

// itemIndex finds list items by the names that managedFields gives them.
type itemIndex struct {
	list  *schema.Node
	items []any
	// byHash is built for long lists only.
	byHash map[uint64]int
}

func (x *itemIndex) find(element fieldpath.PathElement) int {
	const short = 16
	if element.Index != nil {
		if *element.Index >= len(x.items) {
			return -1
		}
		return *element.Index
	}
	// The entry may be older than the schema, so its keys count and not the schema's.
	var wanted []any
	identity := func(item any) []any { return []any{item} }
	if element.Key == nil {
		wanted = []any{(*element.Value).Unstructured()}
	} else {
		for _, key := range *element.Key {
			wanted = append(wanted, key.Value.Unstructured())
		}
		identity = func(item any) []any {
			keys := make([]any, len(*element.Key))
			for i, key := range *element.Key {
				keys[i] = compare.KeyOf(item, x.list, key.Name)
			}
			return keys
		}
	}
	if len(x.items) > short {
		if x.byHash == nil {
			x.byHash = make(map[uint64]int, len(x.items))
			for i, item := range x.items {
				x.byHash[compare.Fingerprint(identity(item))] = i
			}
		}
		if at, found := x.byHash[compare.Fingerprint(wanted)]; found {
			return at
		}
		if len(x.items) > short*short {
			return -1
		}
	}
	if at := slices.IndexFunc(x.items, func(item any) bool { return slices.EqualFunc(identity(item), wanted, compare.Identical) }); at >= 0 {
		return at
	}
	return slices.IndexFunc(x.items, func(item any) bool {
		return slices.EqualFunc(identity(item), wanted, func(a, b any) bool { return compare.Equal(a, b, nil) })
	})
}

// Leaves returns the lowest fields of an absence, each pattern once.
func (a Absence) Leaves() []Absence {
	if a.below == nil || a.Node == nil {
		return []Absence{a}
	}
	// An item that has been removed on purpose has taken its keys with it. What is
	// still owned below it was missing already.
	if list := a.Node.Parent; list != nil && list.Item == a.Node && len(list.XListMapKeys) > 0 &&
		!slices.ContainsFunc(list.XListMapKeys, func(key string) bool { return a.below.Members.Has(fieldpath.FieldNameElement(key)) }) {
		return nil
	}
	var leaves []Absence
	seen := map[string]bool{}
	eachElement(a.below, func(element fieldpath.PathElement, below *fieldpath.Set) {
		child := Absence{a.Path.Item(-1), a.Node.Items(), below}
		if name := element.FieldName; name != nil {
			child = Absence{a.Path.Append(a.Node.Step(*name)), a.Node.Child(*name), below}
		}
		for _, leaf := range child.Leaves() {
			if pattern := leaf.Path.Pattern(); !seen[pattern] {
				seen[pattern] = true
				leaves = append(leaves, leaf)
			}
		}
	})
	return leaves
}
