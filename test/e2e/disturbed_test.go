package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/scan"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
	"github.com/convaudit/convaudit/test/testenv"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// intercept returns a configuration whose reads of a case's objects pass through handle.
func intercept(in *Installed, handle func(r *http.Request, server http.RoundTripper) (*http.Response, error)) *rest.Config {
	cfg := rest.CopyConfig(in.Env.Config)
	cfg.Wrap(func(server http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if strings.HasPrefix(r.URL.Path, "/apis/"+in.Group()+"/") {
				return handle(r, server)
			}
			return server.RoundTrip(r)
		})
	})
	return cfg
}

// scanInterrupted audits a case, and lets something happen before the second read of its objects.
func scanInterrupted(t *testing.T, in *Installed, event Step) *audit.Report {
	t.Helper()
	var reads atomic.Int64
	happen := sync.OnceValue(func() error { return event(t.Context(), in) })
	report := scanCases(t, intercept(in, func(r *http.Request, server http.RoundTripper) (*http.Response, error) {
		if reads.Add(1) > 1 {
			_ = happen() // The error is checked below.
		}
		return server.RoundTrip(r)
	}), scan.Options{}, in)
	if reads.Load() < 2 {
		t.Fatal("the audit ended before the event")
	}
	must(t, happen())
	return report
}

func refusal(err *apierrors.StatusError) *http.Response {
	status := err.Status()
	status.Kind, status.APIVersion = "Status", "v1"
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_, _ = w.WriteString(Encode(status)) // A recorder does not fail.
	return w.Result()
}

// verifyHonest accepts a full and right audit, or one that says that it is
// incomplete and has no false finding.
func verifyHonest(t *testing.T, in *Installed, report *audit.Report) {
	t.Helper()
	if report.Complete {
		verify(t, in, report)
		return
	}
	for _, got := range findingsOf(report) {
		if got.Severity != v1alpha1.SeverityInfo && !slices.ContainsFunc(in.Want, func(want Finding) bool { return want.Matches(got) }) {
			t.Errorf("unexpected: %s", Describe(got))
		}
	}
}

// pagedCase has more objects than fit in a page, and a fault in the first and the last.
func pagedCase(name string) Case {
	c := atRiskCase(name)
	c.History = []Step{populate("v2", 600, func(int) string { return `spec: {size: 1}` }), create("v2", "a/a", red), create("v2", "z/z", red)}
	c.Want = []Finding{Warning(lost, "spec.color").On("a/a", "z/z")}
	return c
}

func TestRefusedReads(t *testing.T) {
	t.Parallel()
	in := install(t, env, pagedCase("refused"))
	expired := apierrors.NewResourceExpired("too old resource version")
	throttled := apierrors.NewTooManyRequests("storage is (re)initializing", 0)
	continues := func(r *http.Request) bool { return r.URL.Query().Get("continue") != "" }
	pinned := func(r *http.Request) bool { return r.URL.Query().Get("resourceVersionMatch") != "" }
	atV1 := func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/v1/") }
	always := func(*http.Request) bool { return true }

	tests := map[string]struct {
		refuse      func(*http.Request) bool
		with        *apierrors.StatusError
		times       int64
		mustRecover bool
	}{
		"410 on a later page":    {continues, expired, 1, true},
		"410 on a pinned list":   {pinned, expired, 1, true},
		"429 for a while":        {always, throttled, 3, true},
		"500 once":               {atV1, apierrors.NewInternalError(errors.New("etcdserver: leader changed")), 1, true},
		"410 every time":         {continues, expired, 1 << 30, false},
		"429 at one version":     {atV1, throttled, 1 << 30, false},
		"403 for the whole kind": {always, apierrors.NewForbidden(in.Resource("v2").GroupResource(), "", errors.New("no role")), 1 << 30, false},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var refused atomic.Int64
			report := scanCases(t, intercept(in, func(r *http.Request, server http.RoundTripper) (*http.Response, error) {
				if test.refuse(r) && refused.Add(1) <= test.times {
					return refusal(test.with), nil
				}
				return server.RoundTrip(r)
			}), scan.Options{}, in)
			if refused.Load() == 0 {
				t.Fatal("no request was refused")
			}
			if test.mustRecover && !report.Complete {
				t.Errorf("the audit gave up: %+v", report.Targets)
			}
			verifyHonest(t, in, report)
		})
	}
}

func TestAPIServerRestartsDuringTheAudit(t *testing.T) {
	t.Parallel()
	env, err := testenv.Start(testenv.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, env.Stop()) })
	in := install(t, env, atRiskCase("restart"))

	restarted := make(chan error, 1)
	report := scanInterrupted(t, in, func(ctx context.Context, _ *Installed) error {
		go func() { restarted <- env.RestartAPIServer() }()
		return testenv.Eventually(ctx, func(ctx context.Context) error {
			if env.Clientset.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error() == nil {
				return errors.New("the API server is still up")
			}
			return nil
		})
	})
	must(t, <-restarted)
	verifyHonest(t, in, report)
	verify(t, in, scanCases(t, env.Config, scan.Options{}, in))
}

func TestCRDChangesDuringTheAudit(t *testing.T) {
	t.Parallel()
	// Both releases are healthy. The schema of one with the converter of the other is not.
	release := func(older string) Release {
		return pair(sized.With(Fields{older: String}), colored, Rename("spec."+older, "spec.color"))
	}
	c := Case{Name: "changing", Release: release("hue"), History: []Step{Apply("v2", "a", red)}}

	t.Run("upgraded", func(t *testing.T) {
		t.Parallel()
		in := install(t, env, c)
		verifyHonest(t, in, scanInterrupted(t, in, Upgrade(release("tint"))))
	})
	t.Run("deleted", func(t *testing.T) {
		t.Parallel()
		in := install(t, env, c)
		report := scanInterrupted(t, in, func(ctx context.Context, in *Installed) error {
			if _, err := env.Kubectl(ctx, "delete", "crd", in.CRDName()); err != nil {
				return err
			}
			return testenv.Eventually(ctx, func(ctx context.Context) error { return in.Do(ctx, Refused("could not find", List("v1"))) })
		})
		if report.Complete {
			t.Fatalf("the audit of a deleted CRD is complete: %+v", report.Targets)
		}
		verifyHonest(t, in, report)
	})
}

func TestObjectsChangeDuringTheAudit(t *testing.T) {
	t.Parallel()
	const count = 600
	in := install(t, env, Case{
		Name: "busy", Release: pair(colored, sized.With(Fields{"hue": String}), Rename("spec.color", "spec.hue")),
		History: []Step{populate("v1", count, func(int) string { return red })},
	})
	// Before every read, objects change, appear and go at both ends of the list.
	var mu sync.Mutex
	round := 0
	churn := func(ctx context.Context) error {
		mu.Lock()
		defer mu.Unlock()
		round++
		var err error
		for _, object := range []string{"a-b/n1", "a0/n599"} {
			fresh, old := fmt.Sprintf("%s-%d", object, round), fmt.Sprintf("%s-%d", object, round-1)
			err = errors.Join(err, in.Do(ctx,
				Patch("controller", "v1", object, fmt.Sprintf(`spec: {size: %d, color: shade-%[1]d}`, round)),
				serverApply("v2", fresh, `spec: {hue: blue}`)))
			if round > 1 {
				err = errors.Join(err, in.Client("v2", old).Delete(ctx, path.Base(old), metav1.DeleteOptions{}))
			}
		}
		return err
	}
	report := scanCases(t, intercept(in, func(r *http.Request, server http.RoundTripper) (*http.Response, error) {
		if err := churn(t.Context()); err != nil {
			t.Error(err)
		}
		return server.RoundTrip(r)
	}), scan.Options{}, in)
	verify(t, in, report)
}

func TestMalformedMetadata(t *testing.T) {
	t.Parallel()
	// The object "b" is the malformed one. Its fault and its neighbor's must still be found.
	c := atRiskCase("malformed")
	c.History = []Step{Apply("v2", "a", red), ServerApply("garbled", "v2", "b", red)}
	c.Want = []Finding{Warning(lost, "spec.color").On("default/a", "default/b")}
	check := func(t *testing.T, in *Installed, report *audit.Report) {
		t.Helper()
		malformed := func(f v1alpha1.Finding) bool { return f.Reason == v1alpha1.ReasonMalformedMetadata }
		findings := findingsOf(report)
		if i := slices.IndexFunc(findings, malformed); i < 0 || findings[i].ObjectCount != 1 || findings[i].Objects[0].Name != "b" {
			t.Errorf("no finding names just the malformed object: %+v", findings)
		}
		must(t, in.Verify(slices.DeleteFunc(findings, malformed)))
	}

	for name, annotation := range map[string]string{"cut short": `{"spec": {"size"`, "not an object": `[1, 2]`} {
		t.Run("last-applied "+name, func(t *testing.T) {
			t.Parallel()
			in := install(t, env, c)
			must(t, in.Do(t.Context(), Update("person", "v2", "b", func(d Doc) { d.Annotate(corev1.LastAppliedConfigAnnotation, annotation) })))
			check(t, in, scanCases(t, env.Config, scan.Options{}, in))
		})
	}

	// The API server stores no malformed entry, so this one is garbled on the way.
	t.Run("managedFields", func(t *testing.T) {
		t.Parallel()
		in := install(t, env, c)
		must(t, in.Do(t.Context(), Patch("garbled", "v2", "b", `metadata: {labels: {garbled: "yes"}}`)))
		check(t, in, scanCases(t, intercept(in, func(r *http.Request, server http.RoundTripper) (*http.Response, error) {
			response, err := server.RoundTrip(r)
			if err != nil {
				return nil, err
			}
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			garbled := *response
			garbled.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(`"f:garbled"`), []byte(`"k:{arbled"`))))
			return &garbled, err
		}), scan.Options{}, in))
	})
}
