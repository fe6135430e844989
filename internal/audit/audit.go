// Package audit runs the checks over a stream of one CRD's objects and merges
// what they observe into findings. It does no I/O of its own.
package audit

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/checks"
	"github.com/convaudit/convaudit/internal/document"
)

// The objects in hand at one time. Each waits for the webhook most of its life,
// so there must be enough of them to fill its batches.
const (
	workers       = 128
	bytesInFlight = 4 << 20
)

// verifyEvery says how many of the listed objects are compared with a fresh conversion.
const verifyEvery = 128

// Source gives the objects of one CRD.
type Source interface {
	// Each visits every object, in the order of their keys.
	Each(ctx context.Context, visit func(document.Row) error) error
	// Get has the server convert one object.
	Get(ctx context.Context, ref v1alpha1.ObjectReference, version string) (document.Content, error)
}

// Input says what to audit.
type Input struct {
	Kind   *checks.Kind
	Checks []*checks.Check
	Source Source
	// Earlier, if set, returns an object's baseline, or nil. It is called in the
	// order of the keys.
	Earlier func(document.Row) (*document.Row, error)
	// Afresh converts every object instead of trusting the lists.
	Afresh bool

	Ignore     []v1alpha1.IgnoreRule
	ShowValues bool
	FieldMap   bool
	// Excuse, if set, may lower a finding's severity before it is counted.
	Excuse func(*v1alpha1.Finding)
	// Inspect, if set, is given each object and what the checks observed in it.
	// It is called for many objects at once.
	Inspect func(context.Context, *checks.Object, []checks.Observation) error
}

// Result is the audit of one CRD.
type Result struct {
	Target   Target
	Findings []Finding
	// Ignored is the number of findings that the ignore rules accept, and
	// UsedRules are the positions of those that did.
	Ignored   int64
	UsedRules []int
	// Unconvertible are the versions at which a finding names an object that
	// fails to convert, whether or not it is ignored.
	Unconvertible []string
}

// ErrStaleLists means that the server's lists hold an earlier converter's
// output, and that the audit must be run again with Input.Afresh.
var ErrStaleLists = errors.New("the listed objects differ from fresh conversions")

// Run audits one CRD. With an error it still returns what it has found so far.
func Run(ctx context.Context, in Input) (Result, error) {
	r := &run{Input: in, causes: newCauses(in.ShowValues)}
	err := r.stream(ctx)
	if err == nil {
		err = r.finish(ctx)
	}
	return r.result(), err
}

// run is an audit under way.
type run struct {
	Input
	causes  *causes
	gaps    gaps
	objects atomic.Int64
	getter  getter
	fields  []checks.FieldUse
}

func (r *run) stream(ctx context.Context) error {
	type job struct {
		ordinal uint32
		row     document.Row
		earlier *document.Row
	}
	weight := func(row document.Row) int64 { return int64(min(row.Size, bytesInFlight)) }
	room, jobs := semaphore.NewWeighted(bytesInFlight), make(chan job)
	group, ctx := errgroup.WithContext(ctx)
	work := func() error {
		for j := range jobs {
			err := r.examine(ctx, j.ordinal, j.row, j.earlier)
			room.Release(weight(j.row))
			if err != nil {
				return err
			}
		}
		return nil
	}
	group.Go(func() error {
		defer close(jobs)
		var ordinal uint32
		return r.Source.Each(ctx, func(row document.Row) (err error) {
			j := job{ordinal: ordinal, row: row}
			if ordinal++; ordinal <= workers {
				group.Go(work)
			}
			if r.Earlier != nil {
				if j.earlier, err = r.Earlier(row); err != nil {
					return err
				}
			}
			if err := room.Acquire(ctx, weight(row)); err != nil {
				return err
			}
			select {
			case jobs <- j:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	return group.Wait()
}

// examine runs the checks on one object.
func (r *run) examine(ctx context.Context, ordinal uint32, row document.Row, earlier *document.Row) error {
	o, err := r.assemble(ctx, ordinal, row)
	if err != nil {
		return err
	}
	o.Earlier = earlier
	r.Kind.Count(o)

	found := make([][]checks.Observation, len(r.Checks))
	for i, check := range r.Checks {
		found[i], err = check.Run(ctx, r.Kind, o)
		if err := r.gaps.note(ctx, check, err); err != nil {
			return err
		}
	}
	novel := false
	for i, observations := range found {
		novel = r.causes.add(r.Checks[i], o, observations) || novel
		r.gaps.noteUnchecked(r.Checks[i], o, observations)
	}
	r.objects.Add(1)

	// No finding may rest on a stale list, and a stale list must not hide one.
	if novel || ordinal%verifyEvery == 0 {
		if err := r.verify(ctx, o); err != nil {
			return err
		}
	}
	if r.Inspect != nil {
		return r.Inspect(ctx, o, slices.Concat(found...))
	}
	return nil
}

// finish runs the checks of the whole kind.
func (r *run) finish(ctx context.Context) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error {
		for _, o := range r.Kind.Specimens() {
			if o.Ordinal%verifyEvery == 0 {
				continue
			}
			if err := r.verify(groupCtx, o); err != nil {
				return err
			}
		}
		return nil
	})
	for _, check := range r.Checks {
		group.Go(func() error {
			found, err := check.Run(groupCtx, r.Kind, nil)
			r.causes.add(check, nil, found)
			return r.gaps.note(groupCtx, check, err)
		})
	}
	err := group.Wait()
	if err == nil && r.FieldMap {
		r.fields, err = r.Kind.FieldUses(ctx)
	}
	return err
}
