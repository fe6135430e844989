package convert

import (
	"cmp"
	"errors"
	"time"
)

// giveUpAfter is the number of failures in a row after which the webhook itself
// is in doubt.
const giveUpAfter = 8

// confirmations is the number of rounds in which an object must fail twice more
// while another one converts. A webhook that fails requests at random, at any
// rate, passes them all less than once in 10,000 times.
const confirmations = 4

// evidence tells whose fault it is when a single object fails: the object's, as
// when the converter panics on it, or the webhook's. It is guarded by Webhook.mu.
type evidence struct {
	// proven is a request that the webhook has answered. Until there is one
	// there is no telling, and unexplained counts the objects that failed.
	proven                    *request
	unexplained, failedInARow int
	// firstFailure is when an object first failed with nothing proven.
	firstFailure time.Time
	// confirmed is true once an object has failed all confirmations, and flaky
	// once a request has had another answer when it was repeated.
	confirmed, flaky bool
	// calibrated is true once the webhook has been tested for being flaky.
	calibrated bool
}

// mayBeTheObjects reports whether a failed review may be the fault of an object in it.
func mayBeTheObjects(err error) bool {
	_, garbled := errors.AsType[*garbledError](err)
	return garbled || IsRejected(err)
}

func (w *Webhook) known() evidence {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.evidence
}

func (w *Webhook) learn(change func(*evidence)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.evidence)
}

// control repeats the request that the webhook has answered before. If it is
// sent once, a dropped connection shows.
func (w *Webhook) control(once bool) error {
	proven := *w.known().proven
	proven.once = once
	_, err := w.endpoint.review(w.broken, proven)
	w.learn(func(e *evidence) {
		if e.flaky = e.flaky || err != nil; err == nil {
			e.failedInARow = 0
		}
	})
	if IsRejected(err) {
		return &garbledError{cause: "the webhook " + w.endpoint.name + " rejects an object that it has converted before"}
	}
	return err
}

// checkAlive ends all calls unless the webhook passes a control in three tries.
func (w *Webhook) checkAlive() error {
	err := w.control(true)
	for try := 1; try < 3 && mayBeTheObjects(err); try++ {
		err = w.control(true)
	}
	if err != nil {
		return w.giveUp(err)
	}
	return nil
}

// failsAgain repeats a call that has failed, and finishes it if it passes.
func (w *Webhook) failsAgain(c *call, desired string) bool {
	if len(w.send([]*call{c}, desired)) > 0 {
		return true
	}
	w.learn(func(e *evidence) { e.flaky = true })
	return false
}

// blame finishes a call that has failed twice. It blames the object only if that
// fails in every round of confirmation, and another passes after each.
func (w *Webhook) blame(c *call, desired string) {
	w.awaitProof()
	if w.known().proven == nil && !IsRejected(c.err) {
		c.finish(nil, w.miss(c.err))
		return
	}

	w.endpoint.slots <- struct{}{}
	defer func() { <-w.endpoint.slots }()
	for range confirmations {
		// A webhook that is known to fail on certain objects and no others is spared the rounds.
		known := w.known()
		settled := known.confirmed && !known.flaky
		// Twice in a row, or two replicas that take turns would get one kind of request each.
		for try := 0; try < 2 && !settled; try++ {
			if !w.failsAgain(c, desired) {
				return
			}
		}
		// With no other object to try, a rejection stands: it is a proper answer.
		if known.proven != nil {
			if err := w.control(false); err != nil {
				c.finish(nil, w.giveUp(err))
				return
			}
		}
		if settled {
			break
		}
	}
	w.learn(func(e *evidence) { e.confirmed = true })
	c.finish(nil, rejection(c.err))
}

// awaitProof waits for the webhook to convert some object: while any is on its
// way, and once for a moment more, since the first to fail may have overtaken the rest.
func (w *Webhook) awaitProof() {
	const moment = time.Second
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.proven == nil && w.firstFailure.IsZero() {
		w.firstFailure = time.Now()
		time.AfterFunc(moment, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.sent.Broadcast()
		})
	}
	for w.proven == nil && (w.sending > 0 || time.Since(w.firstFailure) < moment) {
		w.sent.Wait()
	}
}

// miss gives up on one object that had no proper answer from a webhook that has
// yet to give any, and after a few on the webhook.
func (w *Webhook) miss(cause error) error {
	w.learn(func(e *evidence) { e.unexplained++ })
	if w.known().unexplained >= giveUpAfter {
		return w.giveUp(cause)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.missed = cmp.Or[error](w.missed, &UnavailableError{Cause: cause.Error()})
	return w.missed
}

// rejection makes a failed review the fault of its one object.
func rejection(err error) error {
	if garbled, ok := errors.AsType[*garbledError](err); ok {
		return &RejectedError{Cause: garbled.cause, Crashed: garbled.dropped}
	}
	return err
}
