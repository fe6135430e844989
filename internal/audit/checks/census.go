package checks

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/bits-and-blooms/bitset"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/objectset"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/schema"
)

// census records which objects use which field, and keeps one specimen for each
// field to experiment on. Its size follows the schemas, not the objects.
type census struct {
	mu       sync.Mutex
	all      objectset.Set
	versions map[*convert.Version]*versionCensus
}

type versionCensus struct {
	// users is indexed by schema node.
	users []objectset.Set
	// specimens is indexed by trait: first each node's use, then each node's
	// being a list with several items.
	specimens []*specimen
	writers   map[string]*objectset.Set
}

// specimen is an object that shows a trait. Of all that do, it is the one with
// the most traits, so that a few objects cover a schema.
type specimen struct {
	*Object
	traits uint
}

func (s *specimen) before(other *specimen) int {
	return cmp.Or(cmp.Compare(other.traits, s.traits), cmp.Compare(s.Ordinal, other.Ordinal))
}

func newCensus(versions []*convert.Version) *census {
	c := &census{versions: map[*convert.Version]*versionCensus{}}
	for _, v := range versions {
		c.versions[v] = &versionCensus{
			users:     make([]objectset.Set, len(v.Nodes)),
			specimens: make([]*specimen, 2*len(v.Nodes)),
			writers:   map[string]*objectset.Set{},
		}
	}
	return c
}

// Count adds an object to what the checks of the whole kind will know.
func (k *Kind) Count(o *Object) {
	const mostWriters = 100
	candidate := &specimen{Object: o}
	traits := make(map[*convert.Version]*bitset.BitSet, len(o.Views))
	mark := func(v *convert.Version, content map[string]any) {
		if content != nil && traits[v] == nil {
			traits[v] = bitset.New(uint(2 * len(v.Nodes))).Set(0)
			markTraits(traits[v], uint(len(v.Nodes)), content, v.Schema)
			candidate.traits += traits[v].Count()
		}
	}
	mark(k.Storage, o.Stored)
	for _, view := range o.Views {
		mark(view.Version, view.Content)
	}

	k.census.mu.Lock()
	defer k.census.mu.Unlock()
	k.census.all.Add(o.Member)
	for v, set := range traits {
		counts := k.census.versions[v]
		for trait := range set.EachSet() {
			if trait < uint(len(counts.users)) {
				counts.users[trait].Add(o.Member)
			}
			if held := counts.specimens[trait]; held == nil || candidate.before(held) < 0 {
				counts.specimens[trait] = candidate
			}
		}
		for _, name := range o.writersAt(v.Name) {
			if counts.writers[name] == nil && len(counts.writers) < mostWriters {
				counts.writers[name] = &objectset.Set{}
			}
			if written := counts.writers[name]; written != nil {
				written.Add(o.Member)
			}
		}
	}
}

// markTraits reports whether a value says anything, and marks the nodes that do.
func markTraits(traits *bitset.BitSet, nodes uint, value any, node *schema.Node) bool {
	if !node.Described() {
		return node != nil && !compare.Zero(value)
	}
	var used bool
	switch value := value.(type) {
	case map[string]any:
		used = node.Choice
		for name, member := range value {
			used = markTraits(traits, nodes, member, node.Child(name)) || used
		}
	case []any:
		used = len(value) > 0
		for _, item := range value {
			markTraits(traits, nodes, item, node.Item)
		}
		if len(value) > 1 {
			traits.Set(nodes + uint(node.ID))
		}
	default:
		used = !compare.Blank(value, node)
	}
	if used {
		traits.Set(uint(node.ID))
	}
	return used
}

// The methods below are for after the last call to Count.

// users returns the objects that have a value at a node of a version.
func (k *Kind) users(v *convert.Version, node *schema.Node) *objectset.Set {
	return &k.census.versions[v].users[node.ID]
}

// writersOf returns the managers that have written any of the objects at a version.
func (k *Kind) writersOf(objects *objectset.Set, v *convert.Version) []string {
	writers := k.census.versions[v].writers
	return slices.DeleteFunc(slices.Sorted(maps.Keys(writers)), func(name string) bool { return !writers[name].Intersects(objects) })
}

// specimenFor returns the specimen that uses a node, or nil.
func (k *Kind) specimenFor(v *convert.Version, node *schema.Node) *Object {
	if s := k.census.versions[v].specimens[node.ID]; s != nil {
		return s.Object
	}
	return nil
}

// chosenFor reports whether an object is the specimen of a node, or of the
// stored fields beside it, on which a converter's handling of it may depend.
func (k *Kind) chosenFor(o *Object, v *convert.Version, node *schema.Node) bool {
	chosen := func(v *convert.Version, node *schema.Node) bool {
		specimens := k.census.versions[v].specimens
		return slices.ContainsFunc([]*specimen{specimens[node.ID], specimens[len(v.Nodes)+node.ID]},
			func(s *specimen) bool { return s != nil && s.Object == o })
	}
	around := node.Parent
	if node.Item != nil {
		around = node.Item
	}
	return chosen(v, node) || slices.ContainsFunc(k.Storage.Schema.Nearest(around.Path).Children(), func(stored *schema.Node) bool {
		return v.Schema.At(stored.Path) == nil && chosen(k.Storage, stored)
	})
}

// Specimens returns a few objects that together use every field in use, the
// richest first.
func (k *Kind) Specimens() []*Object {
	distinct := map[*specimen]bool{}
	for _, counts := range k.census.versions {
		for _, s := range counts.specimens {
			if s != nil {
				distinct[s] = true
			}
		}
	}
	var objects []*Object
	for _, s := range slices.SortedFunc(maps.Keys(distinct), (*specimen).before) {
		objects = append(objects, s.Object)
	}
	return objects
}
