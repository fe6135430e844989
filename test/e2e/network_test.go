package e2e

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"

	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
	"github.com/convaudit/convaudit/test/testenv"
)

const egressConfig = `
apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}
`

// network is a control plane whose API server reaches Services and pods through
// a tunnel: an HTTP CONNECT proxy on a Unix socket that leads to loopback
// listeners. The server refuses a loopback address in an endpoint, so a pod's IP
// is only a name for one of those listeners, and is never dialed.
type network struct {
	*testenv.Env
	services atomic.Int64
	// backends maps an IP to the *testenv.Webhook behind it.
	backends sync.Map
	// carried holds the IPs that the server has asked for.
	carried sync.Map
}

func startNetwork(t *testing.T) *network {
	t.Helper()
	dir := t.TempDir()
	socket, config := filepath.Join(dir, "s"), filepath.Join(dir, "egress.yaml")
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket, Net: "unix"})
	must(t, err)
	n := &network{}
	serve(t, listener, n.tunnel)
	must(t, os.WriteFile(config, fmt.Appendf(nil, egressConfig, socket), 0o600))
	n.Env, err = testenv.Start(testenv.Options{APIServerFlags: map[string]string{"egress-selector-config-file": config}})
	must(t, err)
	t.Cleanup(func() { must(t, n.Stop()) })
	return n
}

// serve handles the connections of a listener until the test ends.
func serve(t *testing.T, listener net.Listener, handle func(net.Conn)) {
	t.Cleanup(func() { must(t, listener.Close()) })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
}

func (n *network) tunnel(client net.Conn) {
	reader := bufio.NewReader(client)
	request, err := http.ReadRequest(reader)
	if err != nil {
		return
	}
	n.carried.Store(request.URL.Hostname(), true)
	webhook, found := n.backends.Load(request.URL.Hostname())
	if !found {
		return
	}
	backend, err := net.DialTCP("tcp", nil, webhook.(*testenv.Webhook).Addr)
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

// service is a case's webhook behind a Service in the namespace default.
type service struct {
	*Installed
	network                      *network
	name, clusterIP, podIP, path string
	port                         int
}

// serviceOptions say how a Service differs from the usual.
type serviceOptions struct {
	// path replaces /convert in the CRD.
	path string
	// serverOnly leaves nothing at the cluster IP, as a NetworkPolicy does for all but the API server.
	serverOnly bool
	// noPod leaves the Service without endpoints.
	noPod bool
}

const serviceManifest = `
apiVersion: v1
kind: Service
metadata: {name: %s, namespace: default}
spec: {clusterIP: %s, ports: [{name: https, port: %d, targetPort: 9443}]}
`

// install plays a case's history, and then moves its webhook behind a Service.
// The case's first object must be "a", and convert to v1.
func (n *network) install(t *testing.T, c Case, opts serviceOptions) *service {
	t.Helper()
	number := 10 + n.services.Add(1)
	s := &service{
		Installed: install(t, n.Env, c), network: n, name: fmt.Sprint("converter-", number), path: cmp.Or(opts.path, "/convert"),
		clusterIP: fmt.Sprint("127.77.0.", number), podIP: fmt.Sprint("203.0.113.", number),
	}
	if opts.serverOnly {
		s.startWebhook(t, "127.0.0.1")
	} else {
		s.startWebhook(t, s.clusterIP)
	}
	s.port = s.Webhook.Addr.Port
	n.apply(t, fmt.Sprintf(serviceManifest, s.name, s.clusterIP, s.port))

	must(t, n.ApplyCRD(t.Context(), s.crd()))
	must(t, testenv.Eventually(t.Context(), func(ctx context.Context) error { return s.Do(ctx, Has("v1", "a", "metadata.name", "a")) }))
	if _, found := n.carried.Load(s.clusterIP); !found {
		t.Fatal("the API server does not use the tunnel, so it must not be given a pod IP")
	}

	if !opts.noPod {
		must(t, n.AddEndpoint(t.Context(), s.name, s.podIP, 9443))
	}
	return s
}

// crd returns the case's CRD, pointing at the Service and trusting its webhook.
func (s *service) crd() *apiextensionsv1.CustomResourceDefinition {
	crd := s.CRD(s.Release)
	crd.Spec.Conversion.Webhook.ClientConfig.URL = nil
	crd.Spec.Conversion.Webhook.ClientConfig.Service = &apiextensionsv1.ServiceReference{
		Namespace: "default", Name: s.name, Path: &s.path, Port: new(int32(s.port)),
	}
	return crd
}

// startWebhook replaces the Service's webhook by one with a new certificate authority.
func (s *service) startWebhook(t *testing.T, ip string) {
	t.Helper()
	must(t, s.Webhook.Close())
	var err error
	s.Webhook, err = s.Env.StartWebhookAt(ip, only("/convert", s.Release.Convert), s.name+".default.svc")
	must(t, err)
	s.network.backends.Store(s.clusterIP, s.Webhook)
	s.network.backends.Store(s.podIP, s.Webhook)
}

// only serves a handler at exactly one path.
func only(path string, handler http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle(path, handler)
	return mux
}

// proxied reports whether a request has gone through the service proxy.
func (s *service) proxied() bool {
	_, found := s.network.carried.Load(s.podIP)
	return found
}

func (n *network) apply(t *testing.T, manifests string) {
	t.Helper()
	_, err := n.KubectlWithInput(t.Context(), manifests, "apply", "--filename=-")
	must(t, err)
}

const accountManifest = `
apiVersion: v1
kind: ServiceAccount
metadata: {name: %[1]s, namespace: default}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: %[1]s}
rules:
- {apiGroups: ["*"], resources: ["*"], verbs: [get, list]}
- {apiGroups: [""], resources: [services/proxy], verbs: [%[2]s]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}
subjects: [{kind: ServiceAccount, name: %[1]s, namespace: default}]
`

// account returns the configuration of a ServiceAccount that may read
// everything, and has one verb on the service proxy.
func (n *network) account(t *testing.T, name, proxyVerb string) *rest.Config {
	t.Helper()
	n.apply(t, fmt.Sprintf(accountManifest, name, proxyVerb))
	must(t, testenv.Eventually(t.Context(), func(ctx context.Context) error {
		_, err := n.Kubectl(ctx, "auth", "can-i", proxyVerb, "services", "--subresource=proxy", "--as=system:serviceaccount:default:"+name)
		return err
	}))
	cfg, err := n.ServiceAccountConfig(t.Context(), "default", name)
	must(t, err)
	return cfg
}
