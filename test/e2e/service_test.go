package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/scan"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
	"github.com/convaudit/convaudit/test/testenv"
)

const (
	clusterIP = "127.77.0.10"
	// podIP is only a name for the tunnel, and is never dialed. The API server
	// refuses a loopback address in an endpoint.
	podIP = "203.0.113.10"
)

const serviceManifest = `
apiVersion: v1
kind: Service
metadata: {name: converter, namespace: default}
spec: {clusterIP: %s, ports: [{name: https, port: %d, targetPort: 9443}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: auditor, namespace: default}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: auditor}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: auditor, namespace: default}]
`

const podManifest = `
apiVersion: v1
kind: Pod
metadata: {name: converter, namespace: default}
spec: {containers: [{name: converter, image: converter}]}
---
apiVersion: v1
kind: Endpoints
metadata: {name: converter, namespace: default}
subsets:
- addresses: [{ip: %[1]s, targetRef: {kind: Pod, namespace: default, name: converter}}]
  ports: [{name: https, port: 9443}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: converter, namespace: default, labels: {kubernetes.io/service-name: converter}}
addressType: IPv4
endpoints: [{addresses: [%[1]s], targetRef: {kind: Pod, namespace: default, name: converter}}]
ports: [{name: https, port: 9443}]
`

const egressConfig = `
apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}
`

func TestWaysToTheWebhook(t *testing.T) {
	t.Parallel()
	network := startTunnel(t)
	env, err := testenv.Start(testenv.Options{APIServerFlags: map[string]string{"egress-selector-config-file": network.config}})
	must(t, err)
	t.Cleanup(func() { must(t, env.Stop()) })

	in := install(t, env, atRiskCase("service"))
	spy := &credentialSpy{next: in.Release.Convert}
	in.Webhook.Swap(spy)
	service, err := env.StartWebhookAt(clusterIP, spy, "converter.default.svc")
	must(t, err)
	network.backend.Store(service.Addr)
	_, err = env.KubectlWithInput(t.Context(), fmt.Sprintf(serviceManifest, clusterIP, service.Addr.Port), "apply", "--filename=-")
	must(t, err)
	token, err := env.ServiceAccountConfig(t.Context(), "default", "auditor")
	must(t, err)

	auditWithEachCredential := func(t *testing.T, opts scan.Options) {
		for name, cfg := range map[string]*rest.Config{"token": token, "client certificate": env.Config} {
			verify(t, in, scanCases(t, cfg, opts, in))
			if requests, leaks := spy.take(); requests == 0 || len(leaks) > 0 {
				t.Errorf("with a %s, the webhook got %d requests from the auditor, with the credentials %q; want some, with none", name, requests, leaks)
			}
		}
	}
	t.Run("URL", func(t *testing.T) { auditWithEachCredential(t, scan.Options{}) })

	crd := in.CRD(in.Release)
	crd.Spec.Conversion.Webhook.ClientConfig = &apiextensionsv1.WebhookClientConfig{
		Service:  &apiextensionsv1.ServiceReference{Namespace: "default", Name: "converter", Path: new("/convert"), Port: new(int32(service.Addr.Port))},
		CABundle: service.CABundle,
	}
	must(t, env.ApplyCRD(t.Context(), crd))
	must(t, testenv.Eventually(t.Context(), func(ctx context.Context) error { return in.Do(ctx, Lacks("v1", "a", "spec.color")) }))
	if !network.carried(clusterIP) {
		t.Fatal("the API server does not use the tunnel, so it must not be given a pod IP")
	}

	t.Run("cluster IP", func(t *testing.T) { auditWithEachCredential(t, scan.Options{DialServices: true}) })

	t.Run("service proxy without endpoints", func(t *testing.T) {
		report := scanCases(t, token, scan.Options{}, in)
		if skipped := targetOf(t, in, report).Skipped; report.Complete || !skippedFor(skipped, v1alpha1.SkipWebhookUnavailable) {
			t.Errorf("complete is %t with skips %+v, want checks skipped because the webhook is unavailable", report.Complete, skipped)
		}
	})

	t.Run("service proxy", func(t *testing.T) {
		_, err := env.KubectlWithInput(t.Context(), fmt.Sprintf(podManifest, podIP), "apply", "--filename=-")
		must(t, err)
		_, err = env.Kubectl(t.Context(), "patch", "pod", "converter", "--subresource=status", "--type=merge",
			fmt.Sprintf(`--patch={"status": {"podIP": %[1]q, "podIPs": [{"ip": %[1]q}]}}`, podIP))
		must(t, err)
		auditWithEachCredential(t, scan.Options{})
		if !network.carried(podIP) {
			t.Error("no request went through the service proxy")
		}
	})
}

// credentialSpy notes the credentials on the auditor's requests.
type credentialSpy struct {
	next http.Handler

	mu       sync.Mutex
	requests int
	leaks    []string
}

func (s *credentialSpy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !fromAPIServer(r) {
		s.note(r)
	}
	s.next.ServeHTTP(w, r)
}

func (s *credentialSpy) note(r *http.Request) {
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

func (s *credentialSpy) take() (requests int, leaks []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests, leaks = s.requests, s.leaks
	s.requests, s.leaks = 0, nil
	return requests, leaks
}

// tunnel stands in for the cluster's network. It is an HTTP CONNECT proxy on a
// Unix socket that leads to one loopback listener, whatever address is asked for.
type tunnel struct {
	// config is the path of the API server's egress configuration.
	config  string
	backend atomic.Pointer[net.TCPAddr]
	asked   sync.Map
}

func startTunnel(t *testing.T) *tunnel {
	t.Helper()
	dir := t.TempDir()
	socket := filepath.Join(dir, "s")
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket, Net: "unix"})
	must(t, err)
	t.Cleanup(func() { must(t, listener.Close()) })
	tunnel := &tunnel{config: filepath.Join(dir, "egress.yaml")}
	must(t, os.WriteFile(tunnel.config, fmt.Appendf(nil, egressConfig, socket), 0o600))
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go tunnel.serve(conn)
		}
	}()
	return tunnel
}

func (t *tunnel) serve(client net.Conn) {
	defer client.Close()
	reader := bufio.NewReader(client)
	request, err := http.ReadRequest(reader)
	if err != nil {
		return
	}
	t.asked.Store(request.URL.Hostname(), true)
	backend, err := net.DialTCP("tcp", nil, t.backend.Load())
	if err != nil {
		return
	}
	// A failure of any of these ends the connection, which is all that there is to do.
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		defer backend.Close()
		_, _ = io.Copy(backend, reader)
	}()
	_, _ = io.Copy(client, backend)
}

func (t *tunnel) carried(ip string) bool {
	_, ok := t.asked.Load(ip)
	return ok
}
