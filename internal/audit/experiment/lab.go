// Package experiment asks a CRD's converter what would become of objects. It has
// two experiments, on which the rest is built: Influence ("what does this value
// influence?") and Try ("what becomes of this request?"). It chooses the objects
// to run them on, makes up the values, and rations what the webhook is sent.
package experiment

import (
	"slices"
	"sync"

	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/schema"
)

// Verdict is how an experiment ends.
type Verdict int

const (
	// Undecided means that no valid object could be made up, or none may be sent.
	// When the webhook gives no answer, an experiment fails with an error instead.
	Undecided Verdict = iota
	// Safe means that the value lives on, in some form.
	Safe
	// Harmed means that it does not.
	Harmed
)

// Lab runs the experiments of one audit of one CRD.
//
// Objects are examined side by side, but their experiments take turns in the
// order of the objects. So what is sent, and which object answers for others,
// does not depend on timing, and the lab's own state needs no lock.
type Lab struct {
	// Converter is for live objects and their conversions.
	*convert.Converter
	// Served are the served versions.
	Served []*convert.Version
	// Recorded is for what users once wrote, such as an applied manifest.
	Recorded *convert.Converter

	madeUp *convert.Converter
	ration
	turns    turns
	answers  sync.Map
	census   *census
	tally    tally
	fills    map[string][]Trial
	subjects map[subjectKey]*Subject
}

// New starts an audit. Without probes, the webhook is sent only live objects.
func New(converter *convert.Converter, probes bool) *Lab {
	l := &Lab{Converter: converter, ration: newRation(probes || !converter.HasWebhook()), census: newCensus(), fills: map[string][]Trial{}}
	l.subjects = map[subjectKey]*Subject{}
	l.Recorded, l.madeUp = converter.Guarded(l.admitRecorded), converter.ForMadeUp(l.admitMadeUp)
	l.turns.changed.L, l.turns.done = &l.turns.mu, map[uint32]bool{}
	for _, v := range converter.Versions {
		if v.Served {
			l.Served = append(l.Served, v)
		}
	}
	return l
}

// Converted returns the served versions other than the storage version.
func (l *Lab) Converted() []*convert.Version {
	return slices.DeleteFunc(slices.Clone(l.Served), func(v *convert.Version) bool { return v == l.Storage })
}

// StorageDeclares reports whether the storage version has a node's path, with the same type.
func (l *Lab) StorageDeclares(node *schema.Node) bool {
	return schema.SameShape(node, l.Storage.Schema.At(node.Path))
}

// Finish says that the checks are done with the object at a place in the stream.
// It must be called for every place.
func (l *Lab) Finish(ordinal uint32) { l.turns.finish(ordinal) }

// turns lets an object wait until all before it are finished.
type turns struct {
	mu      sync.Mutex
	changed sync.Cond
	// next is the first object that is not finished, and done has those after it that are.
	next uint32
	done map[uint32]bool
}

func (t *turns) finish(ordinal uint32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.done[ordinal] = true; t.done[t.next]; t.next++ {
		delete(t.done, t.next)
	}
	t.changed.Broadcast()
}

func (t *turns) await(ordinal uint32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.next < ordinal {
		t.changed.Wait()
	}
}
