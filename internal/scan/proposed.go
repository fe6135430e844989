package scan

import (
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/manifest"
)

// ProposedCRDs picks the CRDs from a release's documents, and refuses one that
// the API server would not take.
func ProposedCRDs(documents []manifest.Document) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, doc := range documents {
		gvk := doc.Object.GroupVersionKind()
		if gvk.GroupKind() != apiextensionsv1.Kind("CustomResourceDefinition") {
			continue
		}
		crd := &apiextensionsv1.CustomResourceDefinition{}
		err := fmt.Errorf("its apiVersion is %s, and only %s is served", gvk.GroupVersion(), apiextensionsv1.SchemeGroupVersion)
		if gvk.Version == apiextensionsv1.SchemeGroupVersion.Version {
			err = decodeCRD(doc.Object.Object, crd)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: the CRD %q is broken: %w", doc.Source, doc.Object.GetName(), err)
		}
		at := slices.IndexFunc(crds, func(other *apiextensionsv1.CustomResourceDefinition) bool { return other.Name == crd.Name })
		if at < 0 {
			crds = append(crds, crd)
		} else if !equality.Semantic.DeepEqual(crds[at].Spec, crd.Spec) {
			return nil, fmt.Errorf("%s: the CRD %q is given a second time, and differently", doc.Source, crd.Name)
		}
	}
	return crds, nil
}

func decodeCRD(object map[string]any, crd *apiextensionsv1.CustomResourceDefinition) error {
	// Bundles hold a placeholder for the CA, and the address is never called.
	unstructured.RemoveNestedField(object, "spec", "conversion", "webhook", "clientConfig")
	delete(object, "status")
	data, err := utiljson.Marshal(object)
	if err != nil {
		return err
	}
	if err := utiljson.Unmarshal(data, crd); err != nil {
		return err
	}
	if want := crd.Spec.Names.Plural + "." + crd.Spec.Group; crd.Name != want {
		return fmt.Errorf("its name must be spec.names.plural and spec.group, here %q", want)
	}
	if crd.Spec.Names.Kind == "" || crd.Spec.Scope == "" {
		return errors.New("it needs spec.names.kind and spec.scope")
	}
	stored, names := 0, map[string]bool{}
	for _, v := range crd.Spec.Versions {
		if v.Schema == nil || v.Schema.OpenAPIV3Schema == nil {
			return fmt.Errorf("version %q has no schema", v.Name)
		}
		if v.Name == "" || names[v.Name] {
			return errors.New("each version needs a name of its own")
		}
		if names[v.Name] = true; v.Storage {
			stored++
		}
	}
	if stored != 1 {
		return fmt.Errorf("it has %d storage versions, and needs exactly one", stored)
	}
	converter, err := convert.New(crd, nil)
	if err != nil {
		return err
	}
	for _, v := range converter.Versions {
		if errs := structural.ValidateStructural(field.NewPath("openAPIV3Schema"), v.Schema.Structural); len(errs) > 0 && !crd.Spec.PreserveUnknownFields {
			return fmt.Errorf("the schema of %s is not structural: %w", v.Name, errs[0])
		}
	}
	return nil
}
