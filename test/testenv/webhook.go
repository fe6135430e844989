package testenv

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"path"
	"sync/atomic"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/cert"
)

// Converter converts obj in place between two versions, given without their
// group. The caller sets apiVersion.
type Converter func(obj map[string]any, from, to string) error

// ServeHTTP answers a ConversionReview of either version.
func (c Converter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The two versions of ConversionReview have the same fields.
	var review apiextensionsv1.ConversionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "the body is not a ConversionReview request", http.StatusBadRequest)
		return
	}
	review.Request, review.Response = nil, c.Respond(review.Request)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review) // The client has gone.
}

// Respond converts all of a request's objects, or fails for all of them.
func (c Converter) Respond(request *apiextensionsv1.ConversionRequest) *apiextensionsv1.ConversionResponse {
	response := &apiextensionsv1.ConversionResponse{UID: request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, raw := range request.Objects {
		converted, err := c.convert(raw.Raw, request.DesiredAPIVersion)
		if err != nil {
			response.ConvertedObjects = nil
			response.Result = metav1.Status{Status: metav1.StatusFailure, Message: err.Error()}
			break
		}
		response.ConvertedObjects = append(response.ConvertedObjects, runtime.RawExtension{Raw: converted})
	}
	return response
}

func (c Converter) convert(data []byte, apiVersion string) ([]byte, error) {
	var obj unstructured.Unstructured
	if err := obj.UnmarshalJSON(data); err != nil {
		return nil, err
	}
	if obj.GetAPIVersion() == apiVersion {
		return data, nil
	}
	if err := c(obj.Object, path.Base(obj.GetAPIVersion()), path.Base(apiVersion)); err != nil {
		return nil, err
	}
	obj.SetAPIVersion(apiVersion)
	return obj.MarshalJSON()
}

// Webhook is an HTTPS server with a certificate authority of its own.
type Webhook struct {
	// Addr is the address that it listens on.
	Addr *net.TCPAddr
	// URL is where a CRD sends its reviews.
	URL string
	// CABundle verifies its certificate.
	CABundle []byte

	server  *http.Server
	handler atomic.Pointer[http.Handler]
}

// StartWebhook serves handler, usually a Converter, on 127.0.0.1 until Stop.
func (e *Env) StartWebhook(handler http.Handler) (*Webhook, error) {
	return e.StartWebhookAt("127.0.0.1", handler)
}

// StartWebhookAt serves handler on a free port of a loopback address until
// Stop. Its certificate is valid for dnsNames or, without any, for the address.
func (e *Env) StartWebhookAt(ip string, handler http.Handler, dnsNames ...string) (*Webhook, error) {
	subject := ip
	if len(dnsNames) > 0 {
		subject = dnsNames[0]
	}
	chain, key, err := cert.GenerateSelfSignedCertKey(subject, nil, dnsNames)
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(ip)})
	if err != nil {
		return nil, err
	}
	w := &Webhook{Addr: listener.Addr().(*net.TCPAddr), URL: fmt.Sprintf("https://%s/convert", listener.Addr()), CABundle: chain}
	w.Swap(handler)
	w.server = &http.Server{
		Handler: http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) { (*w.handler.Load()).ServeHTTP(rw, r) }),
		// Asking for a client certificate lets a handler see whether one is on offer.
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequestClientCert, MinVersion: tls.VersionTLS12},
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	go func() { _ = w.server.ServeTLS(listener, "", "") }() // It returns on Close.
	e.onStop(w.Close)
	return w, nil
}

// Swap sends later requests to another handler, as a rollout of the webhook
// does. The API server is not told, so its caches keep the earlier output.
func (w *Webhook) Swap(handler http.Handler) { w.handler.Store(&handler) }

// Close takes the webhook down.
func (w *Webhook) Close() error { return w.server.Close() }

// Conversion returns the part of a CRD that points at the webhook.
func (w *Webhook) Conversion() *apiextensionsv1.CustomResourceConversion {
	return &apiextensionsv1.CustomResourceConversion{
		Strategy: apiextensionsv1.WebhookConverter,
		Webhook: &apiextensionsv1.WebhookConversion{
			ClientConfig:             &apiextensionsv1.WebhookClientConfig{URL: new(w.URL), CABundle: w.CABundle},
			ConversionReviewVersions: []string{"v1"},
		},
	}
}
