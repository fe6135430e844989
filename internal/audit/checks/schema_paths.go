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
	report := func(expression, user, effect, today string) *sighting {
		path, isPruned := prunedPath(expression, v.Schema)
		if !isPruned {
			return nil
		}
		return p.report(v1alpha1.SeverityInfo, v1alpha1.ReasonUndeclaredPath, path, v).saying(
			fmt.Sprintf("%s of %s names this field, which the schema of %[2]s does not declare, so %s.", user, v.Name, effect),
			today, fmt.Sprintf("correct the path, or declare the field in %s.", v.Name))
	}
	for _, column := range definition.AdditionalPrinterColumns {
		report(column.JSONPath, fmt.Sprintf("The printer column %q", column.Name), "the column is always empty", "Read the value with -o yaml.")
	}
	for _, field := range definition.SelectableFields {
		report(field.JSONPath, "A selectable field", "a field selector finds it empty in every object", "Select the objects by label.")
	}
	if definition.Subresources == nil || definition.Subresources.Scale == nil {
		return
	}
	scale := definition.Subresources.Scale
	elsewhere := fmt.Sprintf("Point autoscalers and kubectl scale at a version other than %s, or edit the objects themselves.", v.Name)
	if s := report(scale.SpecReplicasPath, "The scale subresource", "the scale cannot be read, and what is written to it does not show", elsewhere); s != nil {
		s.concernEveryone(v, func(document.Content) *proof.Proof {
			return proof.Refusal(proof.Request{Verb: proof.GetScale, Version: v.Name})
		})
	}
	for expression, value := range map[string]any{scale.StatusReplicasPath: int64(1), ptr.Deref(scale.LabelSelectorPath, ""): "probe"} {
		if s := report(expression, "The scale subresource", "an autoscaler never sees its value", elsewhere); s != nil {
			s.concernEveryone(v, func(object document.Content) *proof.Proof {
				sent := s.Path.Set(object, value)
				return &proof.Proof{Requests: experiment.NewSubject(nil, object, v, v).Requests(sent, "gives this field a value"), Then: proof.Differs(s.Path, sent, object)}
			})
		}
	}
}

// concernEveryone makes a sighting a warning about all objects at a version, if there are any.
func (s *sighting) concernEveryone(v *convert.Version, prove func(document.Content) *proof.Proof) {
	everyone := s.pass.Everyone(v)
	if o := everyone.Specimen(v.Schema); o != nil {
		evidence := prove(o.View(v.Name).Content)
		evidence.Object = o.ObjectReference
		s.proving(evidence).Severity, s.Objects = v1alpha1.SeverityWarning, everyone.All()
	}
}

// prunedPath returns the path of a JSONPath expression, and whether a schema prunes what it names.
func prunedPath(expression string, node *schema.Node) (path schema.Path, isPruned bool) {
	parsed, err := jsonpath.Parse("path", "{"+expression+"}")
	if err != nil || len(parsed.Root.Nodes) != 1 {
		return nil, false
	}
	steps, _ := parsed.Root.Nodes[0].(*jsonpath.ListNode)
	if steps == nil {
		return nil, false
	}
	for _, step := range steps.Nodes {
		switch step := step.(type) {
		case *jsonpath.FieldNode:
			if len(path) == 0 && schema.IsEnvelope(step.Value) {
				return nil, false
			}
			if step.Value != "" {
				path, node = path.Field(step.Value), node.Child(step.Value)
			}
		case *jsonpath.ArrayNode, *jsonpath.FilterNode:
			path, node = path.Item(0), node.Items()
		default:
			// What a wildcard or a recursive descent finds depends on the object.
			return path, node == nil
		}
	}
	return path, node == nil
}
