package checks

import (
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
