package convert

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"

	"github.com/convaudit/convaudit/internal/document"
)

// A batch ends with the object that reaches either bound.
const (
	batchObjects = 100
	batchBytes   = 512 << 10
)

// Webhook converts objects of one CRD through its conversion webhook. Callers
// ask for one object at a time; those that wait together share a request.
//
// The first sign that the webhook is unreachable or broken ends all calls, so
// that it costs one timeout and not one per object. Use a Webhook for one audit.
type Webhook struct {
	// Unknown maps the versions that the webhook must not be asked about to the
	// reason. Set it before the first call.
	Unknown map[string]string

	endpoint *Endpoint

	mu sync.Mutex
	// queues is keyed by the desired apiVersion.
	queues map[string]*queue
	evidence
	// sending is the number of batches that may yet prove the webhook. sent is
	// signalled at the end of each.
	sending int
	sent    sync.Cond
	err     error
	// abort ends the requests in flight once err is set.
	broken context.Context
	abort  context.CancelFunc
}

type queue struct {
	calls []*call
	// collecting is true while a goroutine is on its way to take the calls.
	collecting bool
}

type call struct {
	object  document.Content
	encoded []byte
	result  document.Content
	err     error
	done    chan struct{}
}

func (c *call) finish(result document.Content, err error) {
	c.result, c.err = result, err
	close(c.done)
}

// newWebhook returns a client for one audit. Its requests end with ctx.
func newWebhook(ctx context.Context, endpoint *Endpoint) *Webhook {
	w := &Webhook{endpoint: endpoint, queues: map[string]*queue{}}
	w.sent.L = &w.mu
	w.broken, w.abort = context.WithCancel(ctx)
	return w
}

// UnavailableWebhook returns a client whose every call fails for a known cause.
func UnavailableWebhook(cause string) *Webhook {
	return &Webhook{err: &UnavailableError{Cause: cause}}
}

func (w *Webhook) unavailable() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

func (w *Webhook) convert(ctx context.Context, object document.Content, desired string) (document.Content, error) {
	if err := w.unavailable(); err != nil {
		return nil, err
	}
	if cause := cmp.Or(w.Unknown[document.VersionOf(desired)], w.Unknown[object.Version()]); cause != "" {
		return nil, &UnavailableError{Cause: cause}
	}
	encoded, err := document.Marshal(map[string]any(object))
	if err != nil {
		return nil, &RejectedError{Cause: "it cannot be written as JSON"}
	}
	c := &call{object: object, encoded: encoded, done: make(chan struct{})}

	w.mu.Lock()
	q := w.queues[desired]
	if q == nil {
		q = &queue{}
		w.queues[desired] = q
	}
	q.calls = append(q.calls, c)
	if !q.collecting {
		q.collecting = true
		w.sending++
		go w.collect(q, desired)
	}
	w.mu.Unlock()

	select {
	case <-c.done:
		if ctx.Err() == nil {
			return c.result, c.err
		}
	case <-ctx.Done():
	}
	return nil, ctx.Err()
}

// collect waits for a free slot at the endpoint, and sends one batch.
func (w *Webhook) collect(q *queue, desired string) {
	w.endpoint.slots <- struct{}{}
	var unanswered []*call
	for _, c := range w.send(w.take(q, desired), desired) {
		if w.failsAgain(c, desired) {
			unanswered = append(unanswered, c)
		}
	}
	<-w.endpoint.slots

	w.mu.Lock()
	w.sending--
	w.sent.Broadcast()
	w.mu.Unlock()
	for _, c := range unanswered {
		w.blame(c, desired)
	}
}

// take removes the next batch from a queue, and has the rest collected.
func (w *Webhook) take(q *queue, desired string) []*call {
	// Yield while callers keep arriving. That fills batches under load without
	// making a lone caller wait for a timer.
	w.mu.Lock()
	defer w.mu.Unlock()
	for seen := 0; seen < len(q.calls) && len(q.calls) < batchObjects; {
		seen = len(q.calls)
		w.mu.Unlock()
		runtime.Gosched()
		w.mu.Lock()
	}
	n, size := 0, 0
	for ; n < min(len(q.calls), batchObjects) && size < batchBytes; n++ {
		size += len(q.calls[n].encoded)
	}
	batch := q.calls[:n:n]
	q.calls = append([]*call(nil), q.calls[n:]...)
	if q.collecting = len(q.calls) > 0; q.collecting {
		w.sending++
		go w.collect(q, desired)
	}
	return batch
}

// send converts a batch. One bad object fails a whole review, so a failed batch
// is halved until that object stands alone. It finishes every call but those
// that it returns, for which the webhook gave no proper answer.
func (w *Webhook) send(batch []*call, desired string) (unanswered []*call) {
	objects := make([][]byte, len(batch))
	for i, c := range batch {
		objects[i] = c.encoded
	}
	var converted []document.Content
	err := w.unavailable()
	if err == nil {
		converted, err = w.endpoint.review(w.broken, desired, objects)
	}

	_, rejected := errors.AsType[*RejectedError](err)
	_, garbled := errors.AsType[*garbledError](err)
	switch {
	case err == nil:
		w.mu.Lock()
		if w.proven == nil {
			w.proven = &sample{objects[0], desired}
		}
		w.mu.Unlock()
		for i, c := range batch {
			c.finish(accept(c.object, converted[i], desired))
		}
	case !rejected && !garbled:
		err = w.giveUp(err)
		for _, c := range batch {
			c.finish(nil, err)
		}
	case len(batch) > 1:
		half := len(batch) / 2
		return append(w.send(batch[:half], desired), w.send(batch[half:], desired)...)
	case rejected:
		batch[0].finish(nil, err)
	default:
		batch[0].err = err
		return batch
	}
	return nil
}

func (w *Webhook) giveUp(cause error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = &UnavailableError{Cause: cause.Error()}
		w.abort()
	}
	return w.err
}
