package recovery

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/convaudit/convaudit/internal/audit/checks"
	"github.com/convaudit/convaudit/internal/audit/compare"
)

// Operation is one operation of a JSON Patch.
type Operation struct {
	Op   string           `json:"op"`
	Path jsontext.Pointer `json:"path"`
	// Value is JSON text, so that null differs from no value.
	Value json.RawMessage `json:"value,omitempty"`
}

func operation(op string, path jsontext.Pointer, value any) Operation {
	text, _ := json.Marshal(value) // It was read from JSON.
	return Operation{Op: op, Path: path, Value: text}
}

// patches returns the writes that turn the view into the mended object. JSON
// Patch cannot test that a field is still absent, so the guard is what every
// edit moves: the generation, or for the status subresource the status itself.
func (a attempt) patches(k *checks.Kind) []Patch {
	live := a.view.Content
	var main, status []Operation
	for _, name := range slices.Sorted(maps.Keys(a.mended)) {
		ops := memberOperations("", live, a.mended, name)
		if name == "status" && a.view.StatusSubresource {
			status = ops
		} else {
			main = append(main, ops...)
		}
	}
	statusGuard := operation("test", "/metadata/resourceVersion", live.Meta("resourceVersion"))
	if current, found := live["status"]; found {
		statusGuard = operation("test", "/status", current)
	}

	var patches []Patch
	add := func(subresource string, guard Operation, ops []Operation) {
		if len(ops) > 0 {
			patches = append(patches, Patch{
				Object:   Object{a.view.APIVersion, k.CRD.Spec.Names.Kind, live.Meta("namespace"), live.Meta("name")},
				Resource: k.CRD.Spec.Names.Plural, Subresource: subresource,
				Patch: append([]Operation{operation("test", "/metadata/uid", live.Meta("uid")), guard}, ops...),
			})
		}
	}
	add("status", statusGuard, status)
	add("", operation("test", "/metadata/generation", live.Generation()), main)
	return patches
}

func memberOperations(at jsontext.Pointer, from, to map[string]any, name string) []Operation {
	path := at.AppendToken(name)
	before, had := from[name]
	after, has := to[name]
	switch {
	case !had:
		return []Operation{operation("add", path, after)}
	case !has:
		return []Operation{operation("test", path, before), {Op: "remove", Path: path}}
	}
	return operations(path, before, after)
}

// operations turns one value into another, testing each that it replaces.
func operations(path jsontext.Pointer, before, after any) (ops []Operation) {
	if compare.Identical(before, after) {
		return nil
	}
	from, wasObject := before.(map[string]any)
	if to, isObject := after.(map[string]any); wasObject && isObject {
		names := slices.AppendSeq(slices.Collect(maps.Keys(from)), maps.Keys(to))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			ops = append(ops, memberOperations(path, from, to, name)...)
		}
		return ops
	}
	items, wasList := before.([]any)
	if to, isList := after.([]any); wasList && isList && len(items) == len(to) {
		for i := range items {
			ops = append(ops, operations(path.AppendToken(strconv.Itoa(i)), items[i], to[i])...)
		}
		return ops
	}
	return []Operation{operation("test", path, before), operation("replace", path, after)}
}
