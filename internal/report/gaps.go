package report

import (
	"slices"
	"strings"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
)

// gap is what one cause kept from being checked.
type gap struct {
	// Checks names the checks in a phrase, such as "checks edit, roundtrip".
	Checks  string
	Kinds   []string
	Because string
}

// groupGaps merges the kinds that missed the same checks for the same cause.
func groupGaps(targets []audit.Target) []gap {
	type key struct{ checks, because string }
	var gaps []gap
	index := map[key]int{}
	for _, t := range targets {
		for _, g := range gapsOf(t.TargetResult) {
			// A cause such as a missing permission names each kind's own CRD or group.
			general := strings.NewReplacer(t.Resource+"."+t.Group, "<CRD>", "'*."+t.Group+"'", "'*.<GROUP>'")
			k := key{g.Checks, general.Replace(g.Because)}
			if i, ok := index[k]; ok {
				gaps[i].Kinds = append(gaps[i].Kinds, g.Kinds...)
				if gaps[i].Because != g.Because {
					gaps[i].Because = k.because
				}
				continue
			}
			index[k] = len(gaps)
			gaps = append(gaps, g)
		}
	}
	return gaps
}

// gapsOf merges one kind's skips by cause.
func gapsOf(t v1alpha1.TargetResult) []gap {
	var causes []string
	checks := map[string][]string{}
	for _, skip := range t.Skipped {
		if checks[skip.Because] == nil {
			causes = append(causes, skip.Because)
		}
		checks[skip.Because] = append(checks[skip.Because], skip.Check)
	}
	var gaps []gap
	for _, because := range causes {
		gaps = append(gaps, gap{describeChecks(checks[because]), []string{kindName(t.Kind, t.Group)}, Printable(because)})
	}
	return gaps
}

func describeChecks(checks []string) string {
	switch {
	case slices.Contains(checks, v1alpha1.AllChecks):
		return "all checks"
	case len(checks) == 1:
		return "check " + Printable(checks[0])
	}
	return "checks " + Printable(strings.Join(checks, ", "))
}
