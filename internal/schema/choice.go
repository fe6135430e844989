package schema

import (
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// selectsByPresence reports whether the schema gives an empty object at this
// node a meaning. Most empty objects have none: Go clients add and drop them.
func (s *Node) selectsByPresence() bool {
	name, parent := s.Name(), s.Parent
	if !s.IsStruct() || parent.Fields[name] != s || parent.Parent == nil {
		return false
	}
	return s.IsMarker() || parent.isUnion() && !parent.Requires(name)
}

// IsMarker reports whether presence counts whatever stands beside the node.
func (s *Node) IsMarker() bool {
	// Kubernetes' own types are embedded everywhere: an empty label selector
	// matches everything, and an empty emptyDir is a volume.
	selector := s.Fields["matchLabels"] != nil || s.Fields["matchExpressions"] != nil
	return selector || s.Name() == "emptyDir" || s.Bare() || s.Parent.testsPresenceOf(s.Name())
}

// IsStruct reports whether the node is an object with a fixed set of members.
func (s *Node) IsStruct() bool {
	return s.Type == "object" && s.Values == nil && s.other == nil && s.Name() != "metadata"
}

// testsPresenceOf reports whether a validation turns on a member being there.
func (s *Node) testsPresenceOf(name string) bool {
	rules := s.Constraints()
	requires := func(branch structural.NestedValueValidation) bool { return slices.Contains(branch.Required, name) }
	if slices.ContainsFunc(rules.OneOf, requires) || slices.ContainsFunc(rules.AnyOf, requires) ||
		rules.MaxProperties != nil && *rules.MaxProperties == 1 {
		return true
	}
	for _, rule := range s.XValidations {
		// "has(self.x)" also guards access to x's own fields, which says nothing.
		if strings.Contains(rule.Rule, "has(self."+name+")") && !strings.Contains(rule.Rule, "self."+name+".") {
			return true
		}
	}
	return false
}

// isUnion reports whether an object looks like a volume source: alternative
// structs, with at most a name beside them. If that is an enum, it does the picking.
func (s *Node) isUnion() bool {
	structs := 0
	for _, field := range s.Fields {
		if field.IsStruct() {
			structs++
		} else if len(field.Constraints().Enum) > 0 {
			return false
		}
	}
	return structs >= 2 && len(s.Fields)-structs <= 1
}
