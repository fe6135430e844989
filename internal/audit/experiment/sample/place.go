package sample

import (
	"maps"
	"slices"

	"github.com/convaudit/convaudit/internal/schema"
)

// Reach returns a copy of object in which a node's parent exists, and the path
// of the node in it. It goes through the first item of each list and map, and
// creates what is missing with its required members.
func Reach(v Validator, object map[string]any, node *schema.Node) (map[string]any, schema.Path) {
	parent := node.Parent
	if parent == nil {
		return object, nil
	}
	object, path := Reach(v, object, parent)
	container, _ := path.Get(object)
	if parent.Item == node {
		return object, path.Item(0)
	}
	members, ok := container.(map[string]any)
	if !ok {
		members = Minimal(v, parent)
		object = path.Set(object, members)
	}
	switch {
	case parent.Values != node:
		return object, path.Field(node.Name())
	case len(members) == 0:
		return object, path.Key(Key)
	}
	return object, path.Key(slices.Min(slices.Collect(maps.Keys(members))))
}

// Skeleton returns an object with only its metadata and what its schema requires.
func Skeleton(object map[string]any, root *schema.Node) map[string]any {
	out := skeleton(object, root).(map[string]any)
	for name, value := range object {
		if schema.IsEnvelope(name) {
			out[name] = value
		}
	}
	return out
}

func skeleton(value any, node *schema.Node) any {
	members, ok := value.(map[string]any)
	if !ok || !node.Described() {
		return value
	}
	out := map[string]any{}
	for name, member := range members {
		// Many schemas forget to require spec, and many converters need it.
		if node.Requires(name) || node.Parent == nil && name == "spec" {
			out[name] = skeleton(member, node.Child(name))
		}
	}
	return out
}
