// Package schema holds the two things by which everything else finds its way
// in an object: the nodes of a version's schema, and typed paths.
package schema

import (
	"maps"
	"slices"
	"sync/atomic"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/utils/ptr"
)

// Node is one place in a version's structural schema, linked for quick walks.
// A nil *Node stands for a field that is not declared.
type Node struct {
	// Structural is the node as the API server sees it.
	*structural.Structural

	// ID numbers the nodes of one version from 0.
	ID     int
	Parent *Node
	// Path leads here from the root, through the first item of each list.
	Path Path
	// Pattern is Path as findings write it.
	Pattern string

	Fields map[string]*Node
	// Names are the keys of Fields, sorted.
	Names []string
	// Item describes a list's items, and Values a map's.
	Item, Values *Node

	// Choice is true when the object says something by being there, even empty.
	Choice bool

	// other describes the keys that are kept without being declared.
	other *Node
	// shuffled is all that changes once a schema is compiled.
	shuffled atomic.Bool
}

var (
	// freeForm describes content below x-kubernetes-preserve-unknown-fields.
	freeForm = undescribed()
	// objectMeta describes the metadata of an embedded resource, which the
	// server passes through a Go type.
	objectMeta = undescribed()
)

func undescribed() *Node {
	s := &Node{Structural: &structural.Structural{}, ID: -1}
	s.other, s.Item = s, s
	return s
}

// Compile links a version's schema, and returns its nodes by ID. The root is
// the first. It leaves out the root's apiVersion, kind and metadata.
func Compile(root *structural.Structural) []*Node {
	var nodes []*Node
	var compile func(s *structural.Structural, parent *Node, path Path) *Node
	compile = func(s *structural.Structural, parent *Node, path Path) *Node {
		node := &Node{Structural: s, ID: len(nodes), Parent: parent, Path: path, Pattern: path.Pattern()}
		nodes = append(nodes, node)
		for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
			if parent == nil && IsEnvelope(name) || s.XEmbeddedResource && name == "metadata" {
				continue
			}
			if node.Fields == nil {
				node.Fields = make(map[string]*Node, len(s.Properties))
			}
			node.Names = append(node.Names, name)
			node.Fields[name] = compile(ptr.To(s.Properties[name]), node, path.Field(name))
		}
		if s.Items != nil {
			node.Item = compile(s.Items, node, path.Item(0))
		}
		if values := s.AdditionalProperties; values != nil && values.Structural != nil {
			node.Values = compile(values.Structural, node, path.Key(""))
		} else if values != nil || s.XPreserveUnknownFields {
			node.other = freeForm
		}
		if node.Item == nil && s.XPreserveUnknownFields {
			node.Item = freeForm
		}
		return node
	}
	compile(root, nil, nil)
	for _, node := range nodes[1:] {
		node.Choice = node.selectsByPresence()
	}
	return nodes
}

// IsEnvelope reports whether a top-level field belongs to every resource
// rather than to its schema.
func IsEnvelope(name string) bool {
	return name == "apiVersion" || name == "kind" || name == "metadata"
}

// Child returns the schema of an object's member, or nil if the server prunes it.
func (s *Node) Child(name string) *Node {
	if s == nil {
		return nil
	}
	if child := s.Fields[name]; child != nil {
		return child
	}
	switch {
	case s.XEmbeddedResource && IsEnvelope(name):
		return objectMeta
	case s.Values != nil:
		return s.Values
	}
	return s.other
}

// Items returns the schema of a list's items.
func (s *Node) Items() *Node {
	if s == nil {
		return nil
	}
	return s.Item
}

// Step returns the step to an object's member.
func (s *Node) Step(name string) Step {
	switch {
	case s != nil && s.Fields[name] != nil:
		return Step{Kind: StepField, Name: name}
	case s != nil && s.Values != nil:
		return Step{Kind: StepKey, Name: name}
	case s != nil && len(s.Fields) > 0 && s.Child(name) == nil:
		return Step{Kind: StepPruned, Name: name}
	}
	return Step{Kind: StepUndeclared, Name: name}
}

// At returns the schema at a path below s, or nil if it is not declared.
func (s *Node) At(path Path) *Node {
	for _, step := range path {
		if step.Kind == StepItem {
			s = s.Items()
		} else {
			s = s.Child(step.Name)
		}
	}
	return s
}

// Nearest returns the last node on a path that the schema spells out.
func (s *Node) Nearest(path Path) *Node {
	for i := range path {
		next := s.At(path[i : i+1])
		if !next.Described() {
			break
		}
		s = next
	}
	return s
}

// Described reports whether the schema spells this node out, as opposed to
// pruning it or keeping it unseen.
func (s *Node) Described() bool { return s != nil && s.ID >= 0 }

// FreeForm reports whether the node lies in content that the schema keeps unseen.
func (s *Node) FreeForm() bool { return s == freeForm }

// Entry reports whether the node is an entry of a map, or of free-form content,
// whose key is data whatever its value.
func (s *Node) Entry() bool {
	return s == freeForm || s.Described() && s.Parent != nil && s.Parent.Values == s
}

// Open reports whether the node keeps members that the schema does not declare.
func (s *Node) Open() bool { return s.other != nil }

// Bare reports whether the node is an object that keeps none of its members.
func (s *Node) Bare() bool {
	return s.Described() && s.Type == "object" && len(s.Properties) == 0 && s.Values == nil && s.other == nil && !s.XEmbeddedResource
}

// Leaf reports whether the schema describes nothing below the node.
func (s *Node) Leaf() bool {
	return len(s.Fields) == 0 && !s.Item.Described() && s.Values == nil
}

// Children returns the nodes directly below s.
func (s *Node) Children() []*Node {
	var children []*Node
	for _, name := range s.Names {
		children = append(children, s.Fields[name])
	}
	for _, child := range []*Node{s.Item, s.Values} {
		if child.Described() {
			children = append(children, child)
		}
	}
	return children
}

// Name returns the field name under which the parent holds the node.
func (s *Node) Name() string {
	if len(s.Path) == 0 {
		return ""
	}
	return s.Path[len(s.Path)-1].Name
}

// DefaultValue returns the node's default, or nil.
func (s *Node) DefaultValue() any {
	if s == nil {
		return nil
	}
	return s.Default.Object
}

// Constraints returns the node's value validations, never nil.
func (s *Node) Constraints() *structural.ValueValidation {
	if s == nil || s.ValueValidation == nil {
		return &noConstraints
	}
	return s.ValueValidation
}

var noConstraints structural.ValueValidation

// Requires reports whether an object must have a member, as a required field
// or as the key of the list that holds it.
func (s *Node) Requires(name string) bool {
	return slices.Contains(s.Constraints().Required, name) || s.Parent != nil && slices.Contains(s.Parent.XListMapKeys, name)
}

// Unordered reports whether the node is a list whose order means nothing.
func (s *Node) Unordered() bool {
	return s != nil && s.XListType != nil && *s.XListType != "atomic"
}

// MarkShuffled records that the converter returns a list's items in any order.
func (s *Node) MarkShuffled() { s.shuffled.Store(true) }

// OrderMatters reports whether neither the schema nor the converter treats a list as a set.
func (s *Node) OrderMatters() bool { return s == nil || !s.Unordered() && !s.shuffled.Load() }

// AtomicAncestor returns the highest node at or above s that is owned as a whole, or nil.
func (s *Node) AtomicAncestor() (highest *Node) {
	for ; s != nil; s = s.Parent {
		if s.Atomic() {
			highest = s
		}
	}
	return highest
}

// Atomic reports whether the node is a list or a map that is owned as a whole.
func (s *Node) Atomic() bool {
	return s.Described() && (s.Type == "array" && !s.Unordered() || s.XMapType != nil && *s.XMapType == "atomic")
}

// Optional reports whether the node is a declared field that its object can do without.
func (s *Node) Optional() bool {
	return s.Described() && s.Parent != nil && s.Parent.Fields[s.Name()] == s && !s.Parent.Requires(s.Name())
}

// SameShape reports whether two nodes, of any versions, hold the same type.
func SameShape(a, b *Node) bool {
	return a != nil && b != nil && (a.Type == b.Type || a.FreeForm() || b.FreeForm())
}
