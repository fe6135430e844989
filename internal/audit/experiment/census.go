package experiment

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/bits-and-blooms/bitset"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/objectset"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/schema"
)

// census records which objects use which field, and keeps one specimen for each
// field to experiment on. Its size follows the schemas, not the objects.
type census struct {
	mu          sync.Mutex
	populations map[Setup]*Population
}

// Setup selects objects by their managers, and the version to look at them at.
type Setup struct {
	At *convert.Version
	// Beside, if set, selects the objects that have an applier at At and any
	// manager at Beside. The applier itself is one at At.
	Beside *convert.Version
}

// Population is the objects of one Setup.
type Population struct {
	Setup
	// users is indexed by schema node.
	users []objectset.Set
	// specimens is indexed by trait: first each node's use, then each node's
	// being a list with several items.
	specimens []*specimen
	// switched has a specimen for each choice that objects make of an enum or a boolean.
	switched map[choice]*specimen
	writers  map[writer]*objectset.Set
	texts    map[*schema.Node][]string
}

// writer is a manager, with the parts of objects that it is seen to write.
type writer struct {
	name         string
	main, status bool
}

type choice struct {
	node  *schema.Node
	value any
}

// traits are what one object shows at one version.
type traits struct {
	*bitset.BitSet
	nodes   uint
	choices []choice
}

// specimen is an object that shows a trait. Of all that do, it is the one with
// the most traits, so that a few objects cover a schema, and then the first.
type specimen struct {
	*Object
	traits uint
}

func (s *specimen) before(other *specimen) int {
	return cmp.Or(cmp.Compare(other.traits, s.traits), cmp.Compare(s.Ordinal, other.Ordinal))
}

func newCensus() *census { return &census{populations: map[Setup]*Population{}} }

func (c *census) of(setup Setup) *Population {
	if c.populations[setup] == nil {
		c.populations[setup] = &Population{
			Setup: setup, users: make([]objectset.Set, len(setup.At.Nodes)),
			specimens: make([]*specimen, 2*len(setup.At.Nodes)), switched: map[choice]*specimen{}, writers: map[writer]*objectset.Set{}, texts: map[*schema.Node][]string{},
		}
	}
	return c.populations[setup]
}

// Count adds an object to what the checks of the whole kind will know.
func (l *Lab) Count(o *Object) {
	candidate := &specimen{Object: o}
	shown := make(map[Setup]*traits, len(o.Views))
	mark := func(v *convert.Version, content map[string]any) {
		if setup := (Setup{At: v}); content != nil && shown[setup] == nil {
			shown[setup] = &traits{BitSet: bitset.New(uint(2 * len(v.Nodes))).Set(0), nodes: uint(len(v.Nodes))}
			shown[setup].mark(content, v.Schema)
			candidate.traits += shown[setup].Count()
		}
	}
	mark(l.Storage, o.Current)
	for _, view := range o.Views {
		mark(view.Version, view.Content)
	}
	for _, applier := range o.Managers {
		view := o.View(applier.Version)
		if !applier.Applies || applier.Subresource != "" || view == nil || len(l.Versions) == 1 {
			continue
		}
		shown[Setup{view.Version, view.Version}] = &traits{BitSet: bitset.New(1).Set(0)}
		for _, other := range o.Managers {
			if beside := l.Version(other.Version); beside != nil && beside != view.Version {
				shown[Setup{view.Version, beside}] = shown[Setup{At: view.Version}]
			}
		}
	}

	l.census.mu.Lock()
	defer l.census.mu.Unlock()
	for setup, set := range shown {
		l.census.of(setup).add(candidate, set)
	}
	if o.Ordinal < textWitnesses {
		for _, view := range l.OtherViews(o) {
			l.Everyone(view.Version).noteTexts(view.Content)
		}
	}
}

func (p *Population) add(candidate *specimen, shown *traits) {
	const mostWriters = 1000
	for _, c := range shown.choices {
		if held := p.switched[c]; held == nil || candidate.before(held) < 0 {
			p.switched[c] = candidate
		}
	}
	for trait := range shown.EachSet() {
		if trait < uint(len(p.users)) {
			p.users[trait].Add(candidate.Member)
		}
		if held := p.specimens[trait]; held == nil || candidate.before(held) < 0 {
			p.specimens[trait] = candidate
		}
	}
	for _, m := range candidate.Managers {
		if m.Version != p.At.Name && (p.Beside == nil || m.Version != p.Beside.Name) {
			continue
		}
		w := writer{m.Name, m.Writes(nil), m.Writes(schema.Status)}
		if p.writers[w] == nil && len(p.writers) < mostWriters {
			p.writers[w] = &objectset.Set{}
		}
		if written := p.writers[w]; written != nil {
			written.Add(candidate.Member)
		}
	}
}

// mark reports whether a value says anything, and marks the nodes that do.
func (t *traits) mark(value any, node *schema.Node) bool {
	if !node.Described() {
		return node != nil && !compare.Zero(value)
	}
	var used bool
	switch value := value.(type) {
	case map[string]any:
		used = node.Choice
		for name, member := range value {
			used = t.mark(member, node.Child(name)) || used
		}
	case []any:
		used = len(value) > 0
		for _, item := range value {
			t.mark(item, node.Item)
		}
		if len(value) > 1 {
			t.Set(t.nodes + uint(node.ID))
		}
	default:
		used = !compare.Blank(value, node)
		if c := (choice{node, value}); isChoice(value, node) && !slices.Contains(t.choices, c) {
			t.choices = append(t.choices, c)
		}
	}
	if used {
		t.Set(uint(node.ID))
	}
	return used
}

// isChoice reports whether a scalar is one of the few that its node allows.
func isChoice(value any, node *schema.Node) bool {
	_, isBool := value.(bool)
	return isBool || slices.ContainsFunc(node.Constraints().Enum, func(member structural.JSON) bool { return compare.Identical(member.Object, value) })
}

// The methods below are for after the last call to Count.

// Everyone returns all objects, at a version.
func (l *Lab) Everyone(at *convert.Version) *Population { return l.census.of(Setup{At: at}) }

// Applied returns the objects that somebody applies server-side, by their setups.
func (l *Lab) Applied() []*Population {
	var applied []*Population
	for _, at := range l.Served {
		for _, beside := range l.Versions {
			if p := l.census.populations[Setup{at, beside}]; p != nil {
				applied = append(applied, p)
			}
		}
	}
	return applied
}

// Users returns the objects that have a value at a node. All have one at the root.
func (p *Population) Users(node *schema.Node) *objectset.Set { return &p.users[node.ID] }

// Writers returns the managers that have written any of the objects at the setup's
// versions. Given a path, it leaves out those that are not seen to write that part.
func (p *Population) Writers(objects *objectset.Set, path schema.Path) []string {
	var names []string
	for w, written := range p.writers {
		if (len(path) == 0 || path.InStatus() && w.status || !path.InStatus() && w.main) && written.Intersects(objects) {
			names = append(names, w.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// All returns the population's objects.
func (p *Population) All() *objectset.Set { return p.Users(p.At.Schema) }

// Specimen returns the object that was chosen for a node, or nil.
func (p *Population) Specimen(node *schema.Node) *Object {
	if s := p.specimens[node.ID]; s != nil {
		return s.Object
	}
	return nil
}

// chose reports whether an object is the specimen of either trait of a node.
func (p *Population) chose(o *Object, node *schema.Node) bool {
	severalItems := p.specimens[len(p.users)+node.ID]
	return p.Specimen(node) == o || severalItems != nil && severalItems.Object == o
}

// ChosenFor reports whether an object is the specimen of a node, or of what a
// converter's handling of it may depend on: a switch beside or above it, or a
// stored field beside it.
func (l *Lab) ChosenFor(o *Object, v *convert.Version, node *schema.Node) bool {
	for c, s := range l.Everyone(v).switched {
		if s.Object == o && schema.Covers(c.node.Parent.Pattern, node.Pattern) {
			return true
		}
	}
	around := cmp.Or(node.Item, node.Parent)
	return l.Everyone(v).chose(o, node) || slices.ContainsFunc(l.Storage.Schema.Nearest(around.Path).Children(), func(stored *schema.Node) bool {
		return v.Schema.At(stored.Path) == nil && l.Everyone(l.Storage).chose(o, stored)
	})
}

// Specimens returns a few objects that together use every field that some
// populations use, or that any does. The richest comes first.
func (l *Lab) Specimens(of ...*Population) []*Object {
	if len(of) == 0 {
		for _, v := range l.Versions {
			of = append(of, l.Everyone(v))
		}
	}
	distinct := map[*specimen]bool{}
	for _, p := range of {
		for _, s := range p.specimens {
			distinct[s] = true
		}
		for _, s := range p.switched {
			distinct[s] = true
		}
	}
	delete(distinct, nil)
	var objects []*Object
	for _, s := range slices.SortedFunc(maps.Keys(distinct), (*specimen).before) {
		objects = append(objects, s.Object)
	}
	return objects
}
