package checks

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// manager is one entry of managedFields.
type manager struct {
	name, version string
	// applies is true for server-side apply, which owns only what it has set.
	// Any other write also owns the defaults.
	applies bool
	fields  *fieldpath.Set
}

func parseManagers(raw jsontext.Value) ([]manager, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	var entries []struct {
		Manager    string                            `json:"manager"`
		Operation  metav1.ManagedFieldsOperationType `json:"operation"`
		APIVersion string                            `json:"apiVersion"`
		FieldsV1   jsontext.Value                    `json:"fieldsV1"`
	}
	if err := json.Unmarshal(raw, &entries); err != nil {
		return nil, err
	}
	managers := make([]manager, 0, len(entries))
	var errs []error
	for _, entry := range entries {
		m := manager{
			name:    entry.Manager,
			version: document.VersionOf(entry.APIVersion),
			applies: entry.Operation == metav1.ManagedFieldsOperationApply,
			fields:  &fieldpath.Set{},
		}
		if len(entry.FieldsV1) > 0 {
			if err := m.fields.FromJSON(bytes.NewReader(entry.FieldsV1)); err != nil {
				errs = append(errs, err)
				continue
			}
		}
		managers = append(managers, m)
	}
	return managers, errors.Join(errs...)
}

// writers returns the names of the managers for which keep is true.
func (o *Object) writers(keep func(manager) bool) []string {
	var names []string
	for _, m := range o.managers {
		if keep(m) && !slices.Contains(names, m.name) {
			names = append(names, m.name)
		}
	}
	return names
}

// writersAt returns the managers that have written the object at a version.
func (o *Object) writersAt(version string) []string {
	return o.writers(func(m manager) bool { return m.version == version })
}

// owners returns the managers that own a path of content, alone or as part of
// an atomic value. The path need not exist in the live object.
func (o *Object) owners(content document.Content, root *schema.Node, path schema.Path) []string {
	elements := make([]fieldpath.PathElement, len(path))
	for i, step := range path {
		if step.Kind != schema.StepItem {
			elements[i] = fieldpath.FieldNameElement(step.Name)
			continue
		}
		item, _ := path[:i+1].Get(content)
		elements[i] = itemElement(item, root.At(path[:i]))
	}
	// Below the first atomic value, nothing is owned on its own.
	for i := range path {
		if i > 0 && atomic(root.At(path[:i])) {
			elements = elements[:i]
			break
		}
	}
	return o.writers(func(m manager) bool {
		set := m.fields
		for _, element := range elements[:len(elements)-1] {
			var found bool
			if set, found = set.Children.Get(element); !found {
				return false
			}
		}
		last := elements[len(elements)-1]
		_, hasChildren := set.Children.Get(last)
		return hasChildren || set.Members.Has(last)
	})
}

// ownersOfAll returns the owners of what a difference concerns, and whether each
// part of a removed value has one. Removing a struct on purpose can leave it
// owned, with those of its fields that were already missing.
func (o *Object) ownersOfAll(content document.Content, root *schema.Node, d compare.Difference) (names []string, all bool) {
	parts := slices.DeleteFunc(d.Source().Leaves(), func(leaf compare.Located) bool { return leaf.Schema == nil })
	if d.Change != compare.Removed || len(parts) == 0 {
		parts = []compare.Located{d.Source()}
	}
	for _, part := range parts {
		owners := o.owners(content, root, part.Path)
		if len(owners) == 0 {
			return nil, false
		}
		names = append(names, owners...)
	}
	return names, true
}

func atomic(node *schema.Node) bool {
	return node.Described() && (node.Type == "array" && !node.Unordered() || node.XMapType != nil && *node.XMapType == "atomic")
}

// itemElement returns the name by which managedFields knows a list's item.
func itemElement(item any, list *schema.Node) fieldpath.PathElement {
	if list == nil || len(list.XListMapKeys) == 0 {
		return fieldpath.ValueElement(value.NewValueInterface(item))
	}
	var keys value.FieldList
	for _, name := range list.XListMapKeys {
		if key := compare.KeyOf(item, list, name); key != nil {
			keys = append(keys, value.Field{Name: name, Value: value.NewValueInterface(key)})
		}
	}
	keys.Sort()
	return fieldpath.PathElement{Key: &keys}
}
