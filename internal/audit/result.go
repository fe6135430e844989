package audit

import (
	"cmp"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/findings"
	"github.com/convaudit/convaudit/internal/audit/objectset"
	"github.com/convaudit/convaudit/internal/schema"
)

// NewTarget returns the result for a CRD of which nothing has been audited.
func NewTarget(crd *apiextensionsv1.CustomResourceDefinition) Target {
	t := v1alpha1.TargetResult{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind, Resource: crd.Spec.Names.Plural}
	for _, v := range crd.Spec.Versions {
		if v.Served {
			t.Versions = append(t.Versions, v.Name)
		}
		if v.Storage {
			t.StorageVersion = v.Name
		}
	}
	return Target{TargetResult: t}
}

func (r *run) result() Result {
	result := Result{Target: NewTarget(r.Kind.CRD)}
	target := &result.Target
	target.Objects, target.Coverage = r.objects.Load(), r.coverage
	target.Skipped = r.gaps.skips(r.Checks, r.Kind.Unavailable())

	var errors, warnings, infos objectset.Set
	affected := map[v1alpha1.Severity]*objectset.Set{
		v1alpha1.SeverityError: &errors, v1alpha1.SeverityWarning: &warnings, v1alpha1.SeverityInfo: &infos,
	}
	causes := r.Kind.Found.Causes()
	var reported []*findings.Cause
	for _, c := range causes {
		f := r.finding(c, target.TargetResult)
		if f.Reason == v1alpha1.ReasonConversionFailed && (f.Path == "" || f.Path == schema.Annotations.Pattern()) {
			result.Unconvertible = append(result.Unconvertible, f.Versions...)
		}
		if r.Excuse != nil {
			r.Excuse(&f.Finding)
			c.Severity, c.Message = f.Severity, f.Message
		}
		if rules := acceptedUnderAnyName(r.Ignore, f.Finding, c.Keyed); len(rules) > 0 {
			result.Ignored++
			result.UsedRules = append(result.UsedRules, rules...)
			continue
		}
		reported = append(reported, c)
	}
	if r.FieldMap {
		target.Fields = fieldMap(r.fields, causes, target.TargetResult)
	}
	// Ignore rules have had their say on each place of a shared type.
	for _, c := range findings.JoinSharedTypes(reported) {
		f := r.finding(c, target.TargetResult)
		result.Findings = append(result.Findings, f)
		affected[f.Severity].Merge(&c.Objects)
		target.FindingCounts = counted(target.FindingCounts, f.Finding)
	}
	target.AffectedObjects = v1alpha1.AffectedObjects{Error: errors.Len(), Warning: warnings.Len(), Info: infos.Len()}
	return result
}

func (r *run) finding(c *findings.Cause, target v1alpha1.TargetResult) Finding {
	f := Finding{Values: c.Values, Finding: v1alpha1.Finding{
		Group: target.Group, Kind: target.Kind, Severity: c.Severity, Reason: c.Reason,
		Checks: c.Checks, Path: c.Pattern, AlsoAt: c.AlsoAt, Versions: c.Versions, Writers: c.Writers,
		Message: c.Message, Remedy: c.Remedy,
		ObjectCount: c.Objects.Len(), Objects: c.Objects.Names(),
	}}
	if c.Proof != nil && !c.Harmless {
		f.Proof = c.Proof.Published(r.Kind.Found.Schemas, r.ShowValues)
	}
	return f
}

// counted adds a finding to sorted counts.
func counted(counts []v1alpha1.FindingCount, f v1alpha1.Finding) []v1alpha1.FindingCount {
	wanted := v1alpha1.FindingCount{Reason: f.Reason, Severity: f.Severity}
	at, found := slices.BinarySearchFunc(counts, wanted, func(a, b v1alpha1.FindingCount) int {
		return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), cmp.Compare(a.Reason, b.Reason))
	})
	if !found {
		counts = slices.Insert(counts, at, wanted)
	}
	counts[at].Count++
	return counts
}
