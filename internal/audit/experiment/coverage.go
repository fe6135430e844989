package experiment

import (
	"sync"
	"sync/atomic"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/objectset"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/schema"
)

// tally records how far the experiments have got with each field.
type tally struct {
	// roundTrips is true once live objects have been written back.
	roundTrips atomic.Bool

	mu sync.Mutex
	// exercised and undecided are keyed by the patterns of schema nodes.
	exercised, undecided              map[string]bool
	undecidedObjects, inferredObjects objectset.Set
}

func (t *tally) mark(set *map[string]bool, node *schema.Node) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if *set == nil {
		*set = map[string]bool{}
	}
	(*set)[node.Pattern] = true
}

func (t *tally) noteTrial(trial Trial) {
	if trial.Outcome != Untested && trial.Action == Set && trial.Node.Described() {
		t.mark(&t.exercised, trial.Node)
	}
}

func (t *tally) noteUndecided(at *convert.Version, path schema.Path) {
	if node := at.Schema.Nearest(path); node.Parent != nil {
		t.mark(&t.undecided, node)
	}
}

// NoteUndecided records that an experiment has left a suspicion about an object open.
func (l *Lab) NoteUndecided(o *Object, at *convert.Version, path schema.Path) {
	l.tally.noteUndecided(at, path)
	l.NoteUnknownPast(o)
}

// NoteUnknownPast records that an object's records do not tell whether it has lost a value.
func (l *Lab) NoteUnknownPast(o *Object) { l.tally.count(&l.tally.undecidedObjects, o) }

func (t *tally) count(objects *objectset.Set, o *Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	objects.Add(o.Member)
}

// Coverage counts the fields of the served versions, a path that several declare
// once. One is exercised if a live or a made-up value has been through conversion
// there, and no experiment about it was left undecided.
func (l *Lab) Coverage() v1alpha1.Coverage {
	coverage := v1alpha1.Coverage{UndecidedObjects: l.tally.undecidedObjects.Len(), InferredObjects: l.tally.inferredObjects.Len()}
	if len(l.Converted()) == 0 {
		return coverage
	}
	exercised := map[string]bool{}
	for _, v := range l.Served {
		for _, node := range v.Nodes[1:] {
			if !node.Leaf() {
				continue
			}
			open := false
			for above := node; above != nil; above = above.Parent {
				open = open || l.tally.undecided[above.Pattern]
			}
			live := l.tally.roundTrips.Load() && l.Everyone(v).Users(node).Len() > 0
			exercised[node.Pattern] = !open && (exercised[node.Pattern] || live || l.tally.exercised[node.Pattern])
		}
	}
	for _, is := range exercised {
		if is {
			coverage.FieldsExercised++
		} else {
			coverage.FieldsNotExercised++
		}
	}
	return coverage
}
