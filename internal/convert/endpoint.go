package convert

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/convaudit/convaudit/internal/document"
)

const (
	// ReviewTimeout bounds one review, retries included.
	ReviewTimeout = 15 * time.Second
	// maxReplyBytes bounds a webhook's reply. A request holds at most
	// batchBytes and one more object, and the server stores none above 3 MiB.
	maxReplyBytes = 32 << 20
)

// Endpoint exchanges reviews with a conversion webhook.
type Endpoint struct {
	// name is what messages call the webhook.
	name          string
	reviewVersion string
	// ways are tried in turn until one is open.
	ways []way
	*traffic
}

// traffic is what the endpoints of one webhook share.
type traffic struct {
	// slots holds a token for each request in flight.
	slots chan struct{}
	// open is the index of the way that last led to the webhook. A closed one
	// can take seconds to show it.
	open atomic.Int32
}

// garbledError is an answer that is no valid ConversionReview.
type garbledError struct {
	cause string
	// dropped is true if there was no answer at all.
	dropped bool
}

func (e *garbledError) Error() string { return e.cause }

// slowError is an answer that does not come in time.
type slowError struct{ cause string }

func (e *slowError) Error() string { return e.cause }

func (e *Endpoint) garbled(format string, args ...any) error {
	return &garbledError{cause: "the webhook " + e.name + " " + fmt.Sprintf(format, args...)}
}

// request is encoded objects, and the apiVersion to convert them to.
type request struct {
	desired string
	objects [][]byte
	// once keeps net/http from sending the request again when the connection drops.
	once bool
}

// review converts a request's objects. No error holds anything that the webhook
// sent, apart from RejectedError.Reply.
func (e *Endpoint) review(ctx context.Context, req request) ([]document.Content, error) {
	ctx, cancel := context.WithTimeout(ctx, ReviewTimeout)
	defer cancel()
	uid := string(uuid.NewUUID())
	body, err := e.post(ctx, encodeReview(e.reviewVersion, uid, req.desired, req.objects), !req.once)
	if err != nil {
		return nil, err
	}
	r, err := decodeReply(body, len(req.objects))
	// The server checks neither the type nor the UID of a v1beta1 reply.
	strict := e.reviewVersion == reviewV1
	switch {
	case err != nil || r.result.Status == "" || strict && (r.apiVersion != reviewV1 || r.kind != reviewKind):
		return nil, e.garbled("does not answer with a valid ConversionReview (or nests deeper than %d levels)", document.MaxDepth)
	case !r.succeeded():
		return nil, &RejectedError{Cause: "the webhook rejects it", Reply: r.result.Message}
	case strict && r.uid != uid:
		return nil, e.garbled("answers with the wrong UID")
	case len(r.objects) != len(req.objects):
		return nil, e.garbled("returns fewer objects than it was sent")
	}
	return r.objects, nil
}

// post sends a request, and sends it again while the answer is 429.
func (e *Endpoint) post(ctx context.Context, payload []byte, repeatable bool) ([]byte, error) {
	for pause := 100 * time.Millisecond; ; pause *= 2 {
		got, err := e.exchange(ctx, payload, repeatable)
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

// exchange sends a request by the first way that is open.
func (e *Endpoint) exchange(ctx context.Context, payload []byte, repeatable bool) (*answer, error) {
	first, causes := int(e.open.Load()), make([]string, len(e.ways))
	for step := range e.ways {
		i := (first + step) % len(e.ways)
		got, err := e.ways[i].exchange(ctx, e.name, payload, repeatable)
		if _, closed := errors.AsType[*closedError](err); !closed {
			if err == nil && i != first {
				e.open.Store(int32(i))
			}
			return got, err
		}
		causes[i] = err.Error()
	}
	return nil, errors.New(strings.Join(causes, "; "))
}

func (e *Endpoint) statusError(code int) error {
	switch {
	case code/100 == 2:
		return nil
	case code/100 == 3:
		return fmt.Errorf("the webhook %s answers with a redirect, which is not followed", e.name)
	case code == http.StatusInternalServerError || code == http.StatusBadRequest ||
		code == http.StatusUnprocessableEntity || code == http.StatusRequestEntityTooLarge:
		// These may be about one object.
		return e.garbled("answers with HTTP status %d", code)
	}
	return fmt.Errorf("the webhook %s answers with HTTP status %d", e.name, code)
}
