package convert

// giveUpAfter is the number of single objects for which a webhook may fail to
// give a proper answer, before its first one, until it counts as broken.
const giveUpAfter = 8

// confirmations is the number of rounds in which an object must fail twice more
// while another one converts. A webhook that drops requests at random, at any
// rate, passes them all less than once in 10,000 times.
const confirmations = 4

// evidence tells whose fault it is when a single object gets no proper answer:
// the object's, as when the converter panics on it, or the webhook's. It is
// guarded by Webhook.mu.
type evidence struct {
	// proven is an object that the webhook has converted. Until there is one
	// there is no telling, and failures counts the tries.
	proven   *sample
	failures int
	// confirmed is true once an object has failed all confirmations, and flaky
	// once a request has succeeded when it was repeated.
	confirmed, flaky bool
}

// sample is an encoded object, and the apiVersion to convert it to.
type sample struct {
	encoded []byte
	desired string
}

// failsAgain repeats a call that had no proper answer, and finishes it if it gets one.
func (w *Webhook) failsAgain(c *call, desired string) bool {
	if len(w.send([]*call{c}, desired)) > 0 {
		return true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flaky = true
	return false
}

// blame finishes a call that has twice had no proper answer.
func (w *Webhook) blame(c *call, desired string) {
	w.mu.Lock()
	for w.proven == nil && w.sending > 0 {
		w.sent.Wait()
	}
	w.failures++
	known := w.evidence
	w.mu.Unlock()

	switch {
	case known.proven == nil && known.failures >= giveUpAfter:
		c.finish(nil, w.giveUp(c.err))
	case known.proven == nil:
		c.finish(nil, &UnavailableError{Cause: c.err.Error()})
	case known.confirmed && !known.flaky:
		// The webhook is known to fail on certain objects and no others. Spare it the rounds.
		w.confirm(c, desired, known.proven, 0)
	default:
		w.confirm(c, desired, known.proven, confirmations)
	}
}

// confirm blames an object if it fails in every round, while the webhook
// converts the proven one before and after each.
func (w *Webhook) confirm(c *call, desired string, proven *sample, rounds int) {
	w.endpoint.slots <- struct{}{}
	defer func() { <-w.endpoint.slots }()
	for round := 0; ; round++ {
		if _, err := w.endpoint.review(w.broken, proven.desired, [][]byte{proven.encoded}); err != nil {
			c.finish(nil, w.giveUp(err))
			return
		}
		if round == rounds {
			break
		}
		// Twice in a row, or two replicas that take turns would get one kind of request each.
		for range 2 {
			if !w.failsAgain(c, desired) {
				return
			}
		}
	}
	w.mu.Lock()
	w.confirmed = true
	w.mu.Unlock()
	c.finish(nil, &RejectedError{Cause: c.err.Error()})
}
