package controllers

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
)

// result is all that is known after an audit, before its lists are capped: the
// report, and the earlier findings that it could not recheck.
type result struct {
	complete      bool
	summary       v1alpha1.Summary
	targets       []v1alpha1.TargetResult
	findings      []v1alpha1.Finding
	unusedIgnores []v1alpha1.IgnoreRule
	// unattributed counts earlier findings whose kinds are no longer known.
	unattributed v1alpha1.TargetResult
}

func newResult(report *audit.Report, previous *v1alpha1.ConversionAuditStatus, spec v1alpha1.ConversionAuditSpec) *result {
	r := &result{complete: report.Complete, summary: report.Summary, unusedIgnores: report.UnusedIgnores}
	for _, t := range report.Targets {
		r.targets = append(r.targets, shortenTarget(t.TargetResult))
	}
	for _, f := range report.Findings {
		r.findings = append(r.findings, shortenFinding(f.Finding))
	}
	r.keepUnchecked(previous, spec.Ignore)
	slices.SortStableFunc(r.findings, audit.CompareFindings)
	return r
}

// writeTo replaces the status with the result of auditing ca.
func (r *result) writeTo(status *v1alpha1.ConversionAuditStatus, ca *v1alpha1.ConversionAudit, now metav1.Time) {
	status.ObservedGeneration = ca.Generation
	status.ObservedRequestedAt = requestedAt(ca)
	status.LastAuditTime = &now
	if r.complete {
		status.LastSuccessTime = &now
	}
	status.Summary = new(r.summary)

	var rest []v1alpha1.TargetResult
	status.Targets, rest = capTargets(r.targets)
	status.Findings = capFindings(r.findings)
	status.UnusedIgnores = prefixWithin(r.unusedIgnores, ignoresBytes)

	total := totalOf(append(rest, r.unattributed))
	omitted := v1alpha1.Omitted{
		Findings:        countFindings(&r.summary) - int64(len(status.Findings)),
		Targets:         int64(len(rest)),
		Objects:         total.Objects,
		FindingCounts:   total.FindingCounts,
		AffectedObjects: total.AffectedObjects,
	}
	status.Omitted = nil
	if omitted.Findings > 0 || omitted.Targets > 0 {
		status.Omitted = &omitted
	}

	r.setConditions(status, ca)
}

func countFindings(s *v1alpha1.Summary) int64 {
	if s == nil {
		return 0
	}
	return s.Errors + s.Warnings + s.Infos
}

// findingKey identifies a finding from one audit to the next, during which its
// severity, checks, writers and objects may all change.
type findingKey struct {
	groupKind
	path   string
	reason v1alpha1.Reason
}

func keyOf(f v1alpha1.Finding) findingKey {
	return findingKey{newGroupKind(f.Group, f.Kind), f.Path, f.Reason}
}

func keysOf(findings []v1alpha1.Finding) map[findingKey]bool {
	keys := make(map[findingKey]bool, len(findings))
	for _, f := range findings {
		keys[keyOf(f)] = true
	}
	return keys
}
