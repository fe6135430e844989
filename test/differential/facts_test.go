package differential

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convaudit/convaudit/test/cases"
)

// place is a location in an object, the same at every version and wherever an
// item stands in its list: "spec f3 [item-0] f5".
type place string

func (p place) field(name string) place { return p + " " + place(name) }

func (p place) item(id string) place { return p.field("[" + id + "]") }

// parent returns "" for spec and status.
func (p place) parent() place { return p[:max(strings.LastIndexByte(string(p), ' '), 0)] }

func (p place) within(other place) bool {
	return p == other || strings.HasPrefix(string(p), string(other)+" ")
}

// fact is what an object has at one place.
type fact struct {
	// field is the innermost one that the place belongs to.
	field *field
	// value is JSON, or the order of an atomic list's items. It is blank for any
	// other container, for null, and for a zero that means the same as absence.
	value string
	null  bool
}

const blank = ""

// facts is the content of an object, in a form that does not depend on its version.
type facts map[place]fact

// facts reads an object or a manifest with the names of a version.
func (a *api) facts(obj map[string]any, version string) facts {
	all := facts{}
	for _, root := range a.roots() {
		if value, ok := obj[root.name]; ok {
			all.add(root, place(root.name), value, version)
		}
	}
	return all
}

func (all facts) add(f *field, at place, value any, version string) {
	switch {
	case value == nil:
		all[at] = fact{field: f, null: true}
	case f.shape == object:
		all.addItem(f, at, value, version)
	case f.isList():
		var order []string
		for _, item := range value.([]any) {
			all.addItem(f, at.item(idOf(item)), item, version)
			if f.shape == atomicList {
				order = append(order, idOf(item))
			}
		}
		all[at] = fact{field: f, value: strings.Join(order, ",")}
	case f.shape == dictionary:
		all[at] = fact{field: f}
		for name, item := range value.(map[string]any) {
			all.addItem(f, at.item(name), item, version)
		}
	case f.shape == freeForm:
		members, isObject := value.(map[string]any)
		if !isObject {
			all[at] = fact{field: f, value: cases.Encode(value)}
			return
		}
		all[at] = fact{field: f}
		for name, member := range members {
			all.add(f, at.field(name), member, version)
		}
	case isZero(value) && f.defaults == nil:
		all[at] = fact{field: f}
	default:
		all[at] = fact{field: f, value: cases.Encode(value)}
	}
}

func (all facts) addItem(f *field, at place, value any, version string) {
	item, _ := value.(map[string]any)
	all[at] = fact{field: f}
	if id, ok := item[key]; ok {
		all[at.field(key)] = fact{field: f, value: cases.Encode(id)}
	}
	for _, child := range f.children {
		if value, ok := item[child.nameAt(version)]; ok && child.declaredAt(version) {
			all.add(child, at.field(child.name), value, version)
		}
	}
}

func (all facts) has(at place) bool {
	f, ok := all[at]
	return ok && !f.null
}

func (all facts) String() string {
	var values []string
	for _, at := range slices.Sorted(maps.Keys(all)) {
		values = append(values, fmt.Sprintf("%s <%s>", at, all[at].value))
	}
	return strings.Join(values, ", ")
}

// owned returns the places that an entry of managedFields names.
func (a *api) owned(entry metav1.ManagedFieldsEntry) map[place]bool {
	owned, version := map[place]bool{}, path.Base(entry.APIVersion)
	var addMembers func(fields []*field, at func(name string) place, set any)
	addMembers = func(fields []*field, at func(name string) place, set any) {
		members, _ := set.(map[string]any)
		for _, f := range fields {
			inside, ok := members["f:"+f.nameAt(version)].(map[string]any)
			if !ok {
				continue
			}
			owned[at(f.name)] = true
			if f.shape == object {
				addMembers(f.children, at(f.name).field, inside)
				continue
			}
			for element, set := range inside {
				item := at(f.name).item(strings.TrimPrefix(element, "f:"))
				if keys, ok := strings.CutPrefix(element, "k:"); ok {
					item = at(f.name).item(idOf(cases.Parse(keys)))
				}
				owned[item], owned[item.field(key)] = true, true
				addMembers(f.children, item.field, set)
			}
		}
	}
	addMembers(a.roots(), func(name string) place { return place(name) }, cases.Parse(entry.FieldsV1.String()))
	return owned
}
