package convert

import (
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// The server's pruning and defaulting change an object in place, and allocate a
// schema node for each field on the way. Most objects give them nothing to do,
// so a look comes first that costs neither a copy nor an allocation.

// Prune returns an object without what the version does not declare.
func (v *Version) Prune(object document.Content) document.Content {
	if !v.embeds && !prunable(map[string]any(object), v.Schema) {
		return object
	}
	// The server sets the resource's own metadata aside while it prunes.
	out := runtime.DeepCopyJSON(schema.Path{}.Field("metadata").Remove(object))
	pruning.Prune(out, v.Schema.Structural, true)
	defaulting.PruneNonNullableNullsWithoutDefaults(out, v.Schema.Structural)
	// Told to drop what is malformed, as the server is on a read, this cannot fail.
	_ = objectmeta.Coerce(nil, out, v.Schema.Structural, false, true)
	if metadata, found := object["metadata"]; found {
		out["metadata"] = metadata
	}
	return out
}

// prunable reports whether a value holds a null, or anything undeclared.
func prunable(value any, node *schema.Node) bool {
	if node == nil || node.FreeForm() {
		return node == nil
	}
	switch value := value.(type) {
	case map[string]any:
		// The server keeps the keys of such an object, and prunes below them.
		if node.AdditionalProperties != nil && node.Values == nil {
			return true
		}
		for name, member := range value {
			if (node.Parent != nil || !schema.IsEnvelope(name)) && prunable(member, node.Child(name)) {
				return true
			}
		}
	case []any:
		for _, item := range value {
			if prunable(item, node.Item) {
				return true
			}
		}
	}
	return value == nil
}

// Default returns an object with the version's defaults filled in.
func (v *Version) Default(object document.Content) document.Content {
	if !v.LacksDefaults(object) {
		return object
	}
	out := runtime.DeepCopyJSON(object)
	defaulting.Default(out, v.Schema.Structural)
	return out
}

// LacksDefaults reports whether Default would change an object.
func (v *Version) LacksDefaults(object document.Content) bool {
	return v.defaultable(map[string]any(object), v.Schema)
}

// defaultable reports whether a value, or one below it, is unset and has a default.
func (v *Version) defaultable(value any, node *schema.Node) bool {
	if value == nil {
		return node.DefaultValue() != nil
	}
	members, _ := value.(map[string]any)
	items, _ := value.([]any)
	for _, child := range v.defaulted[node.ID] {
		switch child {
		case node.Item:
			for _, item := range items {
				if v.defaultable(item, child) {
					return true
				}
			}
		case node.Values:
			for _, member := range members {
				if v.defaultable(member, child) {
					return true
				}
			}
		default:
			if v.defaultable(members[child.Name()], child) {
				return true
			}
		}
	}
	return false
}
