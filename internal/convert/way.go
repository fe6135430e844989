package convert

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"regexp"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// way carries requests to a webhook: directly, or through the API server's service proxy.
type way struct {
	url       string
	transport http.RoundTripper
	// closed, if set, is why the way cannot be tried.
	closed error
	// proxied is true for the service proxy. forbidden then says what to do
	// when the API server denies its use.
	proxied   bool
	forbidden string
}

// closedError says that a request has not reached the webhook, so that another way may.
type closedError struct{ cause string }

func (e *closedError) Error() string { return e.cause }

// answer is an HTTP response that has been read in full.
type answer struct {
	status     int
	retryAfter string
	body       []byte
}

// exchange posts a payload to the webhook of that name. It follows no redirect.
func (w way) exchange(ctx context.Context, name string, payload []byte, repeatable bool) (*answer, error) {
	if w.closed != nil {
		return nil, &closedError{w.closed.Error()}
	}
	var connected atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	request, err := http.NewRequestWithContext(traced, http.MethodPost, w.url, bytes.NewReader(payload))
	if err != nil {
		return nil, fmt.Errorf("the webhook %s has an invalid address", name)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	// Conversion has no side effects. This lets net/http send the request again
	// when a kept connection turns out to be closed, and adds no header.
	if repeatable {
		request.Header["Idempotency-Key"] = nil
	}
	response, err := w.transport.RoundTrip(request)
	if err != nil {
		return nil, transportError(ctx, name, connected.Load(), err)
	}
	defer response.Body.Close()

	body := bytes.NewBuffer(make([]byte, 0, len(payload)+len(payload)/4))
	if _, err := body.ReadFrom(io.LimitReader(response.Body, maxReplyBytes+1)); err != nil {
		return nil, transportError(ctx, name, true, err)
	}
	if body.Len() > maxReplyBytes {
		return nil, fmt.Errorf("the reply of the webhook %s is larger than the limit of %d MiB", name, maxReplyBytes>>20)
	}
	got := &answer{response.StatusCode, response.Header.Get("Retry-After"), body.Bytes()}
	if w.proxied {
		return got, w.proxyError(name, got)
	}
	return got, nil
}

func transportError(ctx context.Context, name string, connected bool, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	op, isOp := errors.AsType[*net.OpError](err)
	switch {
	case ctx.Err() != nil:
		return &slowError{fmt.Sprintf("the webhook %s does not answer within %s", name, ReviewTimeout)}
	case untrusted:
		// This is no closedError: the other way verifies no certificate.
		return fmt.Errorf("the certificate of the webhook %s does not verify against the CRD's caBundle", name)
	case isOp && (op.Op == "dial" || op.Op == "remote error"):
		return &closedError{fmt.Sprintf("cannot connect to the webhook %s: %v", name, op.Err)}
	case !connected:
		return &closedError{fmt.Sprintf("cannot connect to the webhook %s: the TLS handshake fails", name)}
	}
	return dropped(name)
}

// dropped is what a handler that panics on one object looks like.
func dropped(name string) error {
	return &garbledError{cause: "the webhook " + name + " closes the connection", dropped: true}
}

// lostConnection matches the service proxy's words for a webhook that has hung
// up on it. The status is the same 503 as for one that it cannot connect to.
var lostConnection = regexp.MustCompile(`^error trying to reach service: .*(EOF|connection reset|broken pipe|closed idle connection|stream error|GOAWAY)`)

// proxyError returns the error in an answer that is the service proxy's own,
// and nil for one that it has passed on.
func (w way) proxyError(name string, got *answer) error {
	var status metav1.Status
	if got.status < http.StatusBadRequest || json.Unmarshal(got.body, &status) != nil || status.Kind != "Status" {
		return nil
	}
	switch {
	case got.status == http.StatusForbidden:
		return &closedError{w.forbidden}
	case lostConnection.MatchString(status.Message):
		return dropped(name)
	case got.status == http.StatusServiceUnavailable || got.status == http.StatusNotFound:
		return &closedError{fmt.Sprintf("the API server's service proxy cannot reach the webhook %s (HTTP status %d)", name, got.status)}
	}
	return nil
}
