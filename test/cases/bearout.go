package cases

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/audit/proof"
)

// BearOut sends the proof of each of the case's warnings and errors to the API
// server, and fails unless the server does what the proof says. The findings must
// have their values. Every object is left as it was, to the byte.
func (in *Installed) BearOut(ctx context.Context, findings []audit.Finding) error {
	var problems []error
	for _, f := range findings {
		if f.Group != in.Group() || f.Kind != in.Kind || f.Severity == v1alpha1.SeverityInfo {
			continue
		}
		if err := in.bearOut(ctx, f); err != nil {
			problems = append(problems, fmt.Errorf("the API server does not bear out %s\n%w\nproof: %.2000s", Describe(f.Finding), err, Encode(f.Proof)))
		}
	}
	return errors.Join(problems...)
}

// refusals has the status code with which the server refuses a request, by the finding's reason.
var refusals = map[v1alpha1.Reason][]int32{
	v1alpha1.ReasonConversionFailed: {http.StatusInternalServerError},
	v1alpha1.ReasonInvalidAtVersion: {http.StatusUnprocessableEntity, http.StatusBadRequest},
	v1alpha1.ReasonUndeclaredPath:   {http.StatusInternalServerError},
	v1alpha1.ReasonStaleVersion:     {http.StatusInternalServerError, http.StatusUnprocessableEntity},
}

func (in *Installed) bearOut(ctx context.Context, f audit.Finding) (err error) {
	p := f.Proof
	if p == nil || p.Record.Source == "" && !p.Then.Refused && p.Then.Pointer == "" {
		return errors.New("it has no proof, or none with values")
	}
	object := p.Object.String()
	if p.Object.Name != "" {
		key := in.Group() + "/" + in.Plural() + "/" + object
		stored, err := in.Env.Stored(ctx, key)
		if err != nil {
			return err
		}
		if err := checkRecord(p, stored); err != nil {
			return err
		}
		if len(p.Requests) > 0 {
			defer func() { _ = in.Env.Restore(ctx, key, stored) }() // What follows would show a failure.
		}
	}
	requests := p.Requests
	if p.Then.ExpectedAt != "" {
		// A proof may be of the object as a first write leaves it.
		for ; len(requests) > 1 && requests[0].Verb == proof.Migrate; requests = requests[1:] {
			if err := in.send(ctx, object, requests[0]); err != nil {
				return err
			}
		}
		if err := in.expect(ctx, p.Then.ExpectedAt, object, p.Then.Pointer, p.Then.Expected); err != nil {
			return fmt.Errorf("before the requests: %w", err)
		}
	}

	for _, request := range requests {
		err := in.send(ctx, object, request)
		if status, ok := errors.AsType[*apierrors.StatusError](err); ok && p.Then.Refused && slices.Contains(refusals[f.Reason], status.ErrStatus.Code) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%s: %w", request, err)
		}
	}
	switch {
	case p.Then.Refused:
		return errors.New("every request succeeds")
	case p.Then.Version == "":
		return nil
	case p.Record.Source != proof.ManagedFields && !p.Then.Absent && Encode(p.Then.Expected) == Encode(p.Then.Actual):
		return errors.New("the proof shows no difference")
	}
	err = in.expect(ctx, p.Then.Version, object, p.Then.Pointer, p.Then.Actual)
	if apierrors.IsNotFound(err) && p.Record.Source != "" {
		// The record is of a version that is no longer served.
		return nil
	}
	return err
}

// checkRecord fails unless the object in etcd has the record that a proof rests on.
func checkRecord(p *proof.Proof, stored []byte) error {
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON(stored); err != nil {
		return err
	}
	switch p.Record.Source {
	case proof.LastApplied:
		manifest, _ := Parse(object.GetAnnotations()[corev1.LastAppliedConfigAnnotation]).(map[string]any)
		if got := valueAt(manifest, p.Then.Pointer); Encode(got) != Encode(p.Then.Expected) {
			return fmt.Errorf("the applied manifest has %s", Encode(got))
		}
	case proof.ManagedFields:
		if !slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
			owns := p.Then.Pointer == "" || strings.Contains(entry.FieldsV1.String(), `"f:`+p.Then.Pointer.LastToken()+`"`)
			return owns && entry.Manager == p.Record.Manager && path.Base(entry.APIVersion) == p.Record.Version
		}) {
			return errors.New("managedFields has no such entry")
		}
	case proof.OwnerReferences:
		if !slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.APIVersion == p.Record.Version }) {
			return errors.New("ownerReferences has no such entry")
		}
	case proof.Snapshot, proof.Service:
		// The test that made it knows what it holds.
	}
	return nil
}

func (in *Installed) expect(ctx context.Context, version, object string, at jsontext.Pointer, want any) error {
	obj, err := in.Get(ctx, version, object)
	if got := valueAt(obj, at); err == nil && Encode(got) != Encode(want) {
		return fmt.Errorf("%s at %s has %s: %s, want %s", object, version, at, Encode(got), Encode(want))
	}
	return err
}

func valueAt(object map[string]any, at jsontext.Pointer) any {
	var value any = object
	for token := range at.Tokens() {
		members, _ := value.(map[string]any)
		items, _ := value.([]any)
		value = members[token]
		if i, err := strconv.Atoi(token); err == nil && i < len(items) {
			value = items[i]
		}
	}
	return value
}

// send makes one request of a proof.
func (in *Installed) send(ctx context.Context, object string, request proof.Request) error {
	const manager = "prover"
	if request.Verb == proof.RemoveVersion {
		return in.removeVersion(ctx, request.Version)
	}
	client := in.Client(request.Version, object)
	switch request.Verb {
	case proof.List:
		return List(request.Version)(ctx, in)
	case proof.Patch:
		return Patch(manager, request.Version, object, `metadata: {labels: {prover: here}}`)(ctx, in)
	case proof.GetScale:
		_, err := client.Get(ctx, in.key(object).Name, metav1.GetOptions{}, "scale")
		return err
	case proof.Apply:
		manifest := in.Manifest(request.Version, object, "{}")
		if request.Body != nil {
			manifest.Object = request.Body
		}
		_, err := client.Apply(ctx, manifest.GetName(), manifest, metav1.ApplyOptions{FieldManager: request.Manager, Force: true})
		return err
	default:
	}

	read, err := in.Get(ctx, request.Version, object)
	if err != nil || request.Verb == proof.Get {
		return err
	}
	live := &unstructured.Unstructured{Object: read}
	sent := live.DeepCopy()
	if request.Body != nil {
		sent.Object, _ = Parse(Encode(request.Body)).(map[string]any)
		sent.SetResourceVersion(live.GetResourceVersion())
	}
	switch request.Verb {
	case proof.Create:
		sent.Object["metadata"] = map[string]any{"name": "copy"}
		sent.SetAnnotations(live.GetAnnotations())
		_, err = client.Create(ctx, sent, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	case proof.UpdateStatus:
		_, err = client.UpdateStatus(ctx, sent, metav1.UpdateOptions{FieldManager: manager})
	default:
		_, err = client.Update(ctx, sent, metav1.UpdateOptions{FieldManager: manager})
	}
	return err
}

func (in *Installed) removeVersion(ctx context.Context, name string) error {
	client := in.Env.Extensions.ApiextensionsV1().CustomResourceDefinitions()
	crd, err := client.Get(ctx, in.CRDName(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == name })
	_, err = client.Update(ctx, crd, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}
