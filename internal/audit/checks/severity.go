package checks

import (
	"slices"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/convert"
)

// This file has the rules of severity that several checks share. docs/checks.md has the table.

// atRisk is the severity of damage that a request will do, given who makes it.
func atRisk(writers []string) v1alpha1.Severity {
	if len(writers) > 0 {
		return v1alpha1.SeverityError
	}
	return v1alpha1.SeverityWarning
}

// atMost caps the severity.
func (s *sighting) atMost(severity v1alpha1.Severity) *sighting {
	if s.Severity.Rank() > severity.Rank() {
		s.Severity = severity
	}
	return s
}

// lower takes the severity down by one step.
func (s *sighting) lower() {
	if s.Severity == v1alpha1.SeverityError {
		s.Severity = v1alpha1.SeverityWarning
	} else {
		s.Severity = v1alpha1.SeverityInfo
	}
}

// temper lowers the severity of a difference that may mean nothing.
func (s *sighting) temper(d compare.Difference, versions []*convert.Version) {
	switch {
	case d.ExplicitZero():
		s.atMost(v1alpha1.SeverityWarning).caveat = " The value is an explicit false or 0, which a controller may tell from none."
	case d.MovedTo != "" && slices.ContainsFunc(versions, func(v *convert.Version) bool { return v.Schema.At(d.Path).Deprecated() }) && len(versions) > 1:
		// The value lives on, and prose says why it has moved.
		s.atMost(v1alpha1.SeverityWarning).lower()
		s.caveat = " The schema calls this field deprecated."
	case d.Change == compare.Changed:
		s.temperMember(d, versions)
	}
}

// temperMember is for a deprecated member of an enum that gives way to another. That
// some version has retired it is worth a step, and so is prose that names its successor.
func (s *sighting) temperMember(d compare.Difference, versions []*convert.Version) {
	var deprecated, retired, succeeded bool
	for _, v := range versions {
		node := v.Schema.At(d.Path)
		isDeprecated, namesSuccessor := node.Deprecates(d.Before, d.After)
		deprecated, succeeded = deprecated || isDeprecated, succeeded || namesSuccessor
		retired = retired || !v.Accepts(d.Before, node)
	}
	for _, evidence := range []bool{retired, succeeded} {
		if deprecated && evidence {
			s.lower()
			s.caveat = " The schema calls the old value deprecated."
		}
	}
}
