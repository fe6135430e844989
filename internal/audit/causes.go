package audit

import (
	"cmp"
	"slices"
	"sync"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/checks"
	"github.com/convaudit/convaudit/internal/audit/objectset"
	"github.com/convaudit/convaudit/internal/schema"
)

const (
	// maxCauses bounds memory when free-form keys make a new path of every
	// object. Past it, such keys are written as map keys.
	maxCauses  = 10000
	maxWriters = 10
	maxValues  = 3
)

// causeKey is what the observations of one cause have in common.
type causeKey struct {
	reason  v1alpha1.Reason
	pattern string
	// harmless keeps objects with a deliberate edit out of the count of those
	// that lost the same field.
	harmless bool
}

// cause is a finding in the making.
type cause struct {
	causeKey
	severity v1alpha1.Severity
	// gone is true if data is already lost, and not just at risk.
	gone                      bool
	checks, versions, writers []string
	// aliases are the field's patterns in other versions.
	aliases []string
	objects objectset.Set
	words   words
	values  []example
}

// words are an observation's message and remedy, with what decides between two.
type words struct {
	severity, check int
	ordinal         uint32
	message, remedy string
}

func (w words) before(other words) bool {
	return cmp.Or(other.severity-w.severity, w.check-other.check, cmp.Compare(w.ordinal, other.ordinal), cmp.Compare(w.message, other.message)) < 0
}

type example struct {
	ordinal uint32
	Values
}

// causes collects observations. It is safe for concurrent use, and its result
// does not depend on their order.
type causes struct {
	showValues bool

	mu    sync.Mutex
	byKey map[causeKey]*cause
}

func newCauses(showValues bool) *causes {
	return &causes{showValues: showValues, byKey: map[causeKey]*cause{}}
}

// add records what a check observed in an object, or in the kind if o is nil.
// It reports whether any of it is a new cause.
func (cs *causes) add(check *checks.Check, o *checks.Object, found []checks.Observation) (novel bool) {
	if len(found) == 0 {
		return false
	}
	rank := slices.Index(checks.All, check)
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, seen := range found {
		key := causeKey{seen.Reason, seen.Path.Pattern(), seen.Severity == v1alpha1.SeverityInfo}
		if cs.byKey[key] == nil && len(cs.byKey) >= maxCauses {
			if free := slices.IndexFunc(seen.Path, func(s schema.Step) bool { return s.Kind == schema.StepUndeclared || s.Kind == schema.StepPruned }); free >= 0 {
				key.pattern = seen.Path[:free].Key("").Pattern()
			}
		}
		said := words{severity: seen.Severity.Rank(), check: rank, message: seen.Message, remedy: seen.Remedy}
		if o != nil {
			said.ordinal = o.Ordinal
		}
		c := cs.byKey[key]
		if c == nil {
			c, novel = &cause{causeKey: key, words: said}, true
			cs.byKey[key] = c
		}
		c.note(seen.Severity, said, []string{check.Name}, seen.Versions, seen.Writers)
		c.gone = c.gone || seen.Loss != nil
		if seen.Alias != "" {
			c.aliases = union(c.aliases, []string{seen.Alias})
		}
		if seen.Objects != nil {
			c.objects.Merge(seen.Objects)
		}
		if o == nil {
			continue
		}
		c.objects.Add(o.Member)
		if cs.showValues && (seen.Before != nil || seen.After != nil) {
			c.show(example{o.Ordinal, Values{Object: o.ObjectReference, Path: seen.Path.String(), Before: seen.Before, After: seen.After}})
		}
	}
	return novel
}

func (c *cause) note(severity v1alpha1.Severity, said words, checks, versions, writers []string) {
	if severity.Rank() > c.severity.Rank() {
		c.severity = severity
	}
	if said.before(c.words) {
		c.words = said
	}
	c.checks, c.versions, c.writers = union(c.checks, checks), union(c.versions, versions), union(c.writers, writers)
	c.writers = c.writers[:min(len(c.writers), maxWriters)]
}

// show keeps the first example of each of the first few objects.
func (c *cause) show(e example) {
	at, found := slices.BinarySearchFunc(c.values, e, func(a, b example) int { return cmp.Compare(a.ordinal, b.ordinal) })
	if !found && at < maxValues {
		c.values = slices.Insert(c.values, at, e)
		c.values = c.values[:min(len(c.values), maxValues)]
	}
}

// union adds names to a sorted list.
func union(sorted, names []string) []string {
	for _, name := range names {
		if at, found := slices.BinarySearch(sorted, name); !found {
			sorted = slices.Insert(sorted, at, name)
		}
	}
	return sorted
}
