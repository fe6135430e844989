package checks

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/proof"
	"github.com/convaudit/convaudit/internal/schema"
)

// Owners is the part of Storage that looks at ownerReferences. The garbage collector
// looks an owner up at the version that the reference names, and at no other.
var Owners = &Check{Name: Storage.Name, Object: checkOwners}

var ownerReferences = schema.Metadata.Field("ownerReferences")

func checkOwners(ctx context.Context, p *Pass) error {
	references, _ := p.Object.Listed.Metadata()["ownerReferences"].([]any)
	for _, reference := range references {
		members, _ := reference.(map[string]any)
		apiVersion, _ := members["apiVersion"].(string)
		kind, _ := members["kind"].(string)
		owner := runtimeschema.FromAPIVersionAndKind(apiVersion, kind)
		crd, err := p.Cluster.CRDOf(ctx, owner.GroupKind())
		if err != nil {
			return fmt.Errorf("looking up an owner's kind: %w", err)
		}
		if crd != nil {
			reportOwnerVersion(p, crd, owner.Version)
		}
	}
	return nil
}

func reportOwnerVersion(p *Pass, owner *apiextensionsv1.CustomResourceDefinition, version string) {
	at := slices.IndexFunc(owner.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == version })
	state := "which is not served, so the garbage collector never removes the object once that owner is deleted"
	if at >= 0 && owner.Spec.Versions[at].Served {
		if !owner.Spec.Versions[at].Deprecated {
			return
		}
		state = "which is deprecated. Once it is no longer served, the garbage collector will not remove the object after that owner"
	}
	storage, _ := apihelpers.GetCRDStorageVersion(owner) // The server has validated that there is one.
	s := p.report(v1alpha1.SeverityWarning, v1alpha1.ReasonStaleVersion, ownerReferences).saying(
		fmt.Sprintf("An owner reference names a %s at %s, %s.", owner.Spec.Names.Kind, version, state),
		fmt.Sprintf("Patch the apiVersion of these references to %s/%s, and keep %s served until that is done.", owner.Spec.Group, storage, version),
		"make the controller update the owner references that it has set.")
	s.Versions = []string{version}
	s.proving(&proof.Proof{Record: proof.Record{Source: proof.OwnerReferences, Version: owner.Spec.Group + "/" + version}})
}
