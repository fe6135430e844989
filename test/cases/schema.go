package cases

import (
	"maps"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Schema is an OpenAPI schema. Its methods return changed copies.
type Schema apiextensionsv1.JSONSchemaProps

// Fields are the properties of an object.
type Fields map[string]Schema

// The schemas without parts.
var (
	String      = Schema{Type: "string"}
	Int         = Schema{Type: "integer", Format: "int64"}
	Number      = Schema{Type: "number"}
	Bool        = Schema{Type: "boolean"}
	Time        = Schema{Type: "string", Format: "date-time"}
	IntOrString = Schema{XIntOrString: true}
	// FreeForm is an object that keeps unknown fields.
	FreeForm = Schema{Type: "object", XPreserveUnknownFields: new(true)}
)

// With returns the fields together with more, which win.
func (f Fields) With(more Fields) Fields {
	all := Fields{}
	maps.Copy(all, f)
	maps.Copy(all, more)
	return all
}

// Object is an object that has just these fields.
func Object(fields Fields) Schema {
	s := Schema{Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{}}
	for name, field := range fields {
		s.Properties[name] = *field.props()
	}
	return s
}

// MapOf is an object with any keys.
func MapOf(value Schema) Schema {
	return Schema{Type: "object", AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: value.props()}}
}

// ListOf is an ordered, atomic list.
func ListOf(item Schema) Schema {
	return Schema{Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: item.props()}}
}

// SetOf is a list of type set.
func SetOf(item Schema) Schema {
	s := ListOf(item)
	s.XListType = new("set")
	return s
}

// KeyedList is a list of type map whose items require the field key.
func KeyedList(key string, fields Fields) Schema {
	s := ListOf(Object(fields).Requiring(key))
	s.XListType, s.XListMapKeys = new("map"), []string{key}
	return s
}

// Enum is a string that has one of the values.
func Enum(values ...string) Schema {
	s := String
	for _, value := range values {
		s.Enum = append(s.Enum, apiextensionsv1.JSON{Raw: []byte(Encode(value))})
	}
	return s
}

// Defaulting sets the default.
func (s Schema) Defaulting(value any) Schema {
	s.Default = &apiextensionsv1.JSON{Raw: []byte(Encode(value))}
	return s
}

// Requiring sets an object's required fields.
func (s Schema) Requiring(fields ...string) Schema {
	s.Required = fields
	return s
}

// Matching sets a string's pattern.
func (s Schema) Matching(pattern string) Schema {
	s.Pattern = pattern
	return s
}

// Satisfying sets a CEL rule.
func (s Schema) Satisfying(rule string) Schema {
	s.XValidations = apiextensionsv1.ValidationRules{{Rule: rule}}
	return s
}

func (s Schema) props() *apiextensionsv1.JSONSchemaProps {
	return (*apiextensionsv1.JSONSchemaProps)(&s)
}
