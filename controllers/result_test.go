package controllers

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
)

const group = "example.com"

func lost(path string, checks ...string) v1alpha1.Finding {
	return v1alpha1.Finding{Group: group, Kind: "Widget", Severity: v1alpha1.SeverityError, Reason: v1alpha1.ReasonFieldLost, Path: path, Checks: checks}
}

// widgetReport is the report on one kind, with a check skipped unless that is empty.
func widgetReport(skipped string, findings ...v1alpha1.Finding) *audit.Report {
	target := v1alpha1.TargetResult{Group: group, Kind: "Widget"}
	if skipped != "" {
		target.Skipped = []v1alpha1.Skip{{Check: skipped, Reason: v1alpha1.SkipWebhookUnavailable}}
	}
	report := &audit.Report{Complete: skipped == ""}
	tally := counts{}
	for _, f := range findings {
		report.Findings = append(report.Findings, audit.Finding{Finding: f})
		*findingsAt(&report.Summary, f.Severity)++
		tally[class{f.Reason, f.Severity}]++
	}
	target.FindingCounts = tally.list()
	report.Targets = []audit.Target{{TargetResult: target}}
	return report
}

// advance moves ca on by one audit, and returns the notes of its Events.
func advance(ca *v1alpha1.ConversionAudit, report *audit.Report) []string {
	result := newResult(report, &ca.Status, ca.Spec)
	var notes []string
	for _, n := range diffFindings(&ca.Status, result).notices() {
		notes = append(notes, n.reason+" "+n.note)
	}
	result.writeTo(&ca.Status, ca, metav1.Now())
	return notes
}

func TestUncheckedFindings(t *testing.T) {
	a, b := lost("spec.a", "applied"), lost("spec.b", "ownership", "roundtrip")
	failed := func(kind string) *audit.Report {
		return failedReport([]v1alpha1.Target{{Group: group, Kind: kind}}, v1alpha1.SkipReadFailed, "away")
	}
	failedGroups := func(pattern, kind string) *audit.Report {
		return failedReport([]v1alpha1.Target{{Group: pattern, Kind: kind}}, v1alpha1.SkipReadFailed, "away")
	}
	for name, tc := range map[string]struct {
		next   *audit.Report
		ignore []v1alpha1.IgnoreRule
		// want has the paths, with "?" after those that were not rechecked.
		want     []string
		lossless metav1.ConditionStatus
	}{
		"a complete audit clears":                  {next: widgetReport(""), lossless: "True"},
		"an unrelated gap keeps nothing":           {next: widgetReport("edit"), lossless: "Unknown"},
		"a gap in one of a finding's checks keeps": {next: widgetReport("roundtrip"), want: []string{"spec.b?"}, lossless: "False"},
		"what is seen again is not kept twice":     {next: widgetReport("all", a), want: []string{"spec.a", "spec.b?"}, lossless: "False"},
		"a target in another case keeps":           {next: failed("widget"), want: []string{"spec.a?", "spec.b?"}, lossless: "False"},
		"an unresolved group keeps":                {next: failed("*"), want: []string{"spec.a?", "spec.b?"}, lossless: "False"},
		"an unresolved cluster keeps":              {next: failedGroups("*", "*"), want: []string{"spec.a?", "spec.b?"}, lossless: "False"},
		"an unresolved suffix keeps":               {next: failedGroups("*.com", "widget"), want: []string{"spec.a?", "spec.b?"}, lossless: "False"},
		"another suffix clears":                    {next: failedGroups("*.ample.com", "*"), lossless: "Unknown"},
		"a kind that is no target any more clears": {next: failed("Gadget"), lossless: "Unknown"},
		"a new ignore rule applies": {
			next: failed("Widget"), ignore: []v1alpha1.IgnoreRule{{Path: "spec.a"}}, want: []string{"spec.b?"}, lossless: "False",
		},
	} {
		t.Run(name, func(t *testing.T) {
			ca := &v1alpha1.ConversionAudit{}
			advance(ca, widgetReport("", a, b))
			ca.Spec.Ignore = tc.ignore
			// The second audit must change nothing.
			for range 2 {
				advance(ca, tc.next)
				var got []string
				for _, f := range ca.Status.Findings {
					if f.NotRechecked {
						f.Path += "?"
					}
					got = append(got, f.Path)
				}
				if diff := cmp.Diff(tc.want, got); diff != "" {
					t.Errorf("findings (-want +got):\n%s", diff)
				}
				tally := counts{}
				for _, target := range ca.Status.Targets {
					tally.add(target.FindingCounts)
				}
				if n := tally[class{a.Reason, a.Severity}]; n != int64(len(tc.want)) || n != ca.Status.Summary.Errors {
					t.Errorf("want %d errors, got %d in the targets and %d in the summary", len(tc.want), n, ca.Status.Summary.Errors)
				}
				if got := meta.FindStatusCondition(ca.Status.Conditions, v1alpha1.ConditionLossless).Status; got != tc.lossless {
					t.Errorf("want Lossless=%s, got %s", tc.lossless, got)
				}
			}
		})
	}
}

func TestEvents(t *testing.T) {
	span := func(from, to int) (findings []v1alpha1.Finding) {
		for i := from; i < to; i++ {
			findings = append(findings, lost(fmt.Sprintf("f%03d", i)))
		}
		return findings
	}
	milder := lost("f000", "edit")
	milder.Severity, milder.ObjectCount = v1alpha1.SeverityWarning, 7
	const (
		appeared = "FieldLost Widget.example.com at f000 (error, 0 objects): "
		cleared  = "FindingCleared Widget.example.com at f000: FieldLost is no longer reported."
	)

	for name, tc := range map[string]struct {
		before, after []v1alpha1.Finding
		want          []string
	}{
		"appears":                    {nil, span(0, 1), []string{appeared}},
		"clears":                     {span(0, 1), nil, []string{cleared}},
		"changes but stays":          {[]v1alpha1.Finding{milder}, span(0, 1), nil},
		"capped and unchanged":       {span(0, 300), span(0, 300), nil},
		"one moves up into the list": {span(0, 300), span(1, 300), []string{cleared}},
		"one is pushed off the list": {span(1, 300), span(0, 300), []string{appeared}},
		"two appear beyond the list": {span(0, 300), span(0, 302), []string{`MoreFindings 2 more findings appeared. "convaudit scan" lists all of them.`}},
		"one clears beyond the list": {span(0, 300), span(0, 299), []string{"MoreFindingsCleared 1 more finding cleared."}},
	} {
		t.Run(name, func(t *testing.T) {
			ca := &v1alpha1.ConversionAudit{}
			advance(ca, widgetReport("", tc.before...))
			if diff := cmp.Diff(tc.want, advance(ca, widgetReport("", tc.after...))); diff != "" {
				t.Errorf("Events (-want +got):\n%s", diff)
			}
		})
	}
}
