package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/convaudit/convaudit/internal/scan"
	"github.com/convaudit/convaudit/test/testenv"
)

// oneSeat lets a user have one request for custom resources in flight, and rejects the others.
const oneSeat = `
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: %[1]s}
spec: {type: Limited, limited: {nominalConcurrencyShares: 0, borrowingLimitPercent: 0, limitResponse: {type: Reject}}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: %[1]s}
spec:
  priorityLevelConfiguration: {name: %[1]s}
  matchingPrecedence: 100
  rules:
  - subjects: [{kind: User, user: {name: %[1]s}}]
    resourceRules: [{apiGroups: [%[1]s, %[2]s], resources: ["*"], verbs: ["*"], namespaces: ["*"], clusterScope: true}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: %[1]s}]
`

// API Priority and Fairness rejects in plain text, with the delay in a header alone.
func TestRetryAfterIsObeyed(t *testing.T) {
	t.Parallel()
	in, slow := install(t, env, atRiskCase("throttled")), install(t, env, atRiskCase("slow"))
	user := in.Group()
	_, err := env.KubectlWithInput(t.Context(), fmt.Sprintf(oneSeat, user, slow.Group()), "apply", "--filename=-")
	must(t, err)
	cfg := rest.CopyConfig(env.Config)
	cfg.Impersonate.UserName = user

	// A read that waits for a webhook takes the seat.
	seated, release := context.WithCancel(t.Context())
	defer release()
	slow.Webhook.Swap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		<-seated.Done()
		slow.Release.Convert.ServeHTTP(w, r)
	}))
	client, err := dynamic.NewForConfig(cfg)
	must(t, err)
	raw, err := rest.HTTPClientFor(cfg)
	must(t, err)
	must(t, testenv.Eventually(t.Context(), func(ctx context.Context) error {
		go func() {
			_, _ = client.Resource(slow.Resource("v1")).Namespace("default").Get(seated, "a", metav1.GetOptions{})
		}()
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, cfg.Host+"apis/"+in.Group()+"/v2/"+in.Plural(), nil)
		must(t, err)
		response, err := raw.Do(request)
		must(t, err)
		if response.Body.Close(); response.StatusCode != http.StatusTooManyRequests {
			return errors.New("the seat is free")
		}
		return nil
	}))

	var mu sync.Mutex
	notBefore, repeated := map[string]time.Time{}, 0
	watched := intercept(in, func(r *http.Request, server http.RoundTripper) (*http.Response, error) {
		mu.Lock()
		if earliest, rejected := notBefore[r.URL.String()]; rejected {
			if repeated++; time.Now().Before(earliest) {
				t.Errorf("%s was asked for again %s before the server wanted it", r.URL.Path, time.Until(earliest))
			}
			delete(notBefore, r.URL.String())
		}
		mu.Unlock()
		response, err := server.RoundTrip(r)
		if err == nil && response.StatusCode == http.StatusTooManyRequests {
			seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
			mu.Lock()
			defer mu.Unlock()
			notBefore[r.URL.String()] = time.Now().Add(time.Duration(seconds) * time.Second)
			release()
		}
		return response, err
	})
	watched.Impersonate = cfg.Impersonate
	verify(t, in, scanCases(t, watched, scan.Options{}, in))
	if repeated == 0 {
		t.Error("no request was rejected and repeated")
	}
}
