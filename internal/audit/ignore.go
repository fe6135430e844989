package audit

import (
	"slices"
	"strings"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/findings"
	"github.com/convaudit/convaudit/internal/schema"
)

// acceptedBy returns the positions of the rules that accept a finding.
func acceptedBy(rules []v1alpha1.IgnoreRule, f v1alpha1.Finding) []int {
	var outright, byManager []int
	unaccepted := slices.Clone(f.Writers)
	for i, rule := range rules {
		switch {
		case rule.Kind != "" && !strings.EqualFold(rule.Kind, f.Kind),
			rule.Reason != "" && rule.Reason != f.Reason,
			rule.Path != "" && !schema.Covers(rule.Path, f.Path):
		case rule.Manager == "":
			outright = append(outright, i)
		case slices.Contains(f.Writers, rule.Manager):
			byManager = append(byManager, i)
			unaccepted = slices.DeleteFunc(unaccepted, func(name string) bool { return name == rule.Manager })
		}
	}
	// Accepting what one writer does must not hide what another does.
	if len(unaccepted) > 0 {
		return outright
	}
	return append(outright, byManager...)
}

// acceptedUnderAnyName is acceptedBy for a finding whose path may hide the keys of
// free-form content. Rules that name keys accept it if they cover all of them.
func acceptedUnderAnyName(rules []v1alpha1.IgnoreRule, f v1alpha1.Finding, keyed []string) []int {
	accepting := acceptedBy(rules, f)
	if len(accepting) > 0 || !strings.HasSuffix(f.Path, "*") || len(keyed) == findings.MaxKeyed {
		return accepting
	}
	for _, f.Path = range keyed {
		more := acceptedBy(rules, f)
		if len(more) == 0 {
			return nil
		}
		accepting = append(accepting, more...)
	}
	return accepting
}

// Ignores reports whether the rules accept a finding.
func Ignores(rules []v1alpha1.IgnoreRule, f v1alpha1.Finding) bool {
	return len(acceptedBy(rules, f)) > 0
}
