package findings

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/objectset"
	"github.com/convaudit/convaudit/internal/schema"
)

// sighting is an observation of one object, or of none if that is negative.
type sighting struct {
	object   int
	severity v1alpha1.Severity
	reason   v1alpha1.Reason
	path     string
	alias    string
}

// pathOf reads a pattern without lists, whose steps are all of one kind.
func pathOf(pattern string, kind schema.StepKind) (path schema.Path) {
	for name := range strings.FieldsFuncSeq(pattern, func(r rune) bool { return r == '.' }) {
		path = path.Append(schema.Step{Kind: kind, Name: name})
	}
	return path
}

func (s sighting) addTo(set *Set) {
	from := Origin{Check: "roundtrip"}
	if s.object >= 0 {
		from.Object = &objectset.Member{Ordinal: uint32(s.object)}
	}
	set.Add(from, []Observation{{Severity: s.severity, Reason: s.reason, Path: pathOf(s.path, schema.StepPruned), Alias: pathOf(s.alias, schema.StepField)}})
}

func TestOneCauseIsOneFinding(t *testing.T) {
	const (
		bad, risky, fine = v1alpha1.SeverityError, v1alpha1.SeverityWarning, v1alpha1.SeverityInfo
		lost, changed    = v1alpha1.ReasonFieldLost, v1alpha1.ReasonValueChanged
	)
	for name, tc := range map[string]struct {
		seen []sighting
		want []string
	}{
		"objects count once": {
			[]sighting{{0, risky, lost, "spec.a", ""}, {0, bad, lost, "spec.a.b", ""}, {1, risky, lost, "spec.a.c", ""}},
			[]string{"error FieldLost spec.a 2"},
		},
		"a longer name is another field": {
			[]sighting{{0, bad, lost, "spec.a", ""}, {0, bad, lost, "spec.ab", ""}, {0, bad, changed, "spec.a.b", ""}},
			[]string{"error FieldLost spec.a 1", "error ValueChanged spec.a.b 1", "error FieldLost spec.ab 1"},
		},
		"a deliberate edit is not among the losses": {
			[]sighting{{0, bad, lost, "spec.a", ""}, {1, fine, lost, "spec.a", ""}},
			[]string{"error FieldLost spec.a 1", "info FieldLost spec.a 1"},
		},
		"a trap that objects have hit": {
			[]sighting{{0, risky, changed, "spec.a.b", ""}, {-1, fine, lost, "spec.a", ""}, {-1, fine, lost, "spec.c", ""}},
			[]string{"warning ValueChanged spec.a.b 1", "info FieldLost spec.c 0"},
		},
		"a renamed field": {
			[]sighting{{0, risky, lost, "spec.new", "spec.old"}, {1, bad, lost, "spec.old", ""}, {-1, fine, lost, "spec.old", ""}},
			[]string{"error FieldLost spec.new 2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 2))
			for range 10 {
				cs := &Set{}
				for _, i := range r.Perm(len(tc.seen)) {
					tc.seen[i].addTo(cs)
				}
				var got []string
				for _, c := range cs.Causes() {
					got = append(got, fmt.Sprint(c.Severity, " ", c.Reason, " ", c.Pattern, " ", c.Objects.Len()))
				}
				if diff := cmp.Diff(tc.want, got); diff != "" {
					t.Fatalf("(-want +got):\n%s", diff)
				}
			}
		})
	}
}

func TestCausesAreBoundedAndLoseNoObject(t *testing.T) {
	cs := &Set{}
	for i := range 2 * maxCauses {
		sighting{i, v1alpha1.SeverityError, v1alpha1.ReasonFieldLost, wordFor(i), ""}.addTo(cs)
	}
	var all objectset.Set
	merged := cs.Causes()
	for _, c := range merged {
		all.Merge(&c.Objects)
	}
	if len(merged) != maxCauses+1 || all.Len() != 2*maxCauses {
		t.Errorf("got %d causes with %d objects, want %d with %d", len(merged), all.Len(), maxCauses+1, 2*maxCauses)
	}
}

// wordFor spells a number in letters.
func wordFor(n int) string {
	return strings.Map(func(digit rune) rune { return 'a' + digit - '0' }, fmt.Sprint(n))
}

func TestRollUp(t *testing.T) {
	paths := func(patterns ...string) (paths []schema.Path) {
		for _, pattern := range patterns {
			paths = append(paths, pathOf(pattern, schema.StepField))
		}
		return paths
	}
	for name, tc := range map[string]struct{ harmed, sound, want []schema.Path }{
		"one leaf stays where it is":       {paths("spec.box.a"), nil, paths("spec.box.a")},
		"several give their parent":        {paths("spec.box.a", "spec.box.b"), nil, paths("spec.box", "spec.box")},
		"a sound sibling keeps them apart": {paths("spec.box.a", "spec.box.b"), paths("spec.box.keep"), paths("spec.box.a", "spec.box.b")},
		"items are their list":             {[]schema.Path{paths("spec.hosts")[0].Item(2)}, nil, paths("spec.hosts")},
	} {
		if diff := cmp.Diff(tc.want, RollUp(tc.harmed, tc.sound, nil)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
