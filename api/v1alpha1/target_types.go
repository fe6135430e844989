package v1alpha1

// AnyKind as a Target's kind selects every CRD of the group.
const AnyKind = "*"

// Target selects CRDs to audit.
type Target struct {
	// group is the CRD's API group, such as "widgets.example.com".
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Group string `json:"group"`
	// kind is the CRD's kind, or "*" for every CRD of the group.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^(\*|[A-Za-z][-A-Za-z0-9]*)$`
	Kind string `json:"kind"`
}

// IgnoreRule accepts known findings. A finding must match every field that is set.
// +kubebuilder:validation:XValidation:rule="has(self.kind) || has(self.path) || has(self.reason) || has(self.manager)",message="set at least one of kind, path, reason and manager"
type IgnoreRule struct {
	// kind is the finding's kind.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Kind string `json:"kind,omitempty"`
	// path is the finding's path, or a path above it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Path string `json:"path,omitempty"`
	// reason is the finding's reason, such as FieldLost.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Reason Reason `json:"reason,omitempty"`
	// manager is a writer of the finding. A finding with several writers is
	// accepted only when each of them has a rule.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Manager string `json:"manager,omitempty"`
	// because records why the finding is acceptable.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Because string `json:"because"`
}
