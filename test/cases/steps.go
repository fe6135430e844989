package cases

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"
)

// Step is something that happens to an installed case.
//
// Steps name an object as "namespace/name", or as "name" in the namespace
// default. They take its content as YAML, without apiVersion, kind and name.
type Step func(context.Context, *Installed) error

// Upgrade installs a release.
func Upgrade(release Release) Step {
	return func(ctx context.Context, in *Installed) error {
		in.Webhook.Swap(release.Convert)
		return in.Env.ApplyCRD(ctx, in.CRD(release))
	}
}

// Apply runs kubectl's client-side apply, which records the manifest in an
// annotation. As with most deployment tools, unknown fields are not refused.
func Apply(version, object, content string) Step {
	return write(version, object, content, func(ctx context.Context, in *Installed, obj *unstructured.Unstructured) error {
		_, err := in.Env.KubectlWithInput(ctx, Encode(obj), "apply", "--validate=false", "--filename=-")
		return err
	})
}

// ServerApply is a server-side apply that takes over conflicting fields.
func ServerApply(manager, version, object, content string) Step {
	return write(version, object, content, func(ctx context.Context, in *Installed, obj *unstructured.Unstructured) error {
		_, err := in.Client(version, object).Apply(ctx, obj.GetName(), obj, metav1.ApplyOptions{FieldManager: manager, Force: true})
		return err
	})
}

// Create is a plain create, which leaves no copy of the manifest behind.
func Create(manager, version, object, content string) Step {
	return write(version, object, content, func(ctx context.Context, in *Installed, obj *unstructured.Unstructured) error {
		_, err := in.Client(version, object).Create(ctx, obj, metav1.CreateOptions{FieldManager: manager})
		return err
	})
}

// Patch is a JSON merge patch. One that sets status goes to that subresource.
func Patch(manager, version, object, content string) Step {
	return func(ctx context.Context, in *Installed) error {
		patch, _ := Parse(content).(map[string]any)
		var subresource []string
		if _, ok := patch["status"]; ok {
			subresource = []string{"status"}
		}
		_, err := in.Client(version, object).Patch(ctx, in.key(object).Name, types.MergePatchType, []byte(Encode(patch)),
			metav1.PatchOptions{FieldManager: manager}, subresource...)
		return err
	}
}

// Touch changes a label, the least that a write can do.
func Touch(manager, version, object string) Step {
	return Update(manager, version, object, func(d Doc) {
		d.Set("metadata.labels.touched", d.Text("metadata.resourceVersion"))
	})
}

// Update reads an object, edits it and writes it back, as a controller does.
func Update(manager, version, object string, edit func(Doc)) Step {
	return func(ctx context.Context, in *Installed) error {
		return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			obj, err := in.Get(ctx, version, object)
			if err != nil {
				return err
			}
			edit(obj)
			_, err = in.Client(version, object).Update(ctx, &unstructured.Unstructured{Object: obj}, metav1.UpdateOptions{FieldManager: manager})
			return err
		})
	}
}

// Get reads an object at a version. The API server converts it afresh.
func (in *Installed) Get(ctx context.Context, version, object string) (Doc, error) {
	obj, err := in.Client(version, object).Get(ctx, in.key(object).Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return obj.Object, nil
}

// Client returns a client for the namespace of an object.
func (in *Installed) Client(version, object string) dynamic.ResourceInterface {
	return in.Env.Dynamic.Resource(in.Resource(version)).Namespace(in.key(object).Namespace)
}

// Manifest completes an object's content with its type and name.
func (c Case) Manifest(version, object, content string) *unstructured.Unstructured {
	fields, _ := Parse(content).(map[string]any)
	obj := &unstructured.Unstructured{Object: fields}
	obj.SetAPIVersion(c.Group() + "/" + version)
	obj.SetKind(c.Kind)
	obj.SetNamespace(c.key(object).Namespace)
	obj.SetName(c.key(object).Name)
	return obj
}

func write(version, object, content string, send func(context.Context, *Installed, *unstructured.Unstructured) error) Step {
	return func(ctx context.Context, in *Installed) error {
		obj := in.Manifest(version, object, content)
		if namespace := obj.GetNamespace(); namespace != "" && namespace != metav1.NamespaceDefault {
			if err := in.Env.EnsureNamespace(ctx, namespace); err != nil {
				return err
			}
		}
		return send(ctx, in, obj)
	}
}

func (c Case) key(object string) types.NamespacedName {
	if namespace, name, ok := strings.Cut(object, "/"); ok {
		return types.NamespacedName{Namespace: namespace, Name: name}
	}
	if c.ClusterScoped {
		return types.NamespacedName{Name: object}
	}
	return types.NamespacedName{Namespace: metav1.NamespaceDefault, Name: object}
}
