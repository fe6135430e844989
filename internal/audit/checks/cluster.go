package checks

import (
	"context"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/convaudit/convaudit/internal/document"
)

// Cluster is what the checks need to know of an object's surroundings. It is asked
// only when the answer matters, and for many objects at once.
type Cluster interface {
	// CRDOf returns the CRD that defines a kind, or nil if none does.
	CRDOf(ctx context.Context, kind runtimeschema.GroupKind) (*apiextensionsv1.CustomResourceDefinition, error)
	// Mutator names a mutating admission webhook or policy that is configured for
	// writes of an object, or of its status. It returns "" if there is none.
	Mutator(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition, object document.Content, status bool) (string, error)
	// KeepsStaleOwnership reports whether the server leaves managedFields as they
	// were, instead of wiping them, when it cannot track a write.
	KeepsStaleOwnership(ctx context.Context) bool
}

// noCluster surrounds objects that are in none.
type noCluster struct{}

func (noCluster) CRDOf(context.Context, runtimeschema.GroupKind) (*apiextensionsv1.CustomResourceDefinition, error) {
	return nil, nil
}

func (noCluster) Mutator(context.Context, *apiextensionsv1.CustomResourceDefinition, document.Content, bool) (string, error) {
	return "", nil
}

func (noCluster) KeepsStaleOwnership(context.Context) bool { return false }
