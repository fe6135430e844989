package convert

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
)

// serviceConnectTimeout bounds the connection to a Service, and again its
// handshake. A NetworkPolicy drops packets without a word, and the service proxy
// needs the rest of a review's time.
const serviceConnectTimeout = 6 * time.Second

// Services is how a Dialer gets to a webhook's Service.
type Services interface {
	// ServiceAddress returns the host and port at which the API server dials a Service's port.
	ServiceAddress(ctx context.Context, namespace, name string, port int32) (string, error)
	// ServiceProxy returns the API server's proxy URL for a Service's port, and
	// a transport that authenticates to the API server. The server drops the
	// credentials before it passes a request on.
	ServiceProxy(namespace, name string, port int32) (string, http.RoundTripper)
}

// Dialer opens the endpoints of conversion webhooks, and bounds the requests
// in flight to each. It is safe for concurrent use.
type Dialer struct {
	Services Services
	// Direct tries a Service's own address before the service proxy.
	Direct bool
	// Concurrency is the number of requests in flight to one webhook.
	Concurrency int

	// traffic is keyed by URL, and transports by route: the CRDs of one project
	// share a webhook.
	traffic, transports sync.Map
}

// route is what makes a connection to a webhook reusable.
type route struct{ caBundle, address string }

// Webhook returns a client for a CRD's conversion, or nil for strategy None.
// If there is no way to the webhook, the client's calls say why.
func (d *Dialer) Webhook(ctx context.Context, crdName string, conversion *apiextensionsv1.CustomResourceConversion) *Webhook {
	if conversion == nil || conversion.Strategy != apiextensionsv1.WebhookConverter {
		return nil
	}
	endpoint, err := d.endpoint(ctx, crdName, conversion.Webhook)
	if err != nil {
		return UnavailableWebhook(err.Error())
	}
	return newWebhook(ctx, endpoint)
}

func (d *Dialer) endpoint(ctx context.Context, crdName string, webhook *apiextensionsv1.WebhookConversion) (*Endpoint, error) {
	if webhook == nil || webhook.ClientConfig == nil || webhook.ClientConfig.URL == nil && webhook.ClientConfig.Service == nil {
		return nil, errors.New("the CRD names no conversion webhook")
	}
	// Like the server, speak the first listed version that is known.
	known := slices.IndexFunc(webhook.ConversionReviewVersions, func(v string) bool { return v == "v1" || v == "v1beta1" })
	if known < 0 {
		return nil, errors.New("the webhook speaks neither v1 nor v1beta1 of ConversionReview")
	}
	e := &Endpoint{reviewVersion: reviewV1}
	if webhook.ConversionReviewVersions[known] == "v1beta1" {
		e.reviewVersion = reviewV1beta1
	}

	config := webhook.ClientConfig
	address, err := addressOf(config)
	if err != nil {
		return nil, err
	}
	// The server takes a bundle of whitespace for none.
	r := route{caBundle: string(bytes.TrimSpace(config.CABundle))}
	if config.URL != nil {
		e.name, e.ways = "at "+address.Host, []way{{url: address.String()}}
		e.ways[0].transport, err = d.transport(r)
	} else {
		e.name = "Service " + config.Service.Namespace + "/" + config.Service.Name
		e.ways, err = d.waysToService(ctx, crdName, config.Service, address, r)
	}
	if err != nil {
		return nil, err
	}
	shared, _ := d.traffic.LoadOrStore(address.String(), &traffic{slots: make(chan struct{}, max(d.Concurrency, 1))})
	e.traffic = shared.(*traffic)
	return e, nil
}

// addressOf returns the URL to which the API server posts its reviews.
func addressOf(config *apiextensionsv1.WebhookClientConfig) (address *url.URL, err error) {
	if config.URL != nil {
		if address, err = url.Parse(*config.URL); err != nil || address.Scheme != "https" || address.Host == "" || address.User != nil {
			return nil, errors.New("the webhook's URL must start with https:// and hold no user name or password")
		}
	} else {
		// The certificate is for the Service's DNS name, whatever address is dialled.
		service := config.Service
		host := net.JoinHostPort(service.Name+"."+service.Namespace+".svc", strconv.Itoa(int(ServicePort(service))))
		address = &url.URL{Scheme: "https", Host: host, Path: ptr.Deref(service.Path, "")}
	}
	// The server cleans the path, and so drops a trailing slash.
	address.Path, address.RawPath = path.Join("/", address.Path), ""
	return address, nil
}

// ServicePort returns the port of a webhook's Service.
func ServicePort(service *apiextensionsv1.ServiceReference) int32 {
	return ptr.Deref(service.Port, 443)
}

func (d *Dialer) waysToService(ctx context.Context, crdName string, service *apiextensionsv1.ServiceReference, address *url.URL, r route) ([]way, error) {
	proxy := way{proxied: true}
	proxy.url, proxy.transport = d.Services.ServiceProxy(service.Namespace, service.Name, ServicePort(service))
	proxy.url += address.EscapedPath()
	if !d.Direct {
		proxy.forbidden = fmt.Sprintf("reaching the webhook Service %s/%s from outside the cluster needs permission to create services/proxy in its namespace",
			service.Namespace, service.Name)
		return []way{proxy}, nil
	}
	proxy.forbidden = fmt.Sprintf("if a NetworkPolicy admits only the API server, let the operator go through the service proxy: "+
		`run "convaudit init %s --service-proxy --rbac-only | kubectl apply -f -"`, crdName)

	direct := way{url: address.String()}
	var err error
	if r.address, err = d.Services.ServiceAddress(ctx, service.Namespace, service.Name, ServicePort(service)); err != nil {
		direct.closed = fmt.Errorf("cannot look up the webhook Service %s/%s: %w", service.Namespace, service.Name, err)
		if !apierrors.IsForbidden(err) {
			return nil, direct.closed
		}
	} else if direct.transport, err = d.transport(r); err != nil {
		return nil, err
	}
	return []way{direct, proxy}, nil
}

// transport returns connections that carry no credentials.
func (d *Dialer) transport(r route) (http.RoundTripper, error) {
	if transport, found := d.transports.Load(r); found {
		return transport.(*http.Transport), nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if r.caBundle != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(r.caBundle)) {
			return nil, errors.New("the webhook's CA bundle holds no PEM certificate")
		}
	}
	proxy, timeout := http.ProxyFromEnvironment, ReviewTimeout
	if r.address != "" {
		proxy, timeout = nil, serviceConnectTimeout
	}
	transport, _ := d.transports.LoadOrStore(r, &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return (&net.Dialer{Timeout: timeout}).DialContext(ctx, network, cmp.Or(r.address, address))
		},
		Proxy:               proxy,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: timeout,
		MaxIdleConnsPerHost: max(d.Concurrency, 1),
		IdleConnTimeout:     30 * time.Second,
		DisableCompression:  true,
	})
	return transport.(*http.Transport), nil
}
