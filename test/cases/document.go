package cases

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Doc is a JSON object. Its methods take dotted paths, such as "spec.ports.0.name".
type Doc map[string]any

// Lookup returns the value at path, and whether there is one.
func (d Doc) Lookup(path string) (any, bool) {
	var value any = map[string]any(d)
	for step := range strings.SplitSeq(path, ".") {
		var found bool
		switch parent := value.(type) {
		case map[string]any:
			value, found = parent[step]
		case []any:
			if i, err := strconv.Atoi(step); err == nil && i < len(parent) {
				value, found = parent[i], true
			}
		}
		if !found {
			return nil, false
		}
	}
	return value, true
}

// Get returns the value at path, or nil.
func (d Doc) Get(path string) any {
	value, _ := d.Lookup(path)
	return value
}

// Text returns the string at path, or "".
func (d Doc) Text(path string) string {
	text, _ := d.Get(path).(string)
	return text
}

// Items returns the objects in the list or map at path. They share its memory.
func (d Doc) Items(path string) []Doc {
	var values []any
	switch parent := d.Get(path).(type) {
	case []any:
		values = parent
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(parent)) {
			values = append(values, parent[key])
		}
	}
	var items []Doc
	for _, value := range values {
		if item, ok := value.(map[string]any); ok {
			items = append(items, item)
		}
	}
	return items
}

// Set sets the field at path, and creates the objects above it.
func (d Doc) Set(path string, value any) {
	above, name, nested := cutLast(path)
	if !nested {
		d[name] = value
		return
	}
	parent, ok := d.Get(above).(map[string]any)
	if !ok {
		parent = map[string]any{}
		d.Set(above, parent)
	}
	parent[name] = value
}

// Delete removes the field at path, and returns its value or nil.
func (d Doc) Delete(path string) any {
	parent := map[string]any(d)
	above, name, nested := cutLast(path)
	if nested {
		parent, _ = d.Get(above).(map[string]any)
	}
	value := parent[name]
	delete(parent, name)
	return value
}

// Move moves a field, if it is set.
func (d Doc) Move(from, to string) {
	if value := d.Delete(from); value != nil {
		d.Set(to, value)
	}
}

// Copy sets a field to the value that it has in source, if it has one.
func (d Doc) Copy(source Doc, path string) {
	if value, ok := source.Lookup(path); ok {
		d.Set(path, value)
	}
}

// Annotate sets an annotation.
func (d Doc) Annotate(key, value string) {
	_ = unstructured.SetNestedField(d, value, "metadata", "annotations", key) // metadata is always an object.
}

// TakeAnnotation removes an annotation, and returns its value or "".
func (d Doc) TakeAnnotation(key string) string {
	annotations, _ := d.Get("metadata.annotations").(map[string]any)
	value, _ := annotations[key].(string)
	delete(annotations, key)
	return value
}

// StashKey is the annotation of Stash.
const StashKey = "example.com/conversion-data"

// Stash saves spec and status in an annotation, as Cluster API's converters do.
func (d Doc) Stash() { d.Annotate(StashKey, Encode(Doc{"spec": d["spec"], "status": d["status"]})) }

// Unstash removes the annotation that Stash wrote, and returns what it held.
func (d Doc) Unstash() Doc {
	saved, _ := Parse(d.TakeAnnotation(StashKey)).(map[string]any)
	return saved
}

// Parse decodes a YAML or JSON literal, and panics if it is malformed. Whole
// numbers become int64.
func Parse(literal string) any {
	var value any
	if err := yaml.Unmarshal([]byte(literal), &value); err != nil {
		panic(fmt.Sprintf("parsing %q: %v", literal, err))
	}
	return value
}

// Encode returns a value as JSON, and panics if it has no such form.
func Encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func cutLast(path string) (above, name string, nested bool) {
	i := strings.LastIndexByte(path, '.')
	return path[:max(i, 0)], path[i+1:], i >= 0
}
