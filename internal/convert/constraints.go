package convert

import (
	"errors"
	"sync"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	apiservervalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiserver/pkg/cel/environment"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/convaudit/convaudit/internal/audit/compare"
)

// constraints are the value validations of one schema node: enum, pattern,
// bounds, format and the like.
type constraints struct {
	validator *validate.SchemaValidator

	mu sync.Mutex
	// verdicts remembers a few scalars, since constrained values repeat.
	verdicts map[any]string
}

func newConstraints(typeName string, rules *structural.ValueValidation) *constraints {
	schema := (&structural.Structural{Generic: structural.Generic{Type: typeName}, ValueValidation: rules}).ToKubeOpenAPI()
	// Whether a number's format is enforced depends on the server's release, and
	// generated schemas give an unsigned 32-bit field the format int32.
	if typeName != "string" {
		schema.Format = ""
	}
	// It only clears a field, and returns an error for the sake of its signature.
	_ = apiservervalidation.StripUnsupportedFormatsPostProcessorForVersion(environment.DefaultCompatibilityVersion())(schema)
	return &constraints{validator: validate.NewSchemaValidator(schema, nil, "", strfmt.Default), verdicts: map[any]string{}}
}

// broken returns the first rule that a value breaks, or "".
func (c *constraints) broken(value any) string {
	const remembered, longest = 64, 64
	if text, _ := value.(string); !compare.Scalar(value) || len(text) > longest {
		return c.evaluate(value)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	rule, known := c.verdicts[value]
	if !known {
		rule = c.evaluate(value)
		if len(c.verdicts) < remembered {
			c.verdicts[value] = rule
		}
	}
	return rule
}

func (c *constraints) evaluate(value any) string {
	result := c.validator.Validate(value)
	if result.IsValid() {
		return ""
	}
	if failure, ok := errors.AsType[*openapierrors.Validation](result.Errors[0]); ok {
		switch failure.Code() {
		case openapierrors.EnumFailCode:
			return "is not one of the allowed values"
		case openapierrors.PatternFailCode:
			return "does not match its pattern"
		case openapierrors.InvalidTypeCode:
			return "does not have its format"
		case openapierrors.MinFailCode, openapierrors.MaxFailCode:
			return "is out of range"
		case openapierrors.TooShortFailCode, openapierrors.MinItemsFailCode, openapierrors.TooFewPropertiesCode:
			return "is shorter than allowed"
		case openapierrors.TooLongFailCode, openapierrors.MaxItemsFailCode, openapierrors.TooManyPropertiesCode:
			return "is longer than allowed"
		}
	}
	return "breaks a constraint of the schema"
}
