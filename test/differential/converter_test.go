package differential

import (
	"strings"

	"github.com/convaudit/convaudit/test/cases"
)

// api is a random CRD with its converter.
type api struct {
	spec           *field
	storage, other string
	// stashed is a field of spec that only one version declares.
	stashed *field
	// victim is the field with the planted fault, if there is one.
	victim *field
}

// faults are the ways to spoil the victim, which starts out as a sound string.
var faults = map[string]func(a *api){
	"dropped on the way to storage": func(a *api) {
		a.victim.spoil = func(value any, to string) (any, bool) { return value, to != a.storage }
	},
	"dropped on the way from storage": func(a *api) {
		a.victim.spoil = func(value any, to string) (any, bool) { return value, to == a.storage }
	},
	"altered": func(a *api) {
		a.victim.spoil = func(value any, to string) (any, bool) {
			if s, ok := value.(string); ok && to == a.other {
				return strings.ToUpper(s), true
			}
			return value, true
		}
	},
	"undeclared and not stashed": func(a *api) { delete(a.victim.names, a.other) },
	"defaulted by one version":   func(a *api) { a.victim.defaults = map[string]any{a.other: "injected"} },
}

func (g *generator) api(fault string) *api {
	stored := g.IntN(2)
	a := &api{spec: g.field(object, 0), storage: versions[stored], other: versions[1-stored], stashed: g.field(text, 1)}
	delete(a.stashed.names, versions[g.IntN(2)])
	a.spec.children = append(a.spec.children, a.stashed)
	if plant := faults[fault]; plant != nil {
		parents := a.spec.containers()
		parent := parents[g.IntN(len(parents))]
		a.victim = g.field(text, 0)
		a.victim.spoil = func(value any, _ string) (any, bool) { return value, true }
		parent.children = append(parent.children, a.victim)
		plant(a)
	}
	return a
}

func (a *api) release() cases.Release {
	release := cases.Release{Storage: a.storage, Convert: a.convert}
	for _, version := range versions {
		release.Versions = append(release.Versions, cases.Version{Name: version, Spec: a.spec.properties(version)})
	}
	return release
}

func (a *api) convert(obj map[string]any, from, to string) error {
	doc := cases.Doc(obj)
	spec, _ := obj["spec"].(map[string]any)
	converted := a.spec.convertItem(spec, from, to)
	saved := doc.TakeAnnotation(cases.StashKey)
	if name, ok := a.stashed.names[to]; ok && saved != "" {
		converted[name] = cases.Parse(saved)
	}
	if value, ok := spec[a.stashed.names[from]]; ok {
		doc.Annotate(cases.StashKey, cases.Encode(value))
	}
	obj["spec"] = converted
	return nil
}

func (f *field) convert(value any, from, to string) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = f.convertItem(item, from, to)
		}
	case map[string]any:
		if f.shape == object {
			return f.convertItem(value, from, to)
		}
		if f.shape == dictionary {
			for name, item := range value {
				value[name] = f.convertItem(item, from, to)
			}
		}
	}
	return value
}

func (f *field) convertItem(value any, from, to string) map[string]any {
	item, _ := value.(map[string]any)
	converted := cases.Doc{}
	converted.Copy(item, key)
	for _, child := range f.children {
		name, declared := child.names[to]
		value, kept := item[child.names[from]]
		if kept && child.spoil != nil {
			value, kept = child.spoil(value, to)
		}
		if declared && kept {
			converted[name] = child.convert(value, from, to)
		}
	}
	return converted
}

// containers returns the fields at and under f that have children.
func (f *field) containers() []*field {
	if f.shape < object {
		return nil
	}
	all := []*field{f}
	for _, child := range f.children {
		all = append(all, child.containers()...)
	}
	return all
}

// pathTo returns the path from f down to target at a version, or "".
func (f *field) pathTo(target *field, version string) string {
	inside := map[shape]string{object: ".", atomicList: "[*].", keyedList: "[*].", dictionary: ".*."}[f.shape]
	for _, child := range f.children {
		if below := child.pathTo(target, version); child == target || below != "" {
			return inside + child.names[version] + below
		}
	}
	return ""
}
