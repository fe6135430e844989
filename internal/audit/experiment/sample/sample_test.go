package sample_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/convaudit/convaudit/internal/audit/experiment/sample"
	"github.com/convaudit/convaudit/internal/schematest"
)

func TestValuesExistForConstrainedFields(t *testing.T) {
	for _, schema := range []string{
		`{type: string, pattern: '^(arn|urn):[a-z]{2,4}-[0-9]+/(x|y)*$'}`, `{type: string, minLength: 20}`, `{type: string, format: cidr}`,
		`{type: string, enum: [a, b], default: a}`, `{type: boolean, default: true}`, `{type: integer, minimum: 1024, maximum: 1025}`,
		`{type: number, minimum: 0, maximum: 1, exclusiveMaximum: true}`, `{type: array, minItems: 1, items: {type: integer}}`,
		`{type: object, required: [a], properties: {a: {type: string}}}`, `{type: object, x-kubernetes-preserve-unknown-fields: true}`,
	} {
		v := schematest.Version(t, `{type: object, properties: {x: `+schema+`}}`)
		node := v.Schema.Fields["spec"].Fields["x"]
		values := sample.Values(v, node)
		if len(values) == 0 {
			t.Errorf("no value for %s", schema)
			continue
		}
		object, path := sample.Reach(v, map[string]any{}, node)
		if violations := v.Validate(t.Context(), path.Set(object, values[0])); len(violations) > 0 {
			t.Errorf("%v breaks %s: %v", values[0], schema, violations)
		}
	}
}

func TestOthersKeepTheForm(t *testing.T) {
	v := schematest.Version(t, `{type: string}`)
	for value, want := range map[string]any{"5m0s": "10m0s", "10.0.0.0/16": "20.0.0.0/16", "v1.33.4": "v2.33.4", `{"a":"b"}`: `{"a":"c"}`} {
		if diff := cmp.Diff(want, sample.Others(v, value, v.Schema.Fields["spec"])[0]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", value, diff)
		}
	}
}
