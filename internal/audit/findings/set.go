package findings

import (
	"cmp"
	"slices"
	"sync"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/objectset"
	"github.com/convaudit/convaudit/internal/audit/proof"
	"github.com/convaudit/convaudit/internal/schema"
)

const (
	// maxCauses bounds memory when pruned keys make a new path of every object.
	// Past it, such keys are written as map keys.
	maxCauses  = 10000
	maxWriters = 10
	maxValues  = 3
	// MaxKeyed is the length at which Cause.Keyed is cut off.
	MaxKeyed = 64
)

// Values shows one object's field before and after the damage.
type Values struct {
	Object v1alpha1.ObjectReference `json:"object"`
	// Path is the field's exact path, with list indexes and map keys.
	Path string `json:"path"`
	// Before and After are JSON values; nil means absent.
	Before any `json:"before"`
	After  any `json:"after"`
	// Ordinal is the object's place in the stream.
	Ordinal uint32 `json:"-"`
}

// causeKey is what the observations of one cause have in common.
type causeKey struct {
	Reason  v1alpha1.Reason
	Pattern string
	// Harmless keeps objects with a deliberate edit out of the count of those
	// that lost the same field.
	Harmless bool
}

// Cause is a finding in the making.
type Cause struct {
	causeKey
	Severity v1alpha1.Severity
	// Gone is true if data is already lost, and not just at risk.
	Gone                      bool
	Checks, Versions, Writers []string
	// Keyed are the patterns behind a Pattern that hides the keys of free-form
	// content. They are for matching ignore rules, and never for output.
	Keyed []string
	// AlsoAt are the other patterns of a cause that JoinSharedTypes has made.
	AlsoAt  []string
	Objects objectset.Set
	Values  []Values
	account
	// aliases are the field's patterns in other versions.
	aliases []string
	// member says which member of which type the path ends in, and is "" for a key.
	member string
	// beside is the pattern of the struct in which the path's last step is undeclared, or "".
	beside string
}

// account is an observation's words and proof, with what decides between two.
type account struct {
	Message, Remedy string
	Proof           *proof.Proof

	severity, rank int
	ordinal        uint32
}

func (a account) before(other account) bool {
	return cmp.Or(other.severity-a.severity, a.rank-other.rank, cmp.Compare(a.ordinal, other.ordinal), cmp.Compare(a.Message, other.Message)) < 0
}

// Set collects observations. It is safe for concurrent use, and its result does
// not depend on the order of the objects.
type Set struct {
	// Schemas are those of all known versions, which tell a key from a field's name.
	Schemas    []*schema.Node
	ShowValues bool

	mu     sync.Mutex
	byKey  map[causeKey]*Cause
	inEtcd bool
	// fragile are the objects whose next write, of any kind, destroys a value.
	fragile objectset.Set
}

// Origin says where observations come from.
type Origin struct {
	Check string
	// Rank is the check's place among all. A finding has the words of the first.
	Rank int
	// Object is nil for observations of the whole kind.
	Object *objectset.Member
}

// Add records observations, and reports whether any of them is a new cause.
func (s *Set) Add(from Origin, observed []Observation) (novel bool) {
	if len(observed) == 0 {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, seen := range observed {
		said := account{Message: seen.Message, Remedy: seen.Remedy, Proof: seen.Proof, severity: seen.Severity.Rank(), rank: from.Rank}
		if from.Object != nil {
			said.ordinal = from.Object.Ordinal
		}
		c, isNew := s.causeOf(seen, said)
		novel, s.inEtcd = novel || isNew, s.inEtcd || seen.InEtcd
		c.note(seen.Severity, said, []string{from.Check}, seen.Versions, seen.Writers)
		c.Gone = c.Gone || seen.Loss != nil && !seen.Loss.Pending
		c.Keyed = union(c.Keyed, []string{seen.Path.Pattern()}, MaxKeyed)
		if seen.Alias != nil {
			c.aliases = union(c.aliases, []string{seen.Alias.Public(s.Schemas...)}, MaxKeyed)
		}
		if seen.Objects != nil {
			c.Objects.Merge(seen.Objects)
		}
		if from.Object == nil {
			continue
		}
		c.Objects.Add(*from.Object)
		if seen.Loss != nil && seen.Loss.Pending {
			s.fragile.Add(*from.Object)
		}
		if s.ShowValues && (seen.Before != nil || seen.After != nil) {
			c.show(Values{from.Object.ObjectReference, seen.Path.String(), seen.Before, seen.After, said.ordinal})
		}
	}
	return novel
}

func (s *Set) causeOf(seen Observation, said account) (c *Cause, isNew bool) {
	key := causeKey{seen.Reason, seen.Path.Public(s.Schemas...), seen.Severity == v1alpha1.SeverityInfo}
	if s.byKey[key] == nil && len(s.byKey) >= maxCauses {
		if at := slices.IndexFunc(seen.Path, func(step schema.Step) bool { return step.Kind == schema.StepPruned }); at >= 0 {
			key.Pattern = seen.Path[:at].Key("").Public(s.Schemas...)
		}
	}
	if c := s.byKey[key]; c != nil {
		return c, false
	}
	if s.byKey == nil {
		s.byKey = map[causeKey]*Cause{}
	}
	s.byKey[key] = &Cause{causeKey: key, account: said, member: s.memberAt(seen.Path), beside: s.undeclaredIn(seen.Path)}
	return s.byKey[key], true
}

// HasAlarm reports whether a warning or an error has been observed for a reason at a path.
func (s *Set) HasAlarm(reason v1alpha1.Reason, path schema.Path) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byKey[causeKey{reason, path.Public(s.Schemas...), false}] != nil
}

// AnyInEtcd reports whether a rewrite would destroy a value that an observation is about.
func (s *Set) AnyInEtcd() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.inEtcd
}

func (c *Cause) note(severity v1alpha1.Severity, said account, checks, versions, writers []string) {
	if severity.Rank() > c.Severity.Rank() {
		c.Severity = severity
	}
	if said.before(c.account) {
		c.account = said
	}
	c.Checks, c.Versions, c.Writers = union(c.Checks, checks, 0), union(c.Versions, versions, 0), union(c.Writers, writers, maxWriters)
}

// show keeps the first example of each of the first few objects.
func (c *Cause) show(example Values) {
	at, found := slices.BinarySearchFunc(c.Values, example, func(a, b Values) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	if !found && at < maxValues {
		c.Values = slices.Insert(c.Values, at, example)
		c.Values = c.Values[:min(len(c.Values), maxValues)]
	}
}

// union adds names to a sorted list, and keeps the first most of them, or all if that is 0.
func union(sorted, names []string, most int) []string {
	for _, name := range names {
		if at, found := slices.BinarySearch(sorted, name); !found {
			sorted = slices.Insert(sorted, at, name)
		}
	}
	return sorted[:min(len(sorted), cmp.Or(most, len(sorted)))]
}
