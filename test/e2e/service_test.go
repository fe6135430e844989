package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/scan"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
	"github.com/convaudit/convaudit/test/testenv"
)

// The operator and a command in a pod dial a Service. Other commands go through the service proxy.
var (
	inside, outside = scan.Options{DialServices: true}, scan.Options{}
	places          = map[string]scan.Options{"inside": inside, "outside": outside}
)

func TestWebhookBehindAService(t *testing.T) {
	t.Parallel()
	n := startNetwork(t)
	for name, test := range map[string]func(*testing.T, *network){
		"credentials":       testNoCredentialReachesTheWebhook,
		"no endpoints":      testServiceWithoutEndpoints,
		"leads nowhere":     testServiceThatLeadsNowhere,
		"trailing slash":    testServicePathWithTrailingSlash,
		"panic":             testObjectThatPanicsTheConverter,
		"drops":             testDroppedConnectionsBlameNoObject,
		"certificate":       testCertificateThatTheServerRefuses,
		"server shut out":   testWebhookThatOnlyTheServerCannotReach,
		"old object":        testCertificateWithOneServedVersion,
		"random drops":      testRandomDropsBlameNoObject,
		"network policy":    testWebhookThatAdmitsOnlyTheServer,
		"wrong certificate": testWrongCertificateIsNotBypassed,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, n)
		})
	}
}

// verifyGap fails unless the audit is incomplete for want of the webhook, says
// all these words, and has no false finding.
func verifyGap(t *testing.T, in *Installed, report *audit.Report, words ...string) {
	t.Helper()
	verifyHonest(t, in, report)
	skipped := targetOf(t, in, report).Skipped
	if report.Complete || !skippedFor(skipped, v1alpha1.SkipWebhookUnavailable) {
		t.Fatalf("complete is %t with skips %+v, want checks skipped because the webhook is unavailable", report.Complete, skipped)
	}
	for _, word := range words {
		if !strings.Contains(skipped[0].Because, word) {
			t.Errorf("the gap %q lacks %q", skipped[0].Because, word)
		}
	}
}

// healthyCase has no finding, so that nothing but a gap can keep it from being clean.
func healthyCase(name string) Case {
	return Case{Name: name, Release: twins(colored, nil, nil), History: []Step{Apply("v2", "a", red), create("v2", "b", red)}}
}

func testNoCredentialReachesTheWebhook(t *testing.T, n *network) {
	byURL, s := install(t, n.Env, atRiskCase("url")), n.install(t, atRiskCase("service"), serviceOptions{})
	spy := &spy{next: s.Release.Convert}
	byURL.Webhook.Swap(spy)
	s.Webhook.Swap(spy)
	credentials := map[string]*rest.Config{"token": n.account(t, "spied", "create"), "client certificate": n.Config}
	for _, way := range []struct {
		name    string
		in      *Installed
		opts    scan.Options
		proxied bool
	}{{"URL", byURL, outside, false}, {"cluster IP", s.Installed, inside, false}, {"service proxy", s.Installed, outside, true}} {
		for credential, cfg := range credentials {
			verify(t, way.in, scanCases(t, cfg, way.opts, way.in))
			if requests, leaks := spy.take(); requests == 0 || len(leaks) > 0 {
				t.Errorf("%s with a %s: the webhook got %d requests from the auditor, with the credentials %q; want some, with none", way.name, credential, requests, leaks)
			}
		}
		if s.proxied() != way.proxied {
			t.Errorf("%s: use of the service proxy is %t", way.name, s.proxied())
		}
	}
}

func testServiceWithoutEndpoints(t *testing.T, n *network) {
	s := n.install(t, atRiskCase("no endpoints"), serviceOptions{noPod: true})
	verifyGap(t, s.Installed, scanCases(t, n.Config, outside, s.Installed), "service proxy cannot reach")
}

// The webhook serves /convert alone, and the server has converted through it.
func testServicePathWithTrailingSlash(t *testing.T, n *network) {
	s := n.install(t, atRiskCase("slash"), serviceOptions{path: "/convert/"})
	for _, opts := range places {
		verify(t, s.Installed, scanCases(t, n.Config, opts, s.Installed))
	}
}

func TestURLWithTrailingSlash(t *testing.T) {
	t.Parallel()
	in := install(t, env, atRiskCase("slash"))
	in.Webhook.Swap(only("/convert", in.Release.Convert))
	in.Webhook.URL += "/"
	must(t, env.ApplyCRD(t.Context(), in.CRD(in.Release)))
	must(t, in.Do(t.Context(), Lacks("v1", "a", "spec.color")))
	verify(t, in, scanCases(t, env.Config, outside, in))
}

func panicOnFatal(d Doc) {
	if d.Text("spec.color") == "fatal" {
		panic("no such color")
	}
}

func testObjectThatPanicsTheConverter(t *testing.T, n *network) {
	c := atRiskCase("panic")
	c.Release = pair(sized, colored, UpDown(nil, chain(panicOnFatal, drop("spec.color"))))
	c.Want = append(c.Want, Warning(failed, "").On("default/0-first", "default/z-last"))
	s := n.install(t, c, serviceOptions{})
	// The first may fail before the webhook has shown that it works at all.
	must(t, s.Do(t.Context(), create("v2", "0-first", `spec: {color: fatal}`), create("v2", "z-last", `spec: {color: fatal}`)))
	if _, err := s.Get(t.Context(), "v1", "z-last"); err == nil {
		t.Fatal("the API server converts the object")
	}
	for _, opts := range places {
		verify(t, s.Installed, scanCases(t, n.Config, opts, s.Installed))
	}
}

func testDroppedConnectionsBlameNoObject(t *testing.T, n *network) {
	s := n.install(t, healthyCase("drops"), serviceOptions{})
	// dropping hangs up on those of the auditor's requests whose numbers it picks.
	dropping := func(pick func(int64) bool) *atomic.Bool {
		var requests atomic.Int64
		var dropped atomic.Bool
		s.Webhook.Swap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !fromAPIServer(r) && pick(requests.Add(1)) {
				dropped.Store(true)
				panic(http.ErrAbortHandler)
			}
			s.Release.Convert.ServeHTTP(w, r)
		}))
		return &dropped
	}
	for _, opts := range places {
		for at := int64(1); at <= 4; at++ {
			dropped := dropping(func(request int64) bool { return request == at })
			verify(t, s.Installed, scanCases(t, n.Config, opts, s.Installed))
			if !dropped.Load() {
				t.Fatalf("the audit made fewer than %d requests", at)
			}
			dropping(func(request int64) bool { return request >= at })
			verifyGap(t, s.Installed, scanCases(t, n.Config, opts, s.Installed))
		}
	}
}

func testRandomDropsBlameNoObject(t *testing.T, n *network) {
	s := n.install(t, healthyCase("random drops"), serviceOptions{})
	for _, rate := range []float64{0.3, 0.5, 0.7} {
		// Which requests fail depends on their order, which differs from run to run.
		var mu sync.Mutex
		dice := rand.New(rand.NewPCG(1, 2))
		s.Webhook.Swap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			drop := !fromAPIServer(r) && dice.Float64() < rate
			mu.Unlock()
			if drop {
				panic(http.ErrAbortHandler)
			}
			s.Release.Convert.ServeHTTP(w, r)
		}))
		for range 8 {
			verifyHonest(t, s.Installed, scanCases(t, n.Config, outside, s.Installed))
		}
	}
}

// warmCache returns once the server lists a version without the webhook, and the audit is complete.
func (s *service) warmCache(t *testing.T, version string) {
	t.Helper()
	must(t, testenv.Eventually(t.Context(), func(ctx context.Context) error {
		_, err := s.Env.Kubectl(ctx, "get", "--raw", fmt.Sprintf("/apis/%s/%s/%s?resourceVersion=0", s.Group(), version, s.Plural()))
		return err
	}))
	if report := scanCases(t, s.Env.Config, outside, s.Installed); !report.Complete {
		t.Fatalf("the audit is incomplete: %+v", report.Targets)
	}
}

// The service proxy accepts any certificate, and the lists come from a cache.
func testCertificateThatTheServerRefuses(t *testing.T, n *network) {
	s := n.install(t, healthyCase("certificate"), serviceOptions{serverOnly: true})
	s.warmCache(t, "v1")
	s.startWebhook(t, "127.0.0.1")
	spy := &spy{next: s.Release.Convert}
	s.Webhook.Swap(spy)
	if _, err := s.Get(t.Context(), "v1", "a"); err == nil {
		t.Fatal("the API server accepts the certificate")
	}
	s.Want = []Finding{webhookOutage}
	for _, opts := range places {
		verifyOutage(t, s.Installed, scanCases(t, n.Config, opts, s.Installed), "caBundle")
	}
	// refusing answers every get of the first object with an error.
	refusing := func(err *apierrors.StatusError) *rest.Config {
		return intercept(s.Installed, func(r *http.Request, server http.RoundTripper) (*http.Response, error) {
			if path.Base(r.URL.Path) == "a" {
				return refusal(err), nil
			}
			return server.RoundTrip(r)
		})
	}
	resource := s.Resource("").GroupResource()
	verifyGap(t, s.Installed, scanCases(t, refusing(apierrors.NewNotFound(resource, "a")), outside, s.Installed), "certificate")
	report := scanCases(t, refusing(apierrors.NewForbidden(resource, "a", errors.New("no role"))), outside, s.Installed)
	if skipped := targetOf(t, s.Installed, report).Skipped; !skippedFor(skipped, v1alpha1.SkipForbidden) {
		t.Errorf("without the right to get an object, the skips are %+v", skipped)
	}
	if requests, _ := spy.take(); requests > 0 {
		t.Errorf("%d requests went to a webhook that is not trusted", requests)
	}
}

// Only the object that is still stored at v1 needs the webhook, and it is not the first.
func testCertificateWithOneServedVersion(t *testing.T, n *network) {
	c := healthyCase("one version")
	c.Release = storing("v1", c.Release)
	c.History = []Step{create("v1", "z", red), create("v1", "a", red)}
	c.Want = []Finding{Warning(stale, "metadata.managedFields"), Warning(stale, "status.storedVersions")}
	s := n.install(t, c, serviceOptions{serverOnly: true})
	s.Release.Storage, s.Release.Versions[0].Unserved = "v2", true
	must(t, n.ApplyCRD(t.Context(), s.crd()))
	must(t, s.Do(t.Context(), Touch("controller", "v2", "a")))
	s.warmCache(t, "v2")

	s.startWebhook(t, "127.0.0.1")
	must(t, s.Do(t.Context(), Has("v2", "a", "spec.color", "red"), Refused("certificate", Has("v2", "z", "spec.color", "red"))))
	spy := &spy{next: s.Release.Convert}
	s.Webhook.Swap(spy)
	s.Want = append(s.Want, webhookOutage)
	verifyOutage(t, s.Installed, scanCases(t, n.Config, outside, s.Installed), "certificate")
	if requests, _ := spy.take(); requests > 0 {
		t.Errorf("%d requests went to a webhook that is not trusted", requests)
	}
}

func testWebhookThatOnlyTheServerCannotReach(t *testing.T, n *network) {
	c := healthyCase("shut out")
	c.Release = twins(colored, nil, panicOnFatal)
	s := n.install(t, c, serviceOptions{})
	s.warmCache(t, "v1")
	s.Webhook.Swap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fromAPIServer(r) {
			http.Error(w, "s3cr3t", http.StatusForbidden)
			return
		}
		s.Release.Convert.ServeHTTP(w, r)
	}))
	scanFromEachPlace := func() {
		for _, opts := range places {
			report := scanCases(t, n.Config, opts, s.Installed)
			verifyOutage(t, s.Installed, report, "fails the server's calls")
			if strings.Contains(Encode(report), "s3cr3t") {
				t.Errorf("the report quotes the webhook: %s", Encode(report))
			}
		}
	}
	s.Want = []Finding{webhookOutage}
	scanFromEachPlace()

	// A first object that fails for everyone is no excuse for the server.
	must(t, s.Do(t.Context(), create("v2", "0-first", `spec: {color: fatal}`)))
	s.Want = append(s.Want, Warning(failed, "").On("default/0-first"))
	scanFromEachPlace()
}

func testWebhookThatAdmitsOnlyTheServer(t *testing.T, n *network) {
	granted, ungranted := n.account(t, "granted", "create"), n.account(t, "ungranted", "get")
	// What a policy does to a connection depends on the network plugin.
	for name, policy := range map[string]func(net.Conn){
		"refuses": nil,
		"resets":  func(net.Conn) {},
		"ignores": func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := n.install(t, atRiskCase(name), serviceOptions{serverOnly: true})
			if policy != nil {
				listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(s.clusterIP), Port: s.port})
				must(t, err)
				serve(t, listener, policy)
			}
			verifyGap(t, s.Installed, scanCases(t, ungranted, inside, s.Installed), "cannot connect", "convaudit init "+s.CRDName()+" --service-proxy")
			verify(t, s.Installed, scanCases(t, granted, inside, s.Installed))
		})
	}
}

// Something else answers at the cluster IP. The unverified way must not be taken instead.
func testWrongCertificateIsNotBypassed(t *testing.T, n *network) {
	s := n.install(t, healthyCase("impostor"), serviceOptions{})
	impostor := s.Webhook
	genuine, err := s.Env.StartWebhookAt("127.0.0.1", s.Release.Convert, s.name+".default.svc")
	must(t, err)
	n.backends.Store(s.clusterIP, genuine)
	n.backends.Store(s.podIP, genuine)
	s.Webhook = genuine
	must(t, n.ApplyCRD(t.Context(), s.crd()))
	impostor.Swap(http.NotFoundHandler())
	must(t, testenv.Eventually(t.Context(), func(ctx context.Context) error { return s.Do(ctx, Has("v1", "a", "spec.color", "red")) }))

	verifyGap(t, s.Installed, scanCases(t, n.Config, inside, s.Installed), "certificate")
	if s.proxied() {
		t.Error("the audit went through the service proxy")
	}
}

// spy counts the auditor's requests, and notes their credentials.
type spy struct {
	next http.Handler

	mu       sync.Mutex
	requests int
	leaks    []string
}

func (s *spy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !fromAPIServer(r) {
		s.note(r)
	}
	s.next.ServeHTTP(w, r)
}

func (s *spy) note(r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	if len(r.TLS.PeerCertificates) > 0 {
		s.leaks = append(s.leaks, "a client certificate")
	}
	for name := range r.Header {
		if strings.HasSuffix(name, "Authorization") || strings.HasPrefix(name, "Impersonate-") || name == "Cookie" {
			s.leaks = append(s.leaks, name)
		}
	}
}

func (s *spy) take() (requests int, leaks []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests, leaks = s.requests, s.leaks
	s.requests, s.leaks = 0, nil
	return requests, leaks
}
