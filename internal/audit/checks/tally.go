package checks

import (
	"slices"
	"sync"

	"github.com/convaudit/convaudit/internal/schema"
)

// tally collects the outcomes of probes by schema node. It is safe for
// concurrent use.
type tally struct {
	mu       sync.Mutex
	outcomes map[*schema.Node]outcome
}

// record keeps the worst outcome of each node.
func (t *tally) record(node *schema.Node, got outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.outcomes == nil {
		t.outcomes = map[*schema.Node]outcome{}
	}
	t.outcomes[node] = max(t.outcomes[node], got)
}

// highest returns the highest nodes at and below which the probes had an
// outcome. A parent stands for its children only if several of them had it
// and none had another.
func (t *tally) highest(root *schema.Node, wanted outcome) []*schema.Node {
	var visit func(node *schema.Node) (found []*schema.Node, other bool)
	visit = func(node *schema.Node) (found []*schema.Node, other bool) {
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
			return []*schema.Node{node}, other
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
	path schema.Path
	got  outcome
}

func (t *looseTally) record(path schema.Path, got outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.probes = append(t.probes, looseProbe{path, got})
}

// highest is tally.highest. Its result may name a path more than once.
func (t *looseTally) highest(wanted outcome) []schema.Path {
	var found []schema.Path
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
