package convert_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"

	"github.com/convaudit/convaudit/internal/schematest"
)

// Asking the server's validators one node at a time must give the verdict that
// they give on the whole object.
func TestValidateAgreesWithTheServersValidator(t *testing.T) {
	schemas := []string{
		`{type: string, enum: [a, b]}`, `{type: string, pattern: '^a+$', maxLength: 2}`, `{type: string, format: date-time}`,
		`{type: string, format: unheard-of, nullable: true}`, `{type: integer, minimum: 1, multipleOf: 2}`, `{type: integer, maximum: 4294967295}`,
		`{type: number, maximum: 2, exclusiveMaximum: true}`, `{type: boolean}`, `{x-kubernetes-preserve-unknown-fields: true}`,
		`{x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], pattern: '^[0-9]+%$'}`,
		`{type: array, items: {type: string}, minItems: 1, x-kubernetes-list-type: set}`,
		`{type: object, additionalProperties: {type: integer}, maxProperties: 1}`,
		`{type: object, properties: {a: {type: integer}, b: {type: integer}}, oneOf: [{required: [a]}, {required: [b]}]}`,
		`{type: array, items: {type: object, required: [a], properties: {a: {type: integer}}}, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a]}`,
	}
	values := []string{
		`a`, `aaa`, `c`, `"5%"`, `"2026-01-01T00:00:00Z"`, `null`, `0`, `2`, `3`, `1.5`, `4294967296`, `true`, `[]`, `[a, a]`, `[a, b]`, `[null]`,
		`{}`, `{a: 1}`, `{a: 1, b: 2}`, `{a: x}`, `[{a: 1}, {a: 1}]`, `[{a: 1}, {a: 2}]`, `[{}]`,
	}
	for _, schema := range schemas {
		spec := `{type: object, properties: {x: ` + schema + `}}`
		v := schematest.Version(t, spec)
		var props apiextensions.JSONSchemaProps
		if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(
			schematest.CRD(t, spec).Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil); err != nil {
			t.Fatal(err)
		}
		whole, _, err := validation.NewSchemaValidator(&props)
		if err != nil {
			t.Fatal(err)
		}
		for _, value := range values {
			if strings.Contains(schema, "date-time") && value[0] == '[' {
				// The server takes any list for a string that has a format. No client can read one.
				continue
			}
			object := schematest.Object(t, `{x: `+value+`}`)
			want := append(validation.ValidateCustomResource(nil, object, whole), listtype.ValidateListSetsAndMaps(nil, v.Schema.Structural, object)...)
			if got := v.Validate(t.Context(), object); (len(got) > 0) != (len(want) > 0) {
				t.Errorf("%s under %s: got %v, and the server's validator %v", value, schema, got, want)
			}
		}
	}
}

func TestUnsignedIntegers(t *testing.T) {
	v := schematest.Version(t, `{type: integer, format: int32, minimum: 0, maximum: 4294967295}`)
	for value, valid := range map[string]bool{"64512": true, "4294967295": true, "4294967296": false} {
		if got := v.Validate(t.Context(), schematest.Object(t, value)); (len(got) == 0) != valid {
			t.Errorf("%s: got %v", value, got)
		}
	}
}

func TestViolationsHoldNoKeyOrValue(t *testing.T) {
	v := schematest.Version(t, `{type: object, properties: {
		byName: {type: object, additionalProperties: {type: object, properties: {size: {type: integer}},
			x-kubernetes-validations: [{rule: "self.size < 10", messageExpression: "string(self.size)"}]}},
		grows: {type: integer, x-kubernetes-validations: [{rule: "self > oldSelf"}]}}}`)
	var got []string
	for _, violation := range v.Validate(t.Context(), schematest.Object(t, `{grows: 1, byName: {"secret.key": {size: 4711}}}`)) {
		got = append(got, violation.Path.Pattern()+" "+violation.Rule)
	}
	if diff := cmp.Diff([]string{"spec.byName.* breaks the CEL rule `self.size < 10`"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestDefaultLeavesItsArgumentAlone(t *testing.T) {
	v := schematest.Version(t, `{type: object, properties: {ports: {type: array, items: {type: object, properties: {protocol: {type: string, default: TCP}}}}}}`)
	object := schematest.Object(t, `{ports: [{}]}`)
	got := map[string]any(v.Default(object))
	if diff := cmp.Diff([]any{schematest.Object(t, `{ports: [{}]}`), schematest.Object(t, `{ports: [{protocol: TCP}]}`)}, []any{object, got}); diff != "" {
		t.Errorf("argument and result (-want +got):\n%s", diff)
	}
}
