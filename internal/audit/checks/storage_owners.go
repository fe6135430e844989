package checks

import (
	"context"
	"fmt"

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
		standing, err := p.Cluster.Standing(ctx, owner)
		if err != nil {
			return fmt.Errorf("looking up an owner's kind: %w", err)
		}
		if standing == Sound {
			continue
		}
		state := "is not served"
		if standing == Deprecated {
			state = "is deprecated"
		}
		// One finding stands for all the references of a kind, whatever their owners.
		p.report(v1alpha1.SeverityWarning, v1alpha1.ReasonStaleVersion, ownerReferences).saying(
			fmt.Sprintf("Owner references name a version that has gone or is about to: the first is to a %s at %s, which %s. While an owner's version is not served, the garbage collector never removes the object.", kind, apiVersion, state),
			"In each such reference, change the version to a current one of the same group and kind, and keep the old one served until that is done. A reference to the wrong group gets the object deleted.",
			"make the controller update the owner references that it has set.",
		).proving(&proof.Proof{Record: proof.Record{Source: proof.OwnerReferences, Version: apiVersion}}).Versions = []string{owner.Version}
	}
	return nil
}
