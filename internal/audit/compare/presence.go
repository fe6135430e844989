package compare

import "github.com/convaudit/convaudit/internal/schema"

// zeroQuantity is what Go writes for a quantity that is not set.
const zeroQuantity = "0"

// Blank reports whether a value says the same as no value: it is null, zero,
// empty, or an object with nothing but blanks in it.
func Blank(value any, s *schema.Node) bool {
	switch value := value.(type) {
	case map[string]any:
		if s != nil && s.Choice {
			return false
		}
		for name := range value {
			if !blankMember(s, value, name) {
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
func blankMember(s *schema.Node, object map[string]any, name string) bool {
	child, value := s.Child(name), object[name]
	if child.Entry() {
		// Go clients write the one exception into every template that they serialize.
		return name == "creationTimestamp" && value == nil
	}
	return Blank(value, child) || unchosen(s, object, name)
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
func IsDefault(value any, s *schema.Node) bool {
	return s.DefaultValue() != nil && Equal(value, s.DefaultValue(), s)
}

// OnlyDefaults reports whether a value holds nothing but blanks and defaults.
func OnlyDefaults(value any, s *schema.Node) bool {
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

// unchosen reports whether an empty member of a union selects nothing after
// all, because an alternative stands beside it.
func unchosen(s *schema.Node, object map[string]any, name string) bool {
	member := s.Child(name)
	if member == nil || !member.Choice || member.IsMarker() || !Empty(object[name]) {
		return false
	}
	for other := range object {
		if field := s.Fields[other]; other != name && field != nil && field.IsStruct() {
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
