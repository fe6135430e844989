package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

// apiReference describes the CRD in a file, whose schema has the comments of the Go types.
func apiReference(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.UnmarshalStrict(data, &crd); err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	var b strings.Builder
	for _, version := range crd.Spec.Versions {
		schema := version.Schema.OpenAPIV3Schema
		fmt.Fprintf(&b, "# %s\n\n`%s/%s`, scope %s.\n\n%s\n", crd.Spec.Names.Kind, crd.Spec.Group, version.Name, crd.Spec.Scope, schema.Description)
		writeObject(&b, "spec", schema.Properties["spec"])
		writeObject(&b, "status", schema.Properties["status"])
	}
	return b.String(), nil
}

// writeObject writes a table of an object's fields, and then one for each
// object among them.
func writeObject(b *strings.Builder, path string, schema apiextensionsv1.JSONSchemaProps) {
	if schema.Items != nil {
		writeObject(b, path+"[]", *schema.Items.Schema)
		return
	}
	names := slices.Sorted(maps.Keys(schema.Properties))
	if len(names) == 0 {
		return
	}
	fmt.Fprintf(b, "\n## %s\n\n| Field | Type | Meaning |\n| --- | --- | --- |\n", path)
	for _, name := range names {
		field := schema.Properties[name]
		about := typeName(field)
		switch {
		case field.Default != nil:
			about += fmt.Sprintf(", default `%s`", field.Default.Raw)
		case slices.Contains(schema.Required, name):
			about += ", required"
		}
		fmt.Fprintf(b, "| `%s` | %s | %s |\n", name, about, cell(field.Description))
	}
	for _, name := range names {
		writeObject(b, path+"."+name, schema.Properties[name])
	}
}

func typeName(schema apiextensionsv1.JSONSchemaProps) string {
	switch {
	case len(schema.Enum) > 0:
		var values []string
		for _, value := range schema.Enum {
			values = append(values, "`"+strings.Trim(string(value.Raw), `"`)+"`")
		}
		return "one of " + strings.Join(values, ", ")
	case schema.Items != nil:
		return "list of " + typeName(*schema.Items.Schema)
	case schema.AdditionalProperties != nil && schema.AdditionalProperties.Schema != nil:
		return "map of " + typeName(*schema.AdditionalProperties.Schema)
	}
	return schema.Type
}
