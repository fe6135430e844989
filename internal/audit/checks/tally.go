package checks

import (
	"slices"
	"sync"

	"github.com/convaudit/convaudit/internal/audit/compare"
)

// tally collects the outcomes of probes by schema node. It is safe for
// concurrent use.
type tally struct {
	mu       sync.Mutex
	outcomes map[*compare.Schema]outcome
}

// record keeps the worst outcome of each node.
func (t *tally) record(node *compare.Schema, got outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.outcomes == nil {
		t.outcomes = map[*compare.Schema]outcome{}
	}
	t.outcomes[node] = max(t.outcomes[node], got)
}

// highest returns the highest nodes at and below which the probes had an
// outcome. A parent stands for its children only if several of them had it
// and none had another.
func (t *tally) highest(root *compare.Schema, wanted outcome) []*compare.Schema {
	var visit func(node *compare.Schema) (found []*compare.Schema, other bool)
	visit = func(node *compare.Schema) (found []*compare.Schema, other bool) {
		own, probed := t.outcomes[node]
		for _, child := range node.Children() {
			below, otherBelow := visit(child)
			found, other = append(found, below...), other || otherBelow
		}
		if node.Leaf() {
			other = !probed || own != wanted && own != untested
		}
		// The items of a list or map are the list or map.
		collection := node.Fields == nil && len(found) == 1 && found[0].Parent == node
		if node != root && (own == wanted || !other && (len(found) > 1 || collection)) {
			return []*compare.Schema{node}, other
		}
		return found, other
	}
	found, _ := visit(root)
	return found
}

// looseTally is a tally for fields that have no schema, by path.
type looseTally struct {
	mu     sync.Mutex
	probes []looseProbe
}

type looseProbe struct {
	path compare.Path
	got  outcome
}

func (t *looseTally) record(path compare.Path, got outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.probes = append(t.probes, looseProbe{path, got})
}

// highest is tally.highest. Its result may name a path more than once.
func (t *looseTally) highest(wanted outcome) []compare.Path {
	var found []compare.Path
	for _, probe := range t.probes {
		if probe.got != wanted {
			continue
		}
		highest := probe.path
		for above := highest.Parent(); len(above) > 1; above = above.Parent() {
			below := slices.DeleteFunc(slices.Clone(t.probes), func(p looseProbe) bool { return !p.path.HasPrefix(above) })
			if slices.ContainsFunc(below, func(p looseProbe) bool { return p.got != wanted && p.got != untested }) {
				break
			}
			if slices.ContainsFunc(below, func(p looseProbe) bool { return !p.path.HasPrefix(highest) }) {
				highest = above
			}
		}
		found = append(found, highest)
	}
	return found
}
