package controllers

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// runs tracks the audits in progress, so that a watch can stop one. The zero value is ready to use.
type runs struct {
	mu     sync.Mutex
	byName map[string]run
}

type run struct {
	uid        types.UID
	generation int64
	cancel     context.CancelFunc
}

// start registers a run of the audit, until the returned function is called.
func (r *runs) start(ctx context.Context, audit client.Object) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	name := audit.GetName()

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byName == nil {
		r.byName = map[string]run{}
	}
	r.byName[name] = run{uid: audit.GetUID(), generation: audit.GetGeneration(), cancel: cancel}

	return ctx, func() {
		cancel()
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.byName, name)
	}
}

// cancel stops the named audit's run, if it has one.
func (r *runs) cancel(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if run, ok := r.byName[name]; ok {
		run.cancel()
	}
}

// cancelBefore stops the audit's run if it began with an earlier spec.
func (r *runs) cancelBefore(audit client.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if run, ok := r.byName[audit.GetName()]; ok && (run.uid != audit.GetUID() || run.generation < audit.GetGeneration()) {
		run.cancel()
	}
}

func (r *runs) idle() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.byName) == 0
}
