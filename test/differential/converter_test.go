package differential

import (
	"fmt"
	"slices"

	"github.com/convaudit/convaudit/test/cases"
)

// api is a random CRD with its converter.
type api struct {
	versions     []string
	storage      string
	spec, status *field
	// fault is nil if the converter is faithful.
	fault *fault
}

func (a *api) roots() []*field { return []*field{a.spec, a.status} }

// others returns the versions that are not stored.
func (a *api) others() []string {
	return slices.DeleteFunc(slices.Clone(a.versions), func(version string) bool { return version == a.storage })
}

func (a *api) release() cases.Release {
	release := cases.Release{Storage: a.storage, Convert: a.convert}
	for _, version := range a.versions {
		release.Versions = append(release.Versions, cases.Version{Name: version, Spec: a.spec.properties(version), Status: a.status.properties(version)})
	}
	return release
}

func (a *api) String() string {
	return fmt.Sprintf("versions %v, stored at %s\nfault: %v\n%v\n%v", a.versions, a.storage, a.fault, a.spec, a.status)
}

func (a *api) convert(obj map[string]any, from, to string) error {
	doc := cases.Doc(obj)
	c := conversion{from: from, to: to, fault: a.fault, stash: map[string]any{}}
	if saved := doc.TakeAnnotation(cases.StashKey); saved != "" {
		c.saved, _ = cases.Parse(saved).(map[string]any)
	}
	for _, root := range a.roots() {
		if value, ok := obj[root.name]; ok {
			obj[root.name] = c.value(root, place(root.name), value)
		}
	}
	if len(c.stash) > 0 {
		doc.Annotate(cases.StashKey, cases.Encode(c.stash))
	} else if annotations, _ := doc.Get("metadata.annotations").(map[string]any); len(annotations) == 0 {
		doc.Delete("metadata.annotations")
	}
	return nil
}

// conversion is one object's way from one version to another.
type conversion struct {
	from, to string
	fault    *fault
	// saved is the stash that the object came with, and stash the one that it leaves with. Their keys are places.
	saved, stash map[string]any
}

func (c conversion) value(f *field, at place, value any) any {
	if f.shape == object {
		return c.item(f, at, value)
	}
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = c.item(f, at.item(idOf(item)), item)
		}
	case map[string]any:
		if f.shape == dictionary {
			for name, item := range value {
				value[name] = c.item(f, at.item(name), item)
			}
		}
	}
	return value
}

func (c conversion) item(f *field, at place, value any) any {
	item, ok := value.(map[string]any)
	if !ok {
		return value
	}
	converted := cases.Doc{}
	converted.Copy(item, key)
	for _, child := range f.children {
		at := at.field(child.name)
		value, present := item[child.nameAt(c.from)]
		if child.stashed && !child.declaredAt(c.from) {
			value, present = c.saved[string(at)]
		}
		if c.fault.strikes(child, item, c.from) {
			value = c.fault.spoil(c, at, value)
			present = value != nil
		}
		switch {
		case !present, child.omitEmpty && isZero(value):
		case child.declaredAt(c.to):
			converted[child.nameAt(c.to)] = c.value(child, at, value)
		case child.stashed:
			c.stash[string(at)] = value
		}
	}
	return map[string]any(converted)
}

func idOf(item any) string {
	members, _ := item.(map[string]any)
	return cases.Doc(members).Text(key)
}

func isZero(value any) bool {
	return value == "" || value == false || value == int64(0) || value == 0.0
}
