package compare

import (
	"cmp"
	"slices"

	"github.com/convaudit/convaudit/internal/schema"
)

// Change is the kind of a Difference.
type Change uint8

const (
	// Removed means that the second object lacks the value, or has a blank.
	Removed Change = iota
	// Changed means that the second object has another value.
	Changed
	// Reordered means that an ordered list has its items in another order.
	Reordered
	// Added means that only the second object has the value.
	Added
)

// Difference is one difference in meaning, at the highest node that it affects.
type Difference struct {
	Change        Change
	Path          schema.Path
	Before, After any
	// From and To describe the place in the first and second object's schema.
	From, To *schema.Node
	// MovedTo is the sibling field that has gained a Removed value, if any.
	MovedTo string
	// Faint is true for the results of Faint.
	Faint bool
}

// Source locates the value in the first object.
func (d Difference) Source() Located { return Located{Path: d.Path, Schema: d.From, Value: d.Before} }

// Gone reports whether the value has vanished, perhaps with the default in its place.
func (d Difference) Gone() bool {
	return d.Change == Removed || d.Change == Changed && IsDefault(d.After, d.To)
}

// ZeroDefaulted reports whether an explicit zero has given way to the default.
func (d Difference) ZeroDefaulted() bool {
	return d.Gone() && d.Before != nil && Scalar(d.Before) && Zero(d.Before) && !Zero(d.To.DefaultValue())
}

// Diff returns the differences between two objects under one schema, sorted by
// path. It leaves out apiVersion, kind and metadata.
func Diff(a, b map[string]any, s *schema.Node) []Difference { return DiffAcross(a, b, s, s) }

// DiffAcross is Diff for objects that have a schema each.
func DiffAcross(a, b map[string]any, from, to *schema.Node) []Difference {
	return differ{}.run(a, b, from, to)
}

// Missing returns what b does not hold of a. Whatever else b has, in objects
// and in lists, makes no difference.
func Missing(a, b map[string]any, s *schema.Node) []Difference {
	return differ{subset: true}.run(a, b, s, s)
}

// Same reports whether two objects mean the same, apart from their metadata.
func Same(a, b map[string]any, s *schema.Node) bool {
	return Identical(a, b) || len(Diff(a, b, s)) == 0 && len(Diff(b, a, s)) == 0
}

// SameButForOrder is Same for objects whose lists may be in any order.
func SameButForOrder(a, b map[string]any, s *schema.Node) bool {
	return Identical(a, b) || !slices.ContainsFunc(append(Diff(a, b, s), Diff(b, a, s)...), BeyondOrder)
}

// BeyondOrder reports whether a difference is in more than the order of a list.
func BeyondOrder(d Difference) bool { return d.Change != Reordered }

// Equal reports whether two values mean the same.
func Equal(a, b any, s *schema.Node) bool {
	if Scalar(a) && Scalar(b) {
		return sameScalar(a, b, s) || Blank(a, s) && Blank(b, s)
	}
	return len(DiffValues(a, b, s)) == 0
}

// DiffValues returns the differences between two values at a node, in no
// particular order, with paths that start there.
func DiffValues(a, b any, s *schema.Node) []Difference {
	d := differ{nested: true}
	d.value(a, b, s, s)
	return d.found
}

type differ struct {
	subset bool
	// nested is true when the values are not whole resources.
	nested bool
	path   schema.Path
	found  []Difference
}

func (d differ) run(a, b map[string]any, from, to *schema.Node) []Difference {
	d.path = make(schema.Path, 0, 8)
	d.object(a, b, from, to)
	slices.SortFunc(d.found, byPath)
	return d.found
}

func byPath(x, y Difference) int {
	return slices.CompareFunc(x.Path, y.Path, func(s, t schema.Step) int {
		return cmp.Or(cmp.Compare(s.Name, t.Name), cmp.Compare(s.Index, t.Index), cmp.Compare(s.Other, t.Other))
	})
}

func (d *differ) add(change Change, a, b any, from, to *schema.Node) {
	if change != Added || !d.subset {
		d.found = append(d.found, Difference{Change: change, Path: slices.Clone(d.path), Before: a, After: b, From: from, To: to})
	}
}

func (d *differ) push(step schema.Step) { d.path = append(d.path, step) }
func (d *differ) pop()                  { d.path = d.path[:len(d.path)-1] }

// value compares two values that are both there.
func (d *differ) value(a, b any, from, to *schema.Node) {
	switch x := a.(type) {
	case map[string]any:
		if y, ok := b.(map[string]any); ok {
			d.object(x, y, from, to)
			return
		}
	case []any:
		if y, ok := b.([]any); ok && len(x) > 0 && len(y) > 0 {
			d.list(x, y, from, to)
			return
		}
	default:
		if Scalar(b) && (sameScalar(a, b, from) || to != from && sameScalar(a, b, to)) {
			return
		}
	}
	// A zero overrides a default only in the schema that has the default.
	blankA, blankB := Blank(a, from), Blank(b, to)
	switch {
	case blankA && blankB && (!from.FreeForm() || Identical(a, b)):
	case blankB && !blankA:
		d.add(Removed, a, b, from, to)
	case blankA && !blankB && (a == nil || !Scalar(a) || !d.subset):
		d.add(Added, a, b, from, to)
	case blankA && a == "":
		// The author left it blank, and someone has filled it in.
	default:
		d.add(Changed, a, b, from, to)
	}
}

func (d *differ) object(a, b map[string]any, from, to *schema.Node) {
	root, start, shared := len(d.path) == 0 && !d.nested, len(d.found), 0
	for name, x := range a {
		y, found := b[name]
		if found {
			shared++
		}
		if root && schema.IsEnvelope(name) {
			continue
		}
		if found && Scalar(x) && x == y {
			continue
		}
		d.push(from.Step(name))
		if found {
			d.value(x, y, from.Child(name), to.Child(name))
		} else {
			d.absent(a, name, from, to)
		}
		d.pop()
	}
	if shared < len(b) && !d.subset {
		for name, y := range b {
			if _, found := a[name]; found || root && schema.IsEnvelope(name) || Empty(y) || from == to && IsDefault(y, to.Child(name)) {
				continue
			}
			d.push(to.Step(name))
			d.add(Added, nil, y, from.Child(name), to.Child(name))
			d.pop()
		}
	}
	if len(d.found) > start {
		d.findMoves(a, b, start)
		// An object that is emptied has one cause, however many members it had.
		switch members := d.found[start:]; {
		case !root && to.Bare():
			d.found = d.found[:start]
			d.add(Removed, a, b, from, nil)
		case len(d.path) > 1 && len(b) == 0 && len(members) > 1 && !slices.ContainsFunc(members, func(m Difference) bool { return m.To == nil }):
			d.found = d.found[:start]
			d.add(Removed, a, b, from, to)
		}
	}
}

// absent judges a member that the second object lacks.
func (d *differ) absent(a map[string]any, name string, from, to *schema.Node) {
	value, source, target := a[name], from.Child(name), to.Child(name)
	judge := to
	if target == nil {
		judge = from
	}
	if blankMember(judge, a, name) || IsDefault(value, target) {
		return
	}
	if members, ok := value.(map[string]any); ok && len(d.path) == 1 && !d.nested && target != nil && len(members) > 0 {
		// "spec" is too high to tell anyone what is missing.
		d.object(members, nil, source, target)
		return
	}
	d.add(Removed, value, nil, source, target)
}

// findMoves pairs fields that lost a value with siblings that gained it.
func (d *differ) findMoves(a, b map[string]any, start int) {
	depth := len(d.path) + 1
	var gained []string
	for i := start; i < len(d.found); i++ {
		diff := &d.found[i]
		if _, isBool := diff.Before.(bool); isBool || diff.Change != Removed || len(diff.Path) != depth ||
			diff.Path[depth-1].Kind != schema.StepField || !diff.To.Described() || Empty(diff.Before) {
			continue
		}
		for _, name := range diff.To.Parent.Names {
			sibling := diff.To.Parent.Fields[name]
			if y, found := b[name]; found && Empty(a[name]) && !IsDefault(y, sibling) && Equal(diff.Before, y, sibling) {
				diff.MovedTo = name
				gained = append(gained, name)
				break
			}
		}
	}
	if len(gained) > 0 {
		kept := slices.DeleteFunc(d.found[start:], func(diff Difference) bool {
			return diff.Change == Added && len(diff.Path) == depth && slices.Contains(gained, diff.Path[depth-1].Name)
		})
		d.found = d.found[:start+len(kept)]
	}
}

func (d *differ) list(a, b []any, from, to *schema.Node) {
	// Nearly always the items are where they were.
	start := len(d.found)
	var byPosition []Difference
	if len(a) == len(b) {
		for i := range a {
			d.items(a, b, i, i, from, to)
		}
		if !slices.ContainsFunc(d.found[start:], func(diff Difference) bool { return diff.From != nil && diff.To != nil }) {
			return
		}
		byPosition = slices.Clone(d.found[start:])
	}

	partner := pair(a, b, from)
	if len(a) == len(b) && slices.IsSorted(partner) && partner[0] == 0 {
		return
	}
	d.found = d.found[:start]
	paired, last, inOrder := make([]bool, len(b)), -1, true
	for i, j := range partner {
		d.items(a, b, i, j, from, to)
		if j >= 0 {
			paired[j], inOrder, last = true, inOrder && j > last, j
		}
	}
	for j := range b {
		if !paired[j] {
			d.items(a, b, -1, j, from, to)
		}
	}
	if !inOrder && from.OrderMatters() && to.OrderMatters() {
		d.add(Reordered, a, b, from, to)
	}
	keyed := from != nil && len(from.XListMapKeys) > 0
	if len(a) == len(b) && !keyed && len(byPosition) < len(d.found)-start {
		d.found = append(d.found[:start], byPosition...)
	}
}

// items compares a[i] with b[j], where -1 stands for no item.
func (d *differ) items(a, b []any, i, j int, from, to *schema.Node) {
	d.push(schema.Step{Kind: schema.StepItem, Index: i, Other: j})
	switch {
	case j < 0:
		d.add(Removed, a[i], nil, from.Items(), to.Items())
	case i < 0:
		d.add(Added, nil, b[j], from.Items(), to.Items())
	default:
		d.value(a[i], b[j], from.Items(), to.Items())
	}
	d.pop()
}
