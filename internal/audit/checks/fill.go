package checks

import (
	"context"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convaudit/convaudit/internal/audit/sample"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// fill gives a value to every field of a version that no object uses, and
// returns what became of each on a route.
func (k *Kind) fill(ctx context.Context, r route) (map[*schema.Node]outcome, error) {
	return ask(k, question{topic: r.topic("fill"), version: r.at}, func() (map[*schema.Node]outcome, error) {
		base := k.richest(r)
		var results tally
		var edits []edit
		for _, node := range r.at.Nodes[1:] {
			// The other version's own probes cover what both declare.
			if !node.Leaf() || k.users(r.at, node).Len() > 0 || r.via != nil && sameShape(node, r.via.Schema.At(node.Path)) {
				continue
			}
			results.record(node, untested)
			if values := sample.Values(r.at, node); len(values) > 0 {
				edits = append(edits, edit{node: node, value: values[0]})
			}
		}
		suspects, err := k.screen(ctx, r, base.size, edits, func(edits []edit) (document.Content, []edit) {
			object, placed := base.content, make([]edit, len(edits))
			for i, e := range edits {
				object, e.path = sample.Reach(r.at, object, e.node)
				object, placed[i] = e.apply(object), e
			}
			return object, placed
		})
		if err != nil {
			return nil, err
		}
		for _, e := range edits {
			results.outcomes[e.node] = kept
		}
		for _, e := range suspects {
			results.outcomes[e.node] = untested
		}
		err = inParallel(suspects, base.size, func(e edit) error {
			got, err := k.tryField(ctx, r, base, e.node)
			results.record(e.node, got)
			return err
		})
		return results.outcomes, err
	})
}

// richest returns the live object that uses the most fields, at the start of a
// route. If there is none, it makes one up.
func (k *Kind) richest(r route) probeBase {
	for _, o := range k.Specimens() {
		if view := o.View(r.at.Name); view != nil && view.Version != k.Storage && o.Stored != nil {
			return probeBase{content: view.Content, stash: o.stash(view), size: o.Size}
		}
		if r.at == k.Storage && o.Stored != nil && o.View(r.via.Name) != nil {
			return probeBase{content: o.Stored, size: o.Size}
		}
	}
	object := document.Content(sample.Minimal(r.at, r.at.Schema))
	object["apiVersion"], object["kind"] = r.at.APIVersion, k.CRD.Spec.Names.Kind
	object["metadata"] = map[string]any{"name": sample.Key}
	if k.CRD.Spec.Scope == apiextensionsv1.NamespaceScoped {
		object.Metadata()["namespace"] = metav1.NamespaceDefault
	}
	if spec := r.at.Schema.Fields["spec"]; spec != nil && spec.Type == "object" {
		object["spec"] = sample.Minimal(r.at, spec)
	}
	return probeBase{content: object}
}
