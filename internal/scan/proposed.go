package scan

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/convaudit/convaudit/internal/manifest"
)

// ProposedCRDs picks the CRDs from a release's documents, and refuses one that
// the API server would not take.
func ProposedCRDs(ctx context.Context, documents []manifest.Document) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, doc := range documents {
		gvk := doc.Object.GroupVersionKind()
		if gvk.GroupKind() != apiextensionsv1.Kind("CustomResourceDefinition") {
			continue
		}
		crd := &apiextensionsv1.CustomResourceDefinition{}
		err := fmt.Errorf("its apiVersion is %s, and only %s is served", gvk.GroupVersion(), apiextensionsv1.SchemeGroupVersion)
		if gvk.Version == apiextensionsv1.SchemeGroupVersion.Version {
			err = decodeCRD(ctx, doc.Object.Object, crd)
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

func decodeCRD(ctx context.Context, object map[string]any, crd *apiextensionsv1.CustomResourceDefinition) error {
	// Bundles hold a placeholder for the CA, and the address is never called.
	unstructured.RemoveNestedField(object, "spec", "conversion", "webhook", "clientConfig")
	delete(object, "status")
	unstructured.RemoveNestedField(object, "metadata", "namespace")
	unstructured.RemoveNestedField(object, "metadata", "managedFields")
	data, err := utiljson.Marshal(object)
	if err != nil {
		return err
	}
	if err := utiljson.Unmarshal(data, crd); err != nil {
		return err
	}
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(crd)
	internal := &apiextensions.CustomResourceDefinition{}
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(crd, internal, nil); err != nil {
		return err
	}
	for _, err := range validation.ValidateCustomResourceDefinition(ctx, internal) {
		if !excusable(err) {
			// The value may be a whole schema.
			if reflect.ValueOf(err.BadValue).Kind() != reflect.String {
				err.BadValue = field.OmitValueType{}
			}
			return err
		}
	}
	return nil
}

// excusable reports whether an error in a new CRD need not stop an update: the
// server is more lenient with those, and its release may differ from ours.
func excusable(err *field.Error) bool {
	return strings.HasPrefix(err.Field, "spec.conversion.webhookClientConfig") || strings.HasPrefix(err.Field, "status") ||
		strings.HasPrefix(err.Field, "metadata.annotations") || err.Field == "spec.preserveUnknownFields" ||
		strings.Contains(err.Field, ".default") || strings.Contains(err.Detail, "cost")
}
