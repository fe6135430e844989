package differential

import (
	"fmt"
	"math/rand/v2"
)

// generator draws APIs, objects and writes. It is not safe for concurrent use.
type generator struct {
	*rand.Rand
	versions []string
	fields   int
}

func newGenerator(seed uint64) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), versions: []string{"v1", "v2"}}
	if g.oneIn(4) {
		g.versions = append(g.versions, "v3")
	}
	return g
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) version() string { return pick(g, g.versions...) }

// api draws an API whose converter is faithful.
func (g *generator) api() *api {
	a := &api{versions: g.versions, storage: g.version(), spec: g.root("spec", pick(g, 0, 1, 1)), status: g.root("status", pick(g, 1, 2, 2))}
	for _, root := range a.roots() {
		if g.oneIn(3) {
			continue
		}
		stashed := root.add(g.field(text, 0))
		stashed.missingAt, stashed.stashed = g.version(), true
	}
	return a
}

func (g *generator) root(name string, depth int) *field {
	root := g.field(object, depth)
	root.name, root.renamed = name, nil
	return root
}

// field draws a field of a shape. The deeper it is, the less it has under it.
func (g *generator) field(shape shape, depth int) *field {
	g.fields++
	f := &field{shape: shape, name: fmt.Sprintf("f%d", g.fields), renamed: map[string]string{}}
	for _, version := range g.versions[1:] {
		if g.oneIn(3) {
			f.renamed[version] = f.name + version
		}
	}
	if shape >= object {
		for range pick(g, 1, 2, 2, 3, 4) {
			f.add(g.child(depth + 1))
		}
	}
	return f
}

func (g *generator) child(depth int) *field {
	limit := shapes
	if depth >= 3 {
		limit = object
	}
	f := g.field(shape(g.IntN(int(limit))), depth)
	if f.shape >= freeForm {
		return f
	}
	switch g.IntN(5) {
	case 0:
		f.defaults = g.atAllVersions(g.scalar(f.shape, style{}))
	case 1:
		// An enum would have to list null among its values.
		f.nullable = f.shape != enum
	case 2:
		f.omitEmpty = true
	}
	return f
}

func (g *generator) atAllVersions(value any) map[string]any {
	values := map[string]any{}
	for _, version := range g.versions {
		values[version] = value
	}
	return values
}

// style says how an object is filled in.
type style struct {
	version string
	// full sets every field but omit. Otherwise fields are missing at random.
	full bool
	omit *field
	// untidy adds what the server prunes: undeclared fields, and nulls that the schema does not allow.
	untidy bool
	// floatSafe keeps to integers that a float64 holds, since kubectl's patches round the others.
	floatSafe bool
}

func (g *generator) scalar(shape shape, s style) any {
	switch shape {
	case integer:
		if !s.floatSafe && g.oneIn(4) {
			return int64(1<<53 + 1)
		}
		return pick[int64](g, 0, 7, -40)
	case number:
		return pick[any](g, int64(0), 0.25, -1.5e-7, int64(3))
	case boolean:
		return g.oneIn(2)
	case enum:
		return pick(g, enumValues...)
	default:
		return pick(g, "", "alpha", "5m", "1000m", `{"a": 1}`, "ünï/cöde")
	}
}

// maxItems is the greatest length of a list or a dictionary.
const maxItems = 3

func itemID(index int) string { return fmt.Sprintf("item-%d", index) }

func (g *generator) value(f *field, s style) any {
	switch {
	case f.values != nil:
		return pick(g, f.values...)
	case f.shape == freeForm:
		content := map[string]any{pick(g, "any", "other"): g.scalar(text, s)}
		if s.full || g.oneIn(3) {
			content["nested"] = map[string]any{"null": nil, "empty": map[string]any{}}
		}
		return content
	case f.shape == object:
		return g.item(f, s, 0)
	case f.isList():
		items := []any{}
		for _, i := range g.itemIndexes(s) {
			items = append(items, g.item(f, s, i))
		}
		return items
	case f.shape == dictionary:
		items := map[string]any{}
		for _, i := range g.itemIndexes(s) {
			items["example.com/"+itemID(i)] = g.item(f, s, i)
		}
		return items
	}
	return g.scalar(f.shape, s)
}

func (g *generator) itemIndexes(s style) []int {
	if s.full {
		return []int{0, 1}
	}
	return g.Perm(maxItems)[:pick(g, 0, 1, 1, 2, 2)]
}

func (g *generator) item(f *field, s style, index int) map[string]any {
	item := map[string]any{key: itemID(index)}
	for _, child := range f.children {
		name := child.nameAt(s.version)
		switch {
		case !child.declaredAt(s.version), child == s.omit:
		case !s.full && (g.oneIn(4) || child.rare && !g.oneIn(4)):
		case !s.full && (s.untidy || child.nullable) && g.oneIn(6):
			item[name] = nil
		default:
			item[name] = g.value(child, s)
		}
	}
	if s.untidy && g.oneIn(3) {
		item["undeclared"] = "pruned"
	}
	return item
}
