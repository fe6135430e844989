// Package v1alpha1 holds the ConversionAudit API. Its result types are also
// those of the command line's JSON report.
//
// +kubebuilder:object:generate=true
// +groupName=convaudit.io
package v1alpha1
