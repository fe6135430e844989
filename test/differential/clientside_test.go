package differential

import (
	"context"
	"maps"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"

	"github.com/convaudit/convaudit/test/cases"
)

// clientSideApply is cases.Apply without the cost of starting kubectl.
func clientSideApply(version, name, content string) cases.Step {
	const manager = "kubectl-client-side-apply"
	return func(ctx context.Context, in *cases.Installed) error {
		obj := in.Manifest(version, name, content)
		obj.SetAnnotations(map[string]string{})
		obj.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: cases.Encode(obj.Object) + "\n"})

		client := in.Client(version, name)
		live, err := client.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			dropNulls(obj.Object)
			_, err = client.Create(ctx, obj, metav1.CreateOptions{FieldManager: manager})
			return err
		}
		if err != nil {
			return err
		}
		original := live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch([]byte(original), []byte(cases.Encode(obj.Object)), []byte(cases.Encode(live.Object)))
		if err != nil || string(patch) == "{}" {
			return err
		}
		_, err = client.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: manager})
		return err
	}
}

// dropNulls does what kubectl does to a manifest that it creates, as a patch would have dropped them too.
func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, member any) bool { return member == nil })
		for _, member := range value {
			dropNulls(member)
		}
	case []any:
		for _, item := range value {
			dropNulls(item)
		}
	}
}

func TestClientSideApplyAgreesWithKubectl(t *testing.T) {
	t.Parallel()
	fields := cases.Fields{"size": cases.Int, "ports": cases.KeyedList(key, cases.Fields{key: cases.String, "config": cases.FreeForm}), "config": cases.FreeForm}
	in := startCluster(t).install(t, "kubectl", cases.Release{
		Versions: []cases.Version{
			{Name: "v1", Spec: fields.With(cases.Fields{"old": cases.String})},
			{Name: "v2", Spec: fields.With(cases.Fields{"new": cases.String})},
		},
		Convert: cases.Rename("spec.old", "spec.new"),
	})
	const name = "sample"
	play := func(apply func(version, name, content string) cases.Step) []cases.Doc {
		var states []cases.Doc
		for _, step := range []cases.Step{
			apply("v1", name, `spec: {old: a, size: 1, ports: [{id: a, config: {a: null}}, {id: b}], config: {a: null, b: {}}}`),
			cases.Patch("person", "v2", name, `spec: {size: 2, config: {c: 3}}`),
			apply("v1", name, `spec: {old: b, size: 1, ports: [{id: b, config: {a: null}}], config: {b: null, d: {e: null}}}`),
			apply("v2", name, `spec: {size: 9007199254740993, ports: []}`),
		} {
			must(t, in.Do(t.Context(), step))
			state, err := in.Get(t.Context(), "v2", name)
			must(t, err)
			// Entries are in the order of their times, which differ from run to run.
			owners := map[string]any{}
			for _, entry := range state.Items("metadata.managedFields") {
				owners[entry.Text("manager")+" "+entry.Text("apiVersion")] = entry["fieldsV1"]
			}
			states = append(states, cases.Doc{"spec": state["spec"], "annotations": state.Get("metadata.annotations"), "owners": owners})
		}
		must(t, in.Client("v2", name).Delete(t.Context(), name, metav1.DeleteOptions{}))
		return states
	}
	if diff := cmp.Diff(play(cases.Apply), play(clientSideApply)); diff != "" {
		t.Errorf("the object after each write (-kubectl +ours):\n%s", diff)
	}
}
