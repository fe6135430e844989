package controllers

import (
	"cmp"
	"slices"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
)

// keepUnchecked adds the earlier findings whose checks did not run this time.
// Dropping them would resolve an alert because a webhook went down.
func (r *result) keepUnchecked(previous *v1alpha1.ConversionAuditStatus, ignore []v1alpha1.IgnoreRule) {
	if r.complete {
		return
	}
	found := keysOf(r.findings)
	for _, before := range kindsWithFindings(previous) {
		if target := r.incompleteTarget(before); target != nil {
			r.keepUncheckedOf(target, before, previous.Findings, found, ignore)
		}
	}
	slices.SortStableFunc(r.targets, compareTargetNames)
	r.keepOmitted(previous)
}

func kindsWithFindings(status *v1alpha1.ConversionAuditStatus) []v1alpha1.TargetResult {
	kinds := slices.DeleteFunc(slices.Clone(status.Targets), func(t v1alpha1.TargetResult) bool { return len(t.FindingCounts) == 0 })
	// The two lists are capped apart, so a finding may be listed without its kind.
	for _, f := range status.Findings {
		if !slices.ContainsFunc(kinds, func(t v1alpha1.TargetResult) bool { return t.Group == f.Group && t.Kind == f.Kind }) {
			kinds = append(kinds, v1alpha1.TargetResult{Group: f.Group, Kind: f.Kind})
		}
	}
	return kinds
}

// keepOmitted accounts for the kinds that did not fit into the earlier status.
// Any gap may be in one of them, so only a complete audit takes their findings
// off the totals.
func (r *result) keepOmitted(previous *v1alpha1.ConversionAuditStatus) {
	if previous.Omitted == nil {
		return
	}
	listed, now := totalOf(previous.Targets), totalOf(r.targets)
	listedCounts, nowCounts, kept := counts{}.add(listed.FindingCounts), counts{}.add(now.FindingCounts), counts{}
	for c, n := range (counts{}).add(previous.Omitted.FindingCounts) {
		kept[c] = max(0, n-max(0, nowCounts[c]-listedCounts[c]))
		*findingsAt(&r.summary, c.severity) += kept[c]
	}
	r.unattributed.FindingCounts = kept.list()
	for _, s := range severities {
		seenAgain := max(0, *objectsAt(&now.AffectedObjects, s)-*objectsAt(&listed.AffectedObjects, s))
		*objectsAt(&r.unattributed.AffectedObjects, s) = max(0, *objectsAt(&previous.Omitted.AffectedObjects, s)-seenAgain)
	}
}

// incompleteTarget returns this audit's entry for a kind of the previous one,
// if it has a gap. Where a pattern that selects it could not be resolved, it adds one.
func (r *result) incompleteTarget(before v1alpha1.TargetResult) *v1alpha1.TargetResult {
	i := slices.IndexFunc(r.targets, func(t v1alpha1.TargetResult) bool {
		return newGroupKind(t.Group, t.Kind) == newGroupKind(before.Group, before.Kind)
	})
	if i < 0 {
		pattern := slices.IndexFunc(r.targets, func(t v1alpha1.TargetResult) bool { return t.AsTarget().Selects(before.Group, before.Kind) })
		if pattern < 0 {
			return nil
		}
		i = len(r.targets)
		r.targets = append(r.targets, v1alpha1.TargetResult{Group: before.Group, Skipped: r.targets[pattern].Skipped})
	}
	if len(r.targets[i].Skipped) == 0 {
		return nil
	}
	// The spec may spell the kind in another case, and metrics must keep their labels.
	r.targets[i].Kind = before.Kind
	return &r.targets[i]
}

func (r *result) keepUncheckedOf(target *v1alpha1.TargetResult, before v1alpha1.TargetResult, listed []v1alpha1.Finding, found map[findingKey]bool, ignore []v1alpha1.IgnoreRule) {
	kept, unlisted := counts{}, counts{}.add(before.FindingCounts)
	for _, f := range listed {
		if f.Group != before.Group || f.Kind != before.Kind {
			continue
		}
		unlisted[class{f.Reason, f.Severity}]--
		if found[keyOf(f)] || !skipsAny(target.Skipped, f.Checks) {
			continue
		}
		if audit.Ignores(ignore, f) {
			r.summary.Ignored++
			continue
		}
		f.NotRechecked = true
		r.findings = append(r.findings, f)
		kept[class{f.Reason, f.Severity}]++
	}

	// Of findings that did not fit into the status only the number is known, and
	// this audit may have seen them again: let it fall no lower.
	now := counts{}.add(target.FindingCounts)
	for c, n := range (counts{}).add(before.FindingCounts) {
		if unlisted[c] > 0 {
			kept[c] = max(kept[c], n-now[c])
		}
	}

	for c, n := range kept {
		if n == 0 {
			continue
		}
		now[c] += n
		*findingsAt(&r.summary, c.severity) += n
		objects := objectsAt(&target.AffectedObjects, c.severity)
		*objects = max(*objects, *objectsAt(&before.AffectedObjects, c.severity))
	}
	target.FindingCounts = now.list()
}

func skipsAny(skips []v1alpha1.Skip, checks []string) bool {
	return slices.ContainsFunc(skips, func(s v1alpha1.Skip) bool {
		return s.Check == v1alpha1.AllChecks || slices.Contains(checks, s.Check)
	})
}

func compareTargetNames(a, b v1alpha1.TargetResult) int {
	return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind))
}
