// Package cluster reads CRDs and their objects from the API server. It never
// writes, and never watches.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	discoveryv1client "k8s.io/client-go/kubernetes/typed/discovery/v1"
	"k8s.io/client-go/rest"
)

// Client reads from one cluster. It is safe for concurrent use.
type Client struct {
	objects   dynamic.Interface
	crds      *apiextensionsclient.ApiextensionsV1Client
	core      corev1client.CoreV1Interface
	endpoints discoveryv1client.EndpointSlicesGetter
	discovery discovery.DiscoveryInterfaceWithContext
	transport http.RoundTripper
	server    *url.URL
}

// New returns a client for the cluster that cfg names.
func New(cfg *rest.Config) (*Client, error) {
	cfg = rest.CopyConfig(cfg)
	// Callers bound the requests in flight, and the server pushes back with 429.
	cfg.QPS, cfg.RateLimiter = -1, nil
	// Reading deprecated versions is the point.
	cfg.WarningHandlerWithContext = rest.NoWarnings{}
	// Compressing a page costs the server more than producing it.
	cfg.DisableCompression = true
	if cfg.UserAgent == "" {
		cfg.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper { return meteredTransport{delayTransport{next}} })

	httpClient, err := rest.HTTPClientFor(cfg)
	if err != nil {
		return nil, fmt.Errorf("setting up the connection: %w", err)
	}
	c := &Client{transport: httpClient.Transport}
	var errs [6]error
	c.server, _, errs[0] = rest.DefaultServerUrlFor(cfg)
	c.objects, errs[1] = newDynamicClient(cfg, httpClient)
	c.discovery, errs[2] = discovery.NewDiscoveryClientForConfigAndClient(cfg, httpClient)
	cfg.ContentType, cfg.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON
	c.crds, errs[3] = apiextensionsclient.NewForConfigAndClient(cfg, httpClient)
	c.core, errs[4] = corev1client.NewForConfigAndClient(cfg, httpClient)
	c.endpoints, errs[5] = discoveryv1client.NewForConfigAndClient(cfg, httpClient)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, fmt.Errorf("setting up the clients: %w", err)
	}
	return c, nil
}

// Namespace fetches one namespace by name.
func (c *Client) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	return retry(ctx, func(ctx context.Context) (*corev1.Namespace, error) {
		return c.core.Namespaces().Get(ctx, name, metav1.GetOptions{})
	})
}

// Release returns the API server's release of Kubernetes.
func (c *Client) Release(ctx context.Context) (*version.Version, error) {
	info, err := retry(ctx, c.discovery.ServerVersionWithContext)
	if err != nil {
		return nil, err
	}
	return version.ParseGeneric(info.GitVersion)
}

// ID returns the UID of the kube-system namespace, by which a cluster is
// commonly known, or "" if it may not be read.
func (c *Client) ID(ctx context.Context) (string, error) {
	namespace, err := c.core.Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("identifying the cluster: %w", err)
	}
	return string(namespace.UID), nil
}
