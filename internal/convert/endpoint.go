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
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/convaudit/convaudit/internal/document"
)

const (
	// reviewTimeout bounds one review, retries included.
	reviewTimeout = 15 * time.Second
	// maxReplyBytes bounds a webhook's reply. A request holds at most
	// batchBytes and one more object, and the server stores none above 3 MiB.
	maxReplyBytes = 32 << 20
)

// Endpoint is a way to a conversion webhook.
type Endpoint struct {
	client *http.Client
	url    string
	// name is what messages call the webhook.
	name          string
	reviewVersion string
	// proxied is true when the API server relays the requests.
	proxied bool
	// slots holds a token for each request in flight to the webhook.
	slots chan struct{}
}

// garbledError is an answer that is no valid ConversionReview.
type garbledError struct{ cause string }

func (e *garbledError) Error() string { return e.cause }

func (e *Endpoint) garbled(format string, args ...any) error {
	return &garbledError{"the webhook " + e.name + " " + fmt.Sprintf(format, args...)}
}

// review converts encoded objects. No error holds anything that the webhook
// sent, apart from RejectedError.Reply.
func (e *Endpoint) review(ctx context.Context, desired string, objects [][]byte) ([]document.Content, error) {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	uid := string(uuid.NewUUID())
	body, err := e.post(ctx, encodeReview(e.reviewVersion, uid, desired, objects))
	if err != nil {
		return nil, err
	}
	r, err := decodeReply(body, len(objects))
	// The server checks neither the type nor the UID of a v1beta1 reply.
	strict := e.reviewVersion == reviewV1
	switch {
	case err != nil || r.result.Status == "" || strict && (r.apiVersion != reviewV1 || r.kind != reviewKind):
		return nil, e.garbled("does not answer with a valid ConversionReview (or nests deeper than %d levels)", document.MaxDepth)
	case !r.succeeded():
		return nil, &RejectedError{Cause: "the webhook rejects it", Reply: r.result.Message}
	case strict && r.uid != uid:
		return nil, e.garbled("answers with the wrong UID")
	case len(r.objects) != len(objects):
		return nil, e.garbled("returns fewer objects than it was sent")
	}
	return r.objects, nil
}

// post sends a request, and sends it again while the answer is 429.
func (e *Endpoint) post(ctx context.Context, payload []byte) ([]byte, error) {
	for pause := 100 * time.Millisecond; ; pause *= 2 {
		got, err := e.exchange(ctx, payload)
		if err != nil {
			return nil, err
		}
		if got.status != http.StatusTooManyRequests {
			return got.body, e.statusError(got.status)
		}
		if seconds, err := strconv.ParseUint(got.retryAfter, 10, 16); err == nil {
			pause = max(pause, time.Duration(seconds)*time.Second)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, fmt.Errorf("the webhook %s keeps answering 429 Too Many Requests", e.name)
		}
	}
}

// answer is an HTTP response that has been read in full.
type answer struct {
	status     int
	retryAfter string
	body       []byte
}

func (e *Endpoint) exchange(ctx context.Context, payload []byte) (*answer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(payload))
	if err != nil {
		return nil, fmt.Errorf("the webhook %s has an invalid address", e.name)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	// Conversion has no side effects. This lets net/http send the request again
	// when a kept connection turns out to be closed, and adds no header.
	request.Header["Idempotency-Key"] = nil
	response, err := e.client.Do(request)
	if err != nil {
		return nil, e.transportError(ctx, err)
	}
	defer response.Body.Close()

	body := bytes.NewBuffer(make([]byte, 0, len(payload)+len(payload)/4))
	if _, err := body.ReadFrom(io.LimitReader(response.Body, maxReplyBytes+1)); err != nil {
		return nil, e.transportError(ctx, err)
	}
	if body.Len() > maxReplyBytes {
		return nil, fmt.Errorf("the reply of the webhook %s is larger than the limit of %d MiB", e.name, maxReplyBytes>>20)
	}
	return &answer{response.StatusCode, response.Header.Get("Retry-After"), body.Bytes()}, nil
}

func (e *Endpoint) statusError(code int) error {
	switch {
	case code/100 == 2:
		return nil
	case code/100 == 3:
		return fmt.Errorf("the webhook %s answers with a redirect, which is not followed", e.name)
	case e.proxied && code == http.StatusForbidden:
		return fmt.Errorf("reaching the webhook %s from outside the cluster needs permission to create services/proxy in its namespace", e.name)
	case code == http.StatusInternalServerError || code == http.StatusBadRequest ||
		code == http.StatusUnprocessableEntity || code == http.StatusRequestEntityTooLarge:
		// These may be about one object.
		return e.garbled("answers with HTTP status %d", code)
	case e.proxied:
		return fmt.Errorf("the API server's service proxy cannot reach the webhook %s (HTTP status %d)", e.name, code)
	}
	return fmt.Errorf("the webhook %s answers with HTTP status %d", e.name, code)
}

func (e *Endpoint) transportError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("the webhook %s does not answer within %s", e.name, reviewTimeout)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("the certificate of the webhook %s does not verify against the CA bundle", e.name)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "remote error") {
		return fmt.Errorf("cannot connect to the webhook %s: %w", e.name, op.Err)
	}
	// A handler that panics on one object ends the connection like this.
	return e.garbled("closes the connection or does not speak HTTPS")
}
