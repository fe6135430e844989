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
	// Standing says whether a kind is served at a version.
	Standing(ctx context.Context, kind runtimeschema.GroupVersionKind) (Standing, error)
	// Mutator names a mutating admission webhook or policy that is configured for
	// writes of an object, or of its status. It returns "" if there is none. It is
	// not certain if there are conditions, which only a request can be held to.
	Mutator(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition, object document.Content, status bool) (name string, certain bool, err error)
	// KeepsStaleOwnership reports whether the server leaves managedFields as they
	// were, instead of wiping them, when it cannot track a write.
	KeepsStaleOwnership(ctx context.Context) bool
}

// Standing is that of a version of a kind.
type Standing int

const (
	// Sound means that the version is served, or that nothing is known of the kind.
	Sound Standing = iota
	// Deprecated means that it is served, and about to go.
	Deprecated
	// Unserved means that it is not served, or gone.
	Unserved
)

// noCluster surrounds objects that are in none.
type noCluster struct{}

func (noCluster) Standing(context.Context, runtimeschema.GroupVersionKind) (Standing, error) {
	return Sound, nil
}

func (noCluster) Mutator(context.Context, *apiextensionsv1.CustomResourceDefinition, document.Content, bool) (string, bool, error) {
	return "", false, nil
}

func (noCluster) KeepsStaleOwnership(context.Context) bool { return false }
