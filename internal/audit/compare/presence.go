package compare

import (
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// zeroQuantity is what Go writes for a quantity that is not set.
const zeroQuantity = "0"

// Blank reports whether a value says the same as no value: it is null, zero,
// empty, or an object with nothing but blanks in it.
func Blank(value any, s *Schema) bool {
	switch value := value.(type) {
	case map[string]any:
		if s != nil && s.Choice {
			return false
		}
		for name := range value {
			if !s.blankMember(value, name) {
				return false
			}
		}
		return true
	case []any:
		return len(value) == 0
	}
	if !Zero(value) && (value != zeroQuantity || s == nil || !s.XIntOrString) {
		return false
	}
	// An explicit zero overrides a default. A null does so only where it is kept.
	return Zero(s.DefaultValue()) || value == nil && !s.Nullable
}

// blankMember reports whether an object says the same without this member.
func (s *Schema) blankMember(object map[string]any, name string) bool {
	child, value := s.Child(name), object[name]
	if child.Entry() {
		// Go clients write the one exception into every template that they serialize.
		return name == "creationTimestamp" && value == nil
	}
	return Blank(value, child) || s.unchosen(object, name)
}

// Zero reports whether a value is null, false, 0, "" or an empty collection, or
// what Go writes for a duration or a time that is not set.
func Zero(value any) bool {
	switch value := value.(type) {
	case nil:
		return true
	case bool:
		return !value
	case int64:
		return value == 0
	case float64:
		return value == 0
	case string:
		return value == "" || value == "0s" || value == "0001-01-01T00:00:00Z"
	case []any:
		return len(value) == 0
	case map[string]any:
		return len(value) == 0
	}
	return false
}

// IsDefault reports whether a value is the node's default.
func IsDefault(value any, s *Schema) bool {
	return s.DefaultValue() != nil && Equal(value, s.DefaultValue(), s)
}

// OnlyDefaults reports whether a value holds nothing but blanks and defaults.
func OnlyDefaults(value any, s *Schema) bool {
	object, ok := value.(map[string]any)
	if !ok || IsDefault(value, s) {
		return Zero(value) || value == zeroQuantity || IsDefault(value, s)
	}
	for name, member := range object {
		if !OnlyDefaults(member, s.Child(name)) {
			return false
		}
	}
	return true
}

// selectsByPresence reports whether the schema gives an empty object at this
// node a meaning. Most empty objects have none: Go clients add and drop them.
func (s *Schema) selectsByPresence() bool {
	name, parent := s.Name(), s.Parent
	if !s.isStruct() || parent.Fields[name] != s || parent.Parent == nil {
		return false
	}
	return s.isMarker() || parent.isUnion() && !parent.Requires(name)
}

// isMarker reports whether presence counts whatever stands beside the node.
func (s *Schema) isMarker() bool {
	// Kubernetes' own types are embedded everywhere: an empty label selector
	// matches everything, and an empty emptyDir is a volume.
	selector := s.Fields["matchLabels"] != nil || s.Fields["matchExpressions"] != nil
	return selector || s.Name() == "emptyDir" || s.Bare() || s.Parent.testsPresenceOf(s.Name())
}

func (s *Schema) isStruct() bool {
	return s.Type == "object" && s.Values == nil && s.other == nil && s.Name() != "metadata"
}

// testsPresenceOf reports whether a validation turns on a member being there.
func (s *Schema) testsPresenceOf(name string) bool {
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
func (s *Schema) isUnion() bool {
	structs := 0
	for _, field := range s.Fields {
		if field.isStruct() {
			structs++
		} else if len(field.Constraints().Enum) > 0 {
			return false
		}
	}
	return structs >= 2 && len(s.Fields)-structs <= 1
}

// unchosen reports whether an empty member of a union selects nothing after
// all, because an alternative stands beside it.
func (s *Schema) unchosen(object map[string]any, name string) bool {
	member := s.Child(name)
	if member == nil || !member.Choice || member.isMarker() || !Empty(object[name]) {
		return false
	}
	for other := range object {
		if field := s.Fields[other]; other != name && field != nil && field.isStruct() {
			return true
		}
	}
	return false
}

// Empty reports whether a value is zero, or an object of empty values,
// whatever a schema would make of it.
func Empty(value any) bool {
	object, ok := value.(map[string]any)
	if !ok {
		return Zero(value)
	}
	for _, member := range object {
		if !Empty(member) {
			return false
		}
	}
	return true
}
