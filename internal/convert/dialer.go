package convert

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
)

// Services is how a Dialer gets to a webhook's Service.
type Services interface {
	// ServiceHost returns the address at which the API server dials a Service.
	ServiceHost(ctx context.Context, namespace, name string) (string, error)
	// ServiceProxy returns the API server's proxy URL for a Service's port, and
	// a transport that authenticates to the API server. The server drops the
	// credentials before it passes a request on.
	ServiceProxy(namespace, name string, port int32) (string, http.RoundTripper)
}

// Dialer opens the endpoints of conversion webhooks, and bounds the requests
// in flight to each. It is safe for concurrent use.
type Dialer struct {
	Services Services
	// Direct reaches Services at their own address and not through the proxy.
	Direct bool
	// Concurrency is the number of requests in flight to one webhook.
	Concurrency int

	// slots is keyed by URL, and transports by route: the CRDs of one project
	// share a webhook.
	slots, transports sync.Map
}

// route is what makes a connection to a webhook reusable.
type route struct{ caBundle, address string }

// Webhook returns a client for a CRD's conversion, or nil for strategy None.
// If there is no way to the webhook, the client's calls say why.
func (d *Dialer) Webhook(ctx context.Context, conversion *apiextensionsv1.CustomResourceConversion) *Webhook {
	if conversion == nil || conversion.Strategy != apiextensionsv1.WebhookConverter {
		return nil
	}
	endpoint, err := d.endpoint(ctx, conversion.Webhook)
	if err != nil {
		return UnavailableWebhook(err.Error())
	}
	return newWebhook(ctx, endpoint)
}

func (d *Dialer) endpoint(ctx context.Context, webhook *apiextensionsv1.WebhookConversion) (*Endpoint, error) {
	if webhook == nil || webhook.ClientConfig == nil || webhook.ClientConfig.URL == nil && webhook.ClientConfig.Service == nil {
		return nil, errors.New("the CRD names no conversion webhook")
	}
	// Like the server, speak the first listed version that is known.
	known := slices.IndexFunc(webhook.ConversionReviewVersions, func(v string) bool { return v == "v1" || v == "v1beta1" })
	if known < 0 {
		return nil, errors.New("the webhook speaks neither v1 nor v1beta1 of ConversionReview")
	}
	e := &Endpoint{reviewVersion: reviewV1, client: &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if webhook.ConversionReviewVersions[known] == "v1beta1" {
		e.reviewVersion = reviewV1beta1
	}

	var err error
	if config := webhook.ClientConfig; config.URL != nil {
		err = d.toURL(e, *config.URL, config.CABundle)
	} else {
		err = d.toService(ctx, e, config.Service, config.CABundle)
	}
	if err != nil {
		return nil, err
	}
	slots, _ := d.slots.LoadOrStore(e.url, make(chan struct{}, max(d.Concurrency, 1)))
	e.slots = slots.(chan struct{})
	return e, nil
}

func (d *Dialer) toURL(e *Endpoint, address string, caBundle []byte) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "https" || parsed.Host == "" || parsed.User != nil {
		return errors.New("the webhook's URL must start with https:// and hold no user name or password")
	}
	e.name, e.url = "at "+parsed.Host, address
	e.client.Transport, err = d.transport(route{caBundle: string(caBundle)})
	return err
}

func (d *Dialer) toService(ctx context.Context, e *Endpoint, service *apiextensionsv1.ServiceReference, caBundle []byte) error {
	port, path := ptr.Deref(service.Port, 443), "/"+strings.TrimPrefix(ptr.Deref(service.Path, ""), "/")
	e.name = "Service " + service.Namespace + "/" + service.Name
	if !d.Direct {
		e.proxied = true
		e.url, e.client.Transport = d.Services.ServiceProxy(service.Namespace, service.Name, port)
		e.url += (&url.URL{Path: path}).EscapedPath()
		return nil
	}
	host, err := d.Services.ServiceHost(ctx, service.Namespace, service.Name)
	if err != nil {
		return fmt.Errorf("cannot look up the webhook %s: %w", e.name, err)
	}
	// The certificate is for the Service's DNS name, whatever address is dialled.
	portText := strconv.Itoa(int(port))
	e.url = (&url.URL{Scheme: "https", Host: net.JoinHostPort(service.Name+"."+service.Namespace+".svc", portText), Path: path}).String()
	e.client.Transport, err = d.transport(route{caBundle: string(caBundle), address: net.JoinHostPort(host, portText)})
	return err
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
	var proxy func(*http.Request) (*url.URL, error)
	if r.address == "" {
		proxy = http.ProxyFromEnvironment
	}
	transport, _ := d.transports.LoadOrStore(r, &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return (&net.Dialer{Timeout: reviewTimeout}).DialContext(ctx, network, cmp.Or(r.address, address))
		},
		Proxy:               proxy,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: reviewTimeout,
		MaxIdleConnsPerHost: max(d.Concurrency, 1),
		IdleConnTimeout:     30 * time.Second,
		DisableCompression:  true,
	})
	return transport.(*http.Transport), nil
}
