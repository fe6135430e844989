package checks

import (
	"context"
	"fmt"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/schema"
)

// Schema finds traps that no live object has hit yet.
var Schema = &Check{Name: "schema", Kind: checkSchema, NeedsConverter: true}

func checkSchema(ctx context.Context, k *Kind) ([]Observation, error) {
	var found []Observation
	for _, v := range k.Served {
		for _, node := range v.Nodes[1:] {
			found = append(found, k.declaredTraps(v, node)...)
		}
	}
	for _, detour := range k.detours(k.Storage) {
		for _, r := range []route{{at: detour.via}, detour} {
			filled, err := k.fill(ctx, r)
			if err != nil {
				return found, err
			}
			message := fmt.Sprintf("No object uses this field yet, but a value written to it at %s could not be stored.", r.at.Name)
			if r.via != nil {
				message = fmt.Sprintf("No object uses this field yet, but any write at %s would drop its value.", r.via.Name)
			}
			for _, node := range (&tally{outcomes: filled}).highest(r.at.Schema, ignored) {
				found = append(found, trap(node, v1alpha1.ReasonFieldLost, detour.via, k.Storage).saying(
					message, k.converterRemedy(compare.Difference{Path: node.Path}, detour.via)))
			}
		}
	}
	return found, nil
}

// declaredTraps returns the traps at a node that the schemas show by themselves.
func (k *Kind) declaredTraps(v *convert.Version, node *schema.Node) []Observation {
	stored := k.Storage.Schema.At(node.Path)
	switch {
	case node.Bare() && node.Name() == "metadata":
		return []Observation{trap(node, v1alpha1.ReasonFieldLost, v).saying(
			fmt.Sprintf("This metadata declares no members at %s, so its name, labels and annotations are pruned.", v.Name),
			"Declare its members. With controller-gen, set crd:generateEmbeddedObjectMeta=true.")}
	case v == k.Storage || !stored.Described():
		return nil
	case !k.HasWebhook() && node.Type != stored.Type:
		return []Observation{trap(node, v1alpha1.ReasonInvalidAtVersion, v, k.Storage).saying(
			fmt.Sprintf("This field has different types in %s and %s, and conversion strategy None converts nothing.", v.Name, k.Storage.Name),
			k.converterRemedy(compare.Difference{}, v))}
	case sameShape(node, stored) && !compare.Zero(node.DefaultValue()) && !compare.IsDefault(node.DefaultValue(), stored):
		return []Observation{trap(node, v1alpha1.ReasonValueInvented, v, k.Storage).saying(
			fmt.Sprintf("This field has a default at %s that it does not have at %s, so what an object gets depends on the writer's version.", v.Name, k.Storage.Name),
			"Give both versions the same default.")}
	}
	return nil
}

func trap(node *schema.Node, reason v1alpha1.Reason, versions ...*convert.Version) Observation {
	o := observe(compare.Difference{Path: node.Path}, v1alpha1.SeverityInfo, versions...)
	o.Reason = reason
	return o
}
