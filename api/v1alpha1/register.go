package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ConversionAuditKind is the kind of a ConversionAudit.
const ConversionAuditKind = "ConversionAudit"

// GroupVersion is the group and version of this API.
var GroupVersion = schema.GroupVersion{Group: "convaudit.io", Version: "v1alpha1"}

// AddToScheme registers this API's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &ConversionAudit{}, &ConversionAuditList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
