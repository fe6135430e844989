package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
)

// hostile tries to be markup or a control code in every format.
const hostile = "x\x1b[2J\u009b\u202e\r\n# h\n```\n</pre></script><script>document.title='ran'</script><img src=x>]]>& **b** [l](u) `c` | www.example.com @team '$(echo ran)'"

func render(t testing.TB, format string, r *audit.Report) string {
	t.Helper()
	var b strings.Builder
	if err := Write(&b, format, r, Options{FailOn: v1alpha1.SeverityWarning}); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func target(kind string, skipped ...v1alpha1.Skip) audit.Target {
	return audit.Target{TargetResult: v1alpha1.TargetResult{
		Group: "example.com", Kind: kind, Resource: strings.ToLower(kind) + "s",
		Versions: []string{"v1", "v2"}, StorageVersion: "v2", Objects: 12, Skipped: skipped,
	}}
}

// sample returns a complete report on Gadget, Quiet and Widget whose n findings
// are in turn an error of Widget, a warning of Widget and an info of Gadget.
func sample(n int) *audit.Report {
	r := &audit.Report{Complete: true, Targets: []audit.Target{target("Gadget"), target("Quiet"), target("Widget")}}
	r.Summary.Objects = 36
	for i, fate := range []audit.Fate{audit.FateLost, audit.FateAtRisk, audit.FateStashed, audit.FateReexpressed, audit.FateKept} {
		r.Targets[2].Fields = append(r.Targets[2].Fields, audit.FieldRow{
			Path: fmt.Sprintf("spec.field%d", i), Objects: 5, Fates: map[string]audit.Fate{"v1": fate, "v2": audit.FateKept},
		})
	}
	for i := range n {
		f := v1alpha1.Finding{
			Group: "example.com", Kind: "Widget", Reason: v1alpha1.ReasonFieldLost, Path: fmt.Sprintf("spec.field%d", i),
			Checks: []string{"roundtrip"}, Versions: []string{"v1", "v2"}, Writers: []string{"old-controller"},
			Message: "A write at v1 destroys this field.", Remedy: "Make the converter carry the field both ways.",
			ObjectCount: 5, Objects: []v1alpha1.ObjectReference{{Namespace: "prod", Name: "a"}, {Namespace: "prod", Name: "b"}},
		}
		switch i % 3 {
		case 0:
			f.Severity = v1alpha1.SeverityError
			r.Summary.Errors++
		case 1:
			f.Severity = v1alpha1.SeverityWarning
			r.Summary.Warnings++
		default:
			f.Severity, f.Kind = v1alpha1.SeverityInfo, "Gadget"
			r.Summary.Infos++
		}
		r.Findings = append(r.Findings, audit.Finding{Finding: f})
	}
	slices.SortFunc(r.Findings, func(a, b audit.Finding) int { return audit.CompareFindings(a.Finding, b.Finding) })
	return r
}

// hostileReport has hostile in each place that the cluster or a file can fill.
func hostileReport() *audit.Report {
	t := target(hostile, v1alpha1.Skip{Check: hostile, Because: hostile})
	t.Versions = []string{hostile}
	t.Fields = []audit.FieldRow{{Path: hostile}}
	object := v1alpha1.ObjectReference{Namespace: hostile, Name: hostile}
	return &audit.Report{
		Targets: []audit.Target{t},
		Findings: []audit.Finding{{
			Finding: v1alpha1.Finding{
				Group: t.Group, Kind: hostile, Severity: v1alpha1.SeverityError, Reason: v1alpha1.ReasonFieldLost, Path: hostile,
				Versions: t.Versions, Writers: []string{hostile}, Message: hostile, Remedy: hostile,
				ObjectCount: 1, Objects: []v1alpha1.ObjectReference{object},
			},
			Values: []audit.Values{{Object: object, Path: hostile, Before: hostile}},
		}},
		Notes:         []string{hostile},
		UnusedIgnores: []v1alpha1.IgnoreRule{{Path: hostile, Because: hostile}},
	}
}
