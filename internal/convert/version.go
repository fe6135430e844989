package convert

import (
	"fmt"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/convaudit/convaudit/internal/schema"
)

// Version is one version of a CRD, ready to prune, default and validate.
type Version struct {
	Name, APIVersion string
	Served           bool
	// StatusSubresource is true when a write to the object leaves its status alone.
	StatusSubresource bool
	// Schema is the root of Nodes, which are indexed by ID.
	Schema *schema.Node
	Nodes  []*schema.Node

	kind                 runtimeschema.GroupVersionKind
	update, updateStatus strategy
	// embeds is true if the schema has an embedded resource.
	embeds bool
	// defaulted lists, by node ID, the children at or below which there is a default.
	defaulted [][]*schema.Node
	validator func() *validator
}

func newVersion(crd *apiextensionsv1.CustomResourceDefinition, spec *apiextensionsv1.CustomResourceDefinitionVersion) (*Version, error) {
	props := &apiextensions.JSONSchemaProps{Type: "object", XPreserveUnknownFields: ptr.To(true)}
	if spec.Schema != nil && spec.Schema.OpenAPIV3Schema != nil {
		props = &apiextensions.JSONSchemaProps{}
		if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(spec.Schema.OpenAPIV3Schema, props, nil); err != nil {
			return nil, fmt.Errorf("reading the schema: %w", err)
		}
	}
	root, err := structural.NewStructural(props)
	if err != nil {
		return nil, fmt.Errorf("the schema is not structural: %w", err)
	}
	if err := defaulting.PruneDefaults(root); err != nil {
		return nil, fmt.Errorf("pruning the defaults: %w", err)
	}
	// A CRD from before pruning keeps unknown fields at every level.
	if crd.Spec.PreserveUnknownFields {
		(&structural.Visitor{Structural: func(s *structural.Structural) bool {
			s.XPreserveUnknownFields = s.Type == "object" || s.Type == ""
			return true
		}}).Visit(root)
	}
	v := &Version{
		Name:              spec.Name,
		APIVersion:        crd.Spec.Group + "/" + spec.Name,
		Served:            spec.Served,
		StatusSubresource: spec.Subresources != nil && spec.Subresources.Status != nil,
		Nodes:             schema.Compile(root),
	}
	v.Schema = v.Nodes[0]
	v.kind = runtimeschema.GroupVersionKind{Group: crd.Spec.Group, Version: spec.Name, Kind: crd.Spec.Names.Kind}
	v.update, v.updateStatus = newStrategies(v.kind, v.StatusSubresource)
	v.embeds = slices.ContainsFunc(v.Nodes, func(node *schema.Node) bool { return node.XEmbeddedResource })
	v.defaulted = make([][]*schema.Node, len(v.Nodes))
	for _, node := range slices.Backward(v.Nodes[1:]) {
		if node.DefaultValue() != nil || len(v.defaulted[node.ID]) > 0 {
			v.defaulted[node.Parent.ID] = append(v.defaulted[node.Parent.ID], node)
		}
	}
	v.validator = sync.OnceValue(func() *validator { return newValidator(v.Nodes) })
	return v, nil
}
