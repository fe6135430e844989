package checks

import (
	"fmt"
	"slices"

	"k8s.io/client-go/util/jsonpath"
	"k8s.io/utils/ptr"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/audit/proof"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// This file is for the paths that a CRD names outside its schemas. The server does
// not hold them to the schema, so they outlive a field's renaming.

// reportUndeclaredPaths reports the paths that a version names and prunes.
func reportUndeclaredPaths(p *Pass, v *convert.Version) {
	definition := p.CRD.Spec.Versions[slices.Index(p.Versions, v)]
	for _, column := range definition.AdditionalPrinterColumns {
		reportUndeclared(p, v, column.JSONPath, fmt.Sprintf("The printer column %q", column.Name), "the column is always empty", "Read the value with -o yaml.")
	}
	for _, field := range definition.SelectableFields {
		reportUndeclared(p, v, field.JSONPath, "A selectable field", "a field selector finds it empty in every object", "Select the objects by label.")
	}
	if definition.Subresources != nil && definition.Subresources.Scale != nil {
		scale := definition.Subresources.Scale
		reportScalePath(p, v, scale.SpecReplicasPath, int64(1), true)
		reportScalePath(p, v, scale.StatusReplicasPath, int64(1), false)
		reportScalePath(p, v, ptr.Deref(scale.LabelSelectorPath, ""), "probe", false)
	}
}

// reportUndeclared returns nil if the version declares what an expression names.
func reportUndeclared(p *Pass, v *convert.Version, expression, user, effect, today string) *sighting {
	path, node := resolve(expression, v.Schema)
	if path == nil || node != nil {
		return nil
	}
	return p.report(v1alpha1.SeverityInfo, v1alpha1.ReasonUndeclaredPath, path, v).saying(
		fmt.Sprintf("%s of %s names this field, which the schema of %[2]s does not declare, so %s.", user, v.Name, effect),
		today, fmt.Sprintf("correct the path, or declare the field in %s.", v.Name))
}

// reportScalePath judges a path of the scale subresource, which wants a value like the example.
func reportScalePath(p *Pass, v *convert.Version, expression string, example any, isSpec bool) {
	const user = "The scale subresource"
	today := fmt.Sprintf("Point autoscalers and kubectl scale at a version other than %s, or edit the objects themselves.", v.Name)
	unreadable := func(document.Content) *proof.Proof {
		return proof.Refusal(proof.Request{Verb: proof.GetScale, Version: v.Name})
	}
	path, node := resolve(expression, v.Schema)
	wanted := "integer"
	if _, isText := example.(string); isText {
		wanted = "string"
	}
	switch {
	case path == nil:
	case node == nil && isSpec:
		reportUndeclared(p, v, expression, user, "the scale cannot be read, and what is written to it does not show", today).concern(v, v.Schema, unreadable)
	case node == nil:
		reportUndeclared(p, v, expression, user, "an autoscaler never sees its value", today).concern(v, v.Schema, func(object document.Content) *proof.Proof {
			sent := path.Set(object, example)
			return &proof.Proof{Requests: experiment.NewSubject(nil, object, v, v).Requests(sent, "gives this field a value"), Then: proof.Differs(path, sent, object)}
		})
	case node.Type != "" && node.Type != wanted && (node.Type != "number" || wanted != "integer"):
		s := p.report(v1alpha1.SeverityInfo, v1alpha1.ReasonUndeclaredPath, path, v).saying(
			fmt.Sprintf("%s of %s needs the type %s here, and the schema declares %s. So the server refuses to scale an object that has this field, and to write the field.", user, v.Name, wanted, node.Type),
			today, "correct the path.")
		if s.concern(v, node, unreadable); isSpec && s.Objects != nil {
			s.Severity = p.unusable(v, s.by(p.Everyone(v).Writers(s.Objects, path)...).Writers)
		}
	}
}

// concern makes a sighting a warning about the objects that use a node of a version, if there are any.
func (s *sighting) concern(v *convert.Version, node *schema.Node, prove func(document.Content) *proof.Proof) {
	everyone := s.pass.Everyone(v)
	if o := everyone.Specimen(node); o != nil && o.View(v.Name) != nil {
		evidence := prove(o.View(v.Name).Content)
		evidence.Object = o.ObjectReference
		s.proving(evidence).Severity, s.Objects = v1alpha1.SeverityWarning, everyone.Users(node)
	}
}

// resolve returns the path of a JSONPath expression, and its schema, which is nil
// if it is pruned. The path is nil if the expression names nothing in the schema.
func resolve(expression string, node *schema.Node) (path schema.Path, _ *schema.Node) {
	parsed, err := jsonpath.Parse("path", "{"+expression+"}")
	if err != nil || len(parsed.Root.Nodes) != 1 {
		return nil, nil
	}
	steps, _ := parsed.Root.Nodes[0].(*jsonpath.ListNode)
	if steps == nil {
		return nil, nil
	}
	for _, step := range steps.Nodes {
		switch step := step.(type) {
		case *jsonpath.FieldNode:
			if len(path) == 0 && schema.IsEnvelope(step.Value) {
				return nil, nil
			}
			if step.Value != "" {
				path, node = path.Field(step.Value), node.Child(step.Value)
			}
		case *jsonpath.ArrayNode, *jsonpath.FilterNode:
			path, node = path.Item(0), node.Items()
		default:
			// What a wildcard or a recursive descent finds depends on the object.
			return path, node
		}
	}
	return path, node
}
