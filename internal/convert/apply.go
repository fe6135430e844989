package convert

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/controller/openapi/builder"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/document"
)

func newTypeConverter(crd *apiextensionsv1.CustomResourceDefinition) (managedfields.TypeConverter, error) {
	models := map[string]*spec.Schema{}
	for _, v := range crd.Spec.Versions {
		api, err := builder.BuildOpenAPIV3(crd, v.Name, builder.Options{})
		if err != nil {
			return nil, fmt.Errorf("describing %s to server-side apply: %w", v.Name, err)
		}
		maps.Copy(models, api.Components.Schemas)
	}
	return managedfields.NewTypeConverter(models, crd.Spec.PreserveUnknownFields)
}

// Application is a forced server-side apply.
type Application struct {
	At      *Version
	Manager string
	// Live is the object as At shows it, and Managers are its managedFields.
	Live     document.Content
	Managers []metav1.ManagedFieldsEntry
	Manifest document.Content
}

// Apply returns what is stored after a server-side apply. Where the server's
// field manager fails, the *RejectedError has Untracked set.
func (c *Converter) Apply(ctx context.Context, a Application) (document.Content, error) {
	types, err := c.types()
	if err != nil {
		return nil, err
	}
	scheme, kind := &applyScheme{ctx: ctx, converter: c}, a.At.kind
	manager, err := managedfields.NewDefaultCRDFieldManager(types, scheme, scheme, scheme, kind, kind.GroupVersion(), "",
		fieldpath.NewExcludeFilterSetMap(a.At.update.GetResetFields()))
	if err != nil {
		return nil, err
	}
	live := copyOf(a.Live)
	live.SetManagedFields(a.Managers)
	merged, err := manager.Apply(live, copyOf(a.Manifest), a.Manager, true)
	switch {
	case scheme.err != nil:
		return nil, scheme.err
	case err != nil:
		return nil, &RejectedError{Cause: "it does not fit the schema of a manager's version", Untracked: true, Reply: err.Error()}
	}
	return c.Update(ctx, a.Live, contentOf(merged), a.At)
}

// Manifest returns the smallest manifest by which a manager keeps its fields of an object.
func (c *Converter) Manifest(object document.Content, owned *fieldpath.Set) (document.Content, error) {
	types, err := c.types()
	if err != nil {
		return nil, err
	}
	whole, err := types.ObjectToTyped(copyOf(object), typed.AllowDuplicates)
	if err != nil {
		return nil, &RejectedError{Cause: "it does not fit its schema", Reply: err.Error()}
	}
	manifest, _ := whole.ExtractItems(owned.Leaves(), typed.WithAppendKeyFields()).AsValue().Unstructured().(map[string]any)
	return document.Content(manifest).Naming(object), nil
}

func copyOf(object document.Content) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: runtime.DeepCopyJSON(object)}
}

func contentOf(object runtime.Object) document.Content {
	out := object.(*unstructured.Unstructured).DeepCopy()
	out.SetManagedFields(nil)
	return out.Object
}

// applyScheme creates, defaults and converts objects for the field manager, for
// one request.
type applyScheme struct {
	ctx       context.Context
	converter *Converter
	// done spares the webhook the many conversions that the field manager repeats.
	done []conversion
	// err is the converter's error, which the field manager turns into text.
	err error
}

type conversion struct{ from, to document.Content }

// ConvertToVersion does not prune, and neither does the server at this point.
func (s *applyScheme) ConvertToVersion(in runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	kind, _ := target.KindForGroupVersionKinds([]runtimeschema.GroupVersionKind{in.GetObjectKind().GroupVersionKind()})
	to := s.converter.Version(kind.Version)
	switch {
	case to == nil:
		return nil, fmt.Errorf("the CRD has no version %q", kind.Version)
	case in.GetObjectKind().GroupVersionKind() == kind:
		return in.DeepCopyObject(), nil
	}
	from := contentOf(in)
	at := slices.IndexFunc(s.done, func(c conversion) bool {
		return c.to.Version() == to.Name && compare.Identical(map[string]any(c.from), map[string]any(from))
	})
	if at < 0 {
		converted, err := s.converter.Convert(s.ctx, from, to)
		if err != nil {
			s.err = err
			return nil, err
		}
		at, s.done = len(s.done), append(s.done, conversion{from, converted})
	}
	return copyOf(s.done[at].to), nil
}

func (s *applyScheme) Default(in runtime.Object) {
	object := in.(*unstructured.Unstructured)
	object.Object = s.converter.Version(object.GroupVersionKind().Version).Default(object.Object)
}

func (s *applyScheme) New(kind runtimeschema.GroupVersionKind) (runtime.Object, error) {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	return object, nil
}

// The field manager calls neither of these.

func (s *applyScheme) Convert(_, _, _ any) error { return errors.ErrUnsupported }

func (s *applyScheme) ConvertFieldLabel(runtimeschema.GroupVersionKind, string, string) (string, string, error) {
	return "", "", errors.ErrUnsupported
}
