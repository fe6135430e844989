package audit

import (
	"testing"

	"github.com/convaudit/convaudit/api/v1alpha1"
)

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

func TestRulesMayNameKeysThatAFindingHides(t *testing.T) {
	finding, keyed := v1alpha1.Finding{Path: "spec.config.*"}, []string{"spec.config.level", "spec.config.proxy.port"}
	level, proxy := v1alpha1.IgnoreRule{Path: "spec.config.level"}, v1alpha1.IgnoreRule{Path: "spec.config.proxy"}
	if got := acceptedUnderAnyName([]v1alpha1.IgnoreRule{level}, finding, keyed); got != nil {
		t.Errorf("a rule for one key of two accepts the finding")
	}
	if got := acceptedUnderAnyName([]v1alpha1.IgnoreRule{level, proxy}, finding, keyed); len(got) != 2 {
		t.Errorf("got the rules %v, want both", got)
	}
}
