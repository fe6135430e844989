package convert

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/document"
)

// Version is one version of a CRD, ready to prune, default and validate.
type Version struct {
	Name, APIVersion string
	Served           bool
	// StatusSubresource is true when a write to the object leaves its status alone.
	StatusSubresource bool
	// Schema is the root of Nodes, which are indexed by ID.
	Schema *compare.Schema
	Nodes  []*compare.Schema

	// keepsUnknown is the CRD's legacy spec.preserveUnknownFields.
	keepsUnknown bool
	// The server's walks cost as much as the schema is large. These hold only
	// the branches in which they have work, and are nil if there is none.
	defaults, embedded *structural.Structural
	validator          func() *validator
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
		Nodes:             compare.Compile(root),
		keepsUnknown:      crd.Spec.PreserveUnknownFields,
		defaults:          branches(root, func(s *structural.Structural) bool { return s.Default.Object != nil }),
		embedded:          branches(root, func(s *structural.Structural) bool { return s.XEmbeddedResource }),
	}
	v.Schema = v.Nodes[0]
	v.validator = sync.OnceValue(func() *validator { return newValidator(v.Nodes) })
	return v, nil
}

// branches returns the part of a schema that leads to wanted nodes, or nil.
func branches(s *structural.Structural, wanted func(*structural.Structural) bool) *structural.Structural {
	if s == nil {
		return nil
	}
	var properties map[string]structural.Structural
	for name, property := range s.Properties {
		if kept := branches(&property, wanted); kept != nil {
			if properties == nil {
				properties = map[string]structural.Structural{}
			}
			properties[name] = *kept
		}
	}
	items := branches(s.Items, wanted)
	var values *structural.StructuralOrBool
	if s.AdditionalProperties != nil {
		if kept := branches(s.AdditionalProperties.Structural, wanted); kept != nil {
			values = &structural.StructuralOrBool{Structural: kept, Bool: true}
		}
	}
	if properties == nil && items == nil && values == nil && !wanted(s) {
		return nil
	}
	out := *s
	out.Properties, out.Items, out.AdditionalProperties = properties, items, values
	return &out
}

// Prune returns an object without what the version does not declare.
func (v *Version) Prune(object document.Content) document.Content {
	out := runtime.DeepCopyJSON(object)
	v.pruneInPlace(out)
	return out
}

func (v *Version) pruneInPlace(object map[string]any) {
	// The server sets the resource's own metadata aside while it prunes.
	metadata, hasMetadata := object["metadata"]
	delete(object, "metadata")
	if !v.keepsUnknown {
		pruning.Prune(object, v.Schema.Structural, true)
		defaulting.PruneNonNullableNullsWithoutDefaults(object, v.Schema.Structural)
	}
	if v.embedded != nil {
		// Told to drop what is malformed, as the server is on a read, it cannot fail.
		_ = objectmeta.Coerce(nil, object, v.embedded, false, true)
	}
	if hasMetadata {
		object["metadata"] = metadata
	}
}

// Default returns an object with the version's defaults filled in.
func (v *Version) Default(object document.Content) document.Content {
	if v.defaults == nil {
		return object
	}
	out := copyAlong(map[string]any(object), v.defaults).(map[string]any)
	v.defaultInPlace(out)
	return out
}

func (v *Version) defaultInPlace(object map[string]any) { defaulting.Default(object, v.defaults) }

// copyAlong copies the containers that a schema describes, and shares the rest.
func copyAlong(value any, s *structural.Structural) any {
	switch value := value.(type) {
	case map[string]any:
		out := maps.Clone(value)
		for name, member := range value {
			if property, found := s.Properties[name]; found {
				out[name] = copyAlong(member, &property)
			} else if s.AdditionalProperties != nil {
				out[name] = copyAlong(member, s.AdditionalProperties.Structural)
			}
		}
		return out
	case []any:
		if s.Items == nil {
			return value
		}
		out := slices.Clone(value)
		for i, item := range value {
			out[i] = copyAlong(item, s.Items)
		}
		return out
	}
	return value
}
