package checks

import (
	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/objectset"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/schema"
)

// Observation is one sighting of a fault. The audit merges those of one cause
// into a finding.
type Observation struct {
	Reason   v1alpha1.Reason
	Severity v1alpha1.Severity
	// Path is the exact place. Only its pattern is reported.
	Path schema.Path
	// Alias is the pattern of the same field in the other version, if it differs.
	Alias    string
	Versions []string
	Writers  []string
	// Message and Remedy hold no value and no path.
	Message, Remedy string
	// Objects are those that an observation about the whole kind concerns.
	Objects *objectset.Set
	// Before and After are shown only when values are asked for.
	Before, After any
	// Loss is set when the object's data is already gone.
	Loss *Loss
	// Unchecked is true when the observation is that the check could not read
	// this object, which makes the audit incomplete.
	Unchecked bool
}

// Loss is what it takes to put a value back.
type Loss struct {
	// Version is the version that Path and Value are written in.
	Version *convert.Version
	// Path has the list positions of the live object, and -1 for a lost item.
	Path schema.Path
	// Value is the lost value if Known is true.
	Value any
	Known bool
	// MovedTo is the sibling field that wrongly holds the value, if any.
	MovedTo string
}

// observe starts an observation of a difference, with the reason that fits it.
func observe(d compare.Difference, severity v1alpha1.Severity, versions ...*convert.Version) Observation {
	o := Observation{Reason: reasonFor(d), Severity: severity, Path: d.Path, Before: d.Before, After: d.After}
	for _, v := range versions {
		o.Versions = append(o.Versions, v.Name)
	}
	return o
}

func reasonFor(d compare.Difference) v1alpha1.Reason {
	switch {
	case d.Change == compare.Added:
		return v1alpha1.ReasonValueInvented
	case d.MovedTo != "":
		return v1alpha1.ReasonValueMoved
	case zeroDefaulted(d):
		return v1alpha1.ReasonValueChanged
	case gone(d):
		return v1alpha1.ReasonFieldLost
	}
	return v1alpha1.ReasonValueChanged
}

// gone reports whether a value has vanished, perhaps with the default in its place.
func gone(d compare.Difference) bool {
	return d.Change == compare.Removed || d.Change == compare.Changed && compare.IsDefault(d.After, d.To)
}

// zeroDefaulted reports whether an explicit zero has given way to the default.
func zeroDefaulted(d compare.Difference) bool {
	return gone(d) && d.Before != nil && compare.Scalar(d.Before) && compare.Zero(d.Before) && !compare.Zero(d.To.DefaultValue())
}

// saying gives an observation its words.
func (o Observation) saying(message, remedy string) Observation {
	o.Message, o.Remedy = message, remedy
	return o
}

// by names the writers of an observation.
func (o Observation) by(writers []string) Observation {
	o.Writers = writers
	return o
}

// restorable records that a difference at a version is a loss whose value is known.
func (o Observation) restorable(d compare.Difference, at *convert.Version) Observation {
	o.Loss = &Loss{Version: at, Path: d.Path.InSecond(), Value: d.Before, Known: true, MovedTo: d.MovedTo}
	return o
}

// atRisk is the severity of damage that the next write at a version will do.
func atRisk(writers []string) v1alpha1.Severity {
	if len(writers) > 0 {
		return v1alpha1.SeverityError
	}
	return v1alpha1.SeverityWarning
}

// unreadable observes that a check cannot parse what it needs of an object.
func unreadable(path schema.Path, message, remedy string) Observation {
	return Observation{
		Reason: v1alpha1.ReasonMalformedMetadata, Severity: v1alpha1.SeverityInfo, Path: path, Unchecked: true,
	}.saying(message, remedy)
}

var (
	metadata = schema.Path{}.Field("metadata")
	status   = schema.Path{}.Field("status")
)
