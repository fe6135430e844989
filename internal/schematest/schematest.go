// Package schematest builds schemas and values from YAML, for unit tests.
package schematest

import (
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/convaudit/convaudit/internal/convert"
)

// CRD returns a CRD with one version, v1, whose spec has the given schema.
func CRD(t testing.TB, spec string) *apiextensionsv1.CustomResourceDefinition {
	t.Helper()
	crd := &apiextensionsv1.CustomResourceDefinition{}
	text := `{metadata: {name: widgets.example.com}, spec: {group: example.com, names: {kind: Widget, plural: widgets}, versions: [
  {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: ` + spec + `}}}}]}}`
	if err := yaml.Unmarshal([]byte(text), crd); err != nil {
		t.Fatal(err)
	}
	return crd
}

// Version returns the version of CRD.
func Version(t testing.TB, spec string) *convert.Version {
	t.Helper()
	converter, err := convert.New(CRD(t, spec), nil)
	if err != nil {
		t.Fatal(err)
	}
	return converter.Storage
}

// Object returns an object with the given spec.
func Object(t testing.TB, spec string) map[string]any {
	t.Helper()
	var object map[string]any
	if err := yaml.Unmarshal([]byte("spec: "+spec), &object); err != nil {
		t.Fatal(err)
	}
	return object
}
