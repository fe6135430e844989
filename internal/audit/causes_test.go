package audit

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/checks"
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

func (s sighting) addTo(cs *causes) {
	seen := checks.Observation{Severity: s.severity, Reason: s.reason, Alias: s.alias}
	for name := range strings.SplitSeq(s.path, ".") {
		seen.Path = seen.Path.Append(schema.Step{Kind: schema.StepUndeclared, Name: name})
	}
	var o *checks.Object
	if s.object >= 0 {
		o = &checks.Object{Member: objectset.Member{Ordinal: uint32(s.object)}}
	}
	cs.add(checks.RoundTrip, o, []checks.Observation{seen})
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
				cs := newCauses(false)
				for _, i := range r.Perm(len(tc.seen)) {
					tc.seen[i].addTo(cs)
				}
				var got []string
				for _, c := range cs.merged() {
					got = append(got, fmt.Sprint(c.severity, " ", c.reason, " ", c.pattern, " ", c.objects.Len()))
				}
				if diff := cmp.Diff(tc.want, got); diff != "" {
					t.Fatalf("(-want +got):\n%s", diff)
				}
			}
		})
	}
}

func TestCausesAreBoundedAndLoseNoObject(t *testing.T) {
	cs := newCauses(false)
	for i := range 2 * maxCauses {
		sighting{i, v1alpha1.SeverityError, v1alpha1.ReasonFieldLost, fmt.Sprint("key", i), ""}.addTo(cs)
	}
	var all objectset.Set
	merged := cs.merged()
	for _, c := range merged {
		all.Merge(&c.objects)
	}
	if len(merged) != maxCauses+1 || all.Len() != 2*maxCauses {
		t.Errorf("got %d causes with %d objects, want %d with %d", len(merged), all.Len(), maxCauses+1, 2*maxCauses)
	}
}

func TestIgnores(t *testing.T) {
	finding := v1alpha1.Finding{Kind: "Widget", Reason: v1alpha1.ReasonFieldLost, Path: "spec.ports[*].name", Writers: []string{"a", "b"}}
	for name, tc := range map[string]struct {
		rules []v1alpha1.IgnoreRule
		want  bool
	}{
		"a path above":         {[]v1alpha1.IgnoreRule{{Kind: "Widget", Path: "spec.ports"}}, true},
		"a similar path":       {[]v1alpha1.IgnoreRule{{Path: "spec.port"}}, false},
		"another reason":       {[]v1alpha1.IgnoreRule{{Path: "spec", Reason: v1alpha1.ReasonValueMoved}}, false},
		"one writer of two":    {[]v1alpha1.IgnoreRule{{Manager: "a"}}, false},
		"a rule for each":      {[]v1alpha1.IgnoreRule{{Manager: "a"}, {Manager: "b"}}, true},
		"the other of another": {[]v1alpha1.IgnoreRule{{Manager: "a"}, {Manager: "b", Kind: "Gadget"}}, false},
	} {
		if got := Ignores(tc.rules, finding); got != tc.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
