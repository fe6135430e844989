package experiment

import (
	"slices"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment/sample"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/schema"
)

// mostLoose bounds the edits in content that has no schema to bound them.
const mostLoose = 256

// PlanEdits returns the edits that a client might make of the wanted fields of a
// subject, in groups that can each be made at once.
func PlanEdits(s *Subject, wanted func(compare.Located) bool) [][]Edit {
	p := planner{Subject: s, index: map[groupKey]int{}, dealt: map[groupKey]int{}}
	seen := map[string]bool{}
	compare.Root(s.Content, s.Route[0].Schema).Walk(func(l compare.Located) bool {
		switch pattern := l.Path.Pattern(); {
		case len(l.Path) == 0:
		case !l.Schema.Described() && (!l.Schema.FreeForm() || len(s.Stash) == 0):
			return false
		case !seen[pattern] && len(seen) <= len(s.Route[0].Nodes)+mostLoose:
			if seen[pattern] = !compare.Blank(l.Value, l.Schema); wanted(l) {
				p.plan(l)
			}
		}
		return true
	})
	return p.groups
}

type planner struct {
	*Subject
	groups       [][]Edit
	index, dealt map[groupKey]int
}

// groupKey keeps apart the edits that need different requests, or that could hold each other.
type groupKey struct {
	status      bool
	kind        string
	depth, hand int
}

// deal puts an edit into the next of a number of groups of its kind.
func (p *planner) deal(kind string, hands int, l compare.Located, e Edit) {
	e.Path, e.Node = l.Path, l.Schema
	key := groupKey{status: l.Path.InStatus(), kind: kind}
	if !compare.Scalar(l.Value) {
		key.depth = len(l.Path)
	}
	hand := p.dealt[key] % hands
	p.dealt[key]++
	key.hand = hand
	if _, found := p.index[key]; !found {
		p.index[key], p.groups = len(p.groups), append(p.groups, nil)
	}
	p.groups[p.index[key]] = append(p.groups[p.index[key]], e)
}

func (p *planner) plan(l compare.Located) {
	at, stashed := p.Route[0], len(p.Stash) > 0
	// A converter may need a field only while its neighbour is there, and restore
	// a struct only while its ID is unchanged. So neighbours go in different groups.
	if l.Schema.Optional() && len(l.Path) > 1 {
		p.deal("remove", 3, l, Edit{Action: Remove})
	}
	if compare.Blank(l.Value, l.Schema) {
		return
	}
	if extended, alone := extend(at, l); extended != nil {
		p.deal("extend", 1, l, Edit{Action: Extend, Value: extended, Alone: alone})
	}
	if list, _ := l.Value.([]any); len(list) > 1 && stashed {
		p.deal("drop", 1, l, Edit{Action: Rearrange, Value: list[1:]})
		p.deal("move", 1, l, Edit{Action: Rearrange, Value: slices.Concat(list[1:], list[:1])})
	}
	// Without a stash, the other version's own edits say all about changed values.
	if !compare.Scalar(l.Value) || !stashed && len(p.Route) > 2 {
		return
	}
	hands := 1
	if stashed {
		hands = 6
	}
	if others := sample.Others(at, l.Value, l.Schema); len(others) > 0 {
		p.deal("change", hands, l, Edit{Action: Set, Value: others[0]})
	}
	zero := sample.Zero(l.Schema)
	isNumber := zero == int64(0)
	if isNumber && !compare.Zero(l.Value) && l.Schema.DefaultValue() != nil {
		p.deal("zero", 1, l, Edit{Action: SetZero, Value: zero})
	}
}

// extend returns a list or a map with a second entry, and with that alone. It
// returns nil for one that has several, which a round trip tries.
func extend(at *convert.Version, l compare.Located) (extended, alone any) {
	switch collection := l.Value.(type) {
	case []any:
		if len(collection) != 1 || !l.Schema.Item.Described() {
			return nil, nil
		}
		// Any of the item's values may be its key to the converter.
		holder, first := map[string]any{"item": collection[0]}, schema.Path{}.Field("item")
		for _, leaf := range (compare.Located{Path: first, Schema: l.Schema.Item, Value: collection[0]}).Leaves() {
			if others := sample.Others(at, leaf.Value, leaf.Schema); len(others) > 0 && compare.Scalar(leaf.Value) && leaf.Schema.Type != "boolean" {
				holder = leaf.Path.Set(holder, others[0])
			}
		}
		if item := holder["item"]; !compare.Identical(item, collection[0]) {
			return []any{collection[0], item}, []any{item}
		}
	case map[string]any:
		for key, value := range collection {
			if len(collection) == 1 && l.Schema.Values != nil && key != sample.Key {
				return map[string]any{key: value, sample.Key: value}, map[string]any{sample.Key: value}
			}
		}
	}
	return nil, nil
}
