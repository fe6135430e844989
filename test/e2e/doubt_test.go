package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/scan"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
	"github.com/convaudit/convaudit/test/testenv"
)

// The cases here lack a value that today's CRD would keep. Conversion is to blame only if nothing else can be.

// answering returns a configuration that answers the requests for one path itself.
func answering(path string, answer func() *http.Response) *rest.Config {
	cfg := rest.CopyConfig(env.Config)
	cfg.Wrap(func(server http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, path) {
				return answer(), nil
			}
			return server.RoundTrip(r)
		})
	})
	return cfg
}

const mutatorManifest = `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
- name: %[1]s
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: %[2]s
  objectSelector: {matchExpressions: [{key: exempt, operator: DoesNotExist}]}
  rules: [{apiGroups: [%[1]s], apiVersions: ["*"], resources: ["*"], operations: [CREATE, UPDATE]}]
`

// mutateAtAdmission has a webhook drop the color and double the size of the objects that are not exempt.
func mutateAtAdmission(t *testing.T, in *Installed) {
	t.Helper()
	webhook, err := env.StartWebhook(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) == nil {
			review.Request, review.Response = nil, &admissionv1.AdmissionResponse{
				UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch),
				Patch: []byte(`[{"op": "remove", "path": "/spec/color"}, {"op": "replace", "path": "/spec/size", "value": 6}]`),
			}
			_, _ = io.WriteString(w, Encode(review))
		}
	}))
	must(t, err)
	_, err = env.KubectlWithInput(t.Context(), fmt.Sprintf(mutatorManifest, in.Group(), Encode(webhook.Conversion().Webhook.ClientConfig)), "create", "--filename=-")
	must(t, err)
	must(t, testenv.Eventually(t.Context(), func(ctx context.Context) error {
		obj, err := in.Client("v1", "trial").Create(ctx, in.Manifest("v1", "trial", red), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && Doc(obj.Object).Get("spec.color") != nil {
			return errors.New("the webhook is not called yet")
		}
		return err
	}))
}

func TestMutatingAdmission(t *testing.T) {
	t.Parallel()
	sound := twins(colored, nil, nil)
	in := install(t, env, Case{Name: "admission", Release: sound})
	mutateAtAdmission(t, in)
	must(t, in.Do(t.Context(), Apply("v1", "a", red), serverApply("v1", "b", red), Has("v1", "a", "spec", `{size: 6}`)))
	report := verifyWithProofs(t, in)
	says(t, report, v1alpha1.SeverityInfo, "spec.color", in.Group())
	says(t, report, v1alpha1.SeverityInfo, "spec.size", in.Group())
	if got := targetOf(t, in, report).Coverage.UndecidedObjects; got != 2 {
		t.Errorf("%d objects are undecided, want 2", got)
	}

	in.Want = []Finding{Warning(lost, "spec.color"), Warning(changed, "spec.size")}
	unreadable := answering("/mutatingwebhookconfigurations", func() *http.Response {
		return refusal(apierrors.NewForbidden(admissionv1.Resource("mutatingwebhookconfigurations"), "", errors.New("no role")))
	})
	verify(t, in, scanCases(t, unreadable, scan.Options{}, in))

	// The webhook is no excuse for an object that it does not see.
	exempt := `{metadata: {labels: {exempt: "yes"}}, spec: {size: 3, color: red}}`
	must(t, in.Do(t.Context(), Upgrade(twins(colored, drop("spec.color"), nil)), Apply("v1", "c", exempt), Upgrade(sound), Lacks("v1", "c", "spec.color")))
	in.Want = []Finding{Error(lost, "spec.color").On("default/c")}
	if f := says(t, verifyWithProofs(t, in), v1alpha1.SeverityError, "spec.color"); strings.Contains(f.Message, "admission") {
		t.Errorf("admission is named: %s", f.Message)
	}
}

// untracked makes a write as Kubernetes 1.37 does when it fails to track it: managedFields stay as they were.
func untracked(object string, write Step) Step {
	return func(ctx context.Context, in *Installed) error {
		key := in.Group() + "/" + in.Plural() + "/default/" + object
		before, err := in.Env.Stored(ctx, key)
		if err = cmp.Or(err, write(ctx, in)); err != nil {
			return err
		}
		after, err := in.Env.Stored(ctx, key)
		if err != nil {
			return err
		}
		stored := Doc(Parse(string(after)).(map[string]any))
		if stored.Get("metadata.managedFields") != nil {
			return errors.New("the server has tracked the write")
		}
		stored.Copy(Parse(string(before)).(map[string]any), "metadata.managedFields")
		return in.Env.Restore(ctx, key, []byte(Encode(stored)))
	}
}

func TestOwnershipThatIsOutOfDate(t *testing.T) {
	remove := untracked("a", Patch("person", "v2", "a", `spec: {color: null}`))
	both := twins(colored, nil, nil)
	newerOnly := Release{Versions: both.Versions[1:]}
	managers := []Finding{Error(stale, "metadata.managedFields")}
	run(t, forEachWriter(func(write writer) []Case {
		return []Case{{
			Name: "a manager's version is gone", Release: both, Want: managers,
			History: []Step{write("v2", "a", red), Touch("old", "v1", "a"), Upgrade(newerOnly), remove},
		}, {
			Name: "and the schema drops a field", Release: both, Want: append([]Finding{Error(lost, "spec.color")}, managers...),
			History: []Step{write("v2", "a", red), Touch("old", "v1", "a"), Upgrade(Release{Versions: []Version{{Name: "v2", Spec: sized}}})},
		}}
	})...)
}

func TestAnEditWhileTheWebhookWasDown(t *testing.T) {
	t.Parallel()
	in := install(t, env, Case{Name: "outage", Release: twins(colored, nil, nil), History: []Step{serverApply("v1", "a", red)}})
	in.Webhook.Swap(http.NotFoundHandler())
	must(t, in.Do(t.Context(), untracked("a", Patch("person", "v2", "a", `spec: {color: null}`)), Upgrade(in.Release)))
	// An earlier release would have wiped managedFields, so there the field has been lost.
	for release, want := range map[string]Finding{"v1.36.9": Error(lost, "spec.color"), "v1.37.0-eks-1": Warning(lost, "spec.color")} {
		in.Want = []Finding{want}
		verify(t, in, scanCases(t, answering("/version", func() *http.Response {
			w := httptest.NewRecorder()
			_, _ = w.WriteString(Encode(Doc{"gitVersion": release})) // A recorder does not fail.
			return w.Result()
		}), scan.Options{}, in))
	}
}
