package checks

import (
	"context"
	"fmt"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/schema"
)

// Schema finds the faults that the CRD shows by itself, and traps that no live object has hit yet.
var Schema = &Check{Name: "schema", Kind: checkSchema, NeedsConverter: true}

func checkSchema(ctx context.Context, p *Pass) error {
	for _, v := range p.Served {
		for _, node := range v.Nodes[1:] {
			reportDeclaredTrap(p, v, node)
		}
		reportUndeclaredPaths(p, v)
	}
	for _, v := range p.Converted() {
		if err := reportRenamedDefaults(ctx, p, v); err != nil {
			return err
		}
		for _, route := range []experiment.Route{{v, v}, {p.Storage, v, p.Storage}} {
			trials, err := p.Fill(ctx, route)
			if err != nil {
				return err
			}
			message, today := fmt.Sprintf("a value written to it at %s could not be stored.", v.Name), fmt.Sprintf("Do not set this field at %s.", v.Name)
			if route[0] == p.Storage {
				message, today = fmt.Sprintf("any write at %s would drop its value.", v.Name), fmt.Sprintf("Stop serving %s before anybody sets this field.", v.Name)
			}
			for path := range rollUpTrials(route[0], trials, having(experiment.Ignored)) {
				p.report(v1alpha1.SeverityInfo, v1alpha1.ReasonFieldLost, path, v, p.Storage).saying("No object uses this field yet, but "+message, today, p.converterRemedy(compare.Difference{Path: path}, v))
			}
		}
	}
	return nil
}

// reportDeclaredTrap reports a trap at a node that the schemas show by themselves.
func reportDeclaredTrap(p *Pass, v *convert.Version, node *schema.Node) {
	const info = v1alpha1.SeverityInfo
	stored := p.Storage.Schema.At(node.Path)
	switch {
	case node.Bare() && node.Name() == "metadata":
		p.report(info, v1alpha1.ReasonFieldLost, node.Path, v).saying(
			fmt.Sprintf("This metadata declares no members at %s, so its name, labels and annotations are pruned.", v.Name),
			"Do not rely on what is set in it.", "declare its members. With controller-gen, set crd:generateEmbeddedObjectMeta=true.")
	case v == p.Storage || !stored.Described():
	case !p.HasWebhook() && node.Type != stored.Type:
		p.report(info, v1alpha1.ReasonInvalidAtVersion, node.Path, v, p.Storage).saying(
			fmt.Sprintf("This field has different types in %s and %s, and conversion strategy None converts nothing.", v.Name, p.Storage.Name),
			p.avoid(v), p.converterRemedy(compare.Difference{}, v))
	case schema.SameShape(node, stored) && (hasOwnDefault(node, stored) || hasOwnDefault(stored, node)):
		reportOwnDefault(p, v, node)
	}
}

// reportRenamedDefaults reports the defaults of a version that the storage version lacks under another name.
func reportRenamedDefaults(ctx context.Context, p *Pass, v *convert.Version) error {
	subject := p.Fullest(ctx, experiment.Route{v, v})
	for _, node := range v.Nodes[1:] {
		if !node.Leaf() || compare.Zero(node.DefaultValue()) || p.Storage.Schema.At(node.Path) != nil {
			continue
		}
		stored, err := p.Counterpart(ctx, experiment.NewSubject(subject.Object, subject.Content, v, p.Storage), node)
		if err != nil {
			return err
		}
		// A default in another form is the same default.
		if stored != nil && stored.Leaf() && stored.DefaultValue() == nil {
			reportOwnDefault(p, v, node)
		}
	}
	return nil
}

func reportOwnDefault(p *Pass, v *convert.Version, node *schema.Node) {
	p.report(v1alpha1.SeverityInfo, v1alpha1.ReasonValueInvented, node.Path, v, p.Storage).saying(
		fmt.Sprintf("This field does not have the same default at %s as at %s, so what an object gets depends on where it is written and stored.", v.Name, p.Storage.Name),
		"Set the field in every manifest.", "give both versions the same default.")
}

func hasOwnDefault(node, other *schema.Node) bool {
	return !compare.Zero(node.DefaultValue()) && !compare.IsDefault(node.DefaultValue(), other)
}
