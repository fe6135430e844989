package checks

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// Kind is one audit of one CRD: its converter, and what has been learned so far.
type Kind struct {
	*convert.Converter
	// Served are the served versions.
	Served []*convert.Version
	// Earlier is the CRD that each Object.Earlier was read under, or nil.
	Earlier *convert.Converter
	// Proposed is true when the CRD is not installed yet, and the objects are
	// what it would make of the live ones.
	Proposed bool

	census *census
	// answers holds the outcomes of experiments that are about a field and not
	// about one object's value, so that each runs once.
	answers sync.Map
}

// NewKind starts an audit.
func NewKind(converter *convert.Converter) *Kind {
	k := &Kind{Converter: converter, census: newCensus(converter.Versions)}
	for _, v := range converter.Versions {
		if v.Served {
			k.Served = append(k.Served, v)
		}
	}
	return k
}

// question identifies an experiment.
type question struct {
	topic   string
	version *convert.Version
	pattern string
}

// ask runs an experiment, or returns the answer that it gave before.
func ask[T any](k *Kind, q question, experiment func() (T, error)) (T, error) {
	once, found := k.answers.Load(q)
	if !found {
		once, _ = k.answers.LoadOrStore(q, sync.OnceValues(experiment))
	}
	return once.(func() (T, error))()
}

// route is a way that an object can go: written at one version, perhaps read
// and written back unchanged at another, and read at the first again.
type route struct {
	at, via *convert.Version
}

// topic qualifies the topic of a question by the route's detour.
func (r route) topic(name string) string {
	if r.via == nil {
		return name
	}
	return name + " via " + r.via.Name
}

// arrival is what is left of an object at the end of a route.
type arrival struct {
	stored, back document.Content
}

func (k *Kind) travel(ctx context.Context, r route, object document.Content) (a arrival, err error) {
	if a.stored, err = k.deposit(ctx, r, object); err == nil {
		a.back, err = k.Read(ctx, a.stored, r.at)
	}
	return a, err
}

// deposit is travel without the last read.
func (k *Kind) deposit(ctx context.Context, r route, object document.Content) (document.Content, error) {
	stored, err := k.Write(ctx, object, r.at)
	if err != nil || r.via == nil {
		return stored, err
	}
	seen, err := k.Read(ctx, stored, r.via)
	if err != nil {
		return nil, err
	}
	return k.Store(ctx, r.via.Default(seen))
}

// detours returns the routes from a version through each other one that converts.
func (k *Kind) detours(from *convert.Version) []route {
	var routes []route
	for _, via := range k.Served {
		if via != from && via != k.Storage {
			routes = append(routes, route{at: from, via: via})
		}
	}
	return routes
}

// sameStored reports whether two stored objects mean the same, in both directions.
func (k *Kind) sameStored(a, b document.Content) bool { return alike(a, b, k.Storage) }

func alike(a, b document.Content, at *convert.Version) bool {
	return compare.Identical(map[string]any(a), map[string]any(b)) || compare.Same(a, b, at.Schema) && compare.Same(b, a, at.Schema)
}

// storageDeclares reports whether the storage version has a node's path, with
// the same type.
func (k *Kind) storageDeclares(node *schema.Node) bool {
	return sameShape(node, k.Storage.Schema.At(node.Path))
}

func sameShape(a, b *schema.Node) bool {
	return a != nil && b != nil && (a.Type == b.Type || a.FreeForm() || b.FreeForm())
}

// rejected reports whether the webhook refused one object. For an object that
// an experiment made up, that says nothing about the converter.
func rejected(err error) bool {
	_, ok := errors.AsType[*convert.RejectedError](err)
	return ok
}

// unlessRejected drops the error of an object that the webhook refused.
func unlessRejected(err error) error {
	if rejected(err) {
		return nil
	}
	return err
}

// inParallel runs experiments side by side, so that they share requests to the
// webhook. The larger their objects, the fewer run at a time.
func inParallel[T any](items []T, objectSize int, experiment func(T) error) error {
	const most, budget = 64, 2 << 20
	var group errgroup.Group
	group.SetLimit(min(max(budget/max(objectSize, 1), 1), most))
	for _, item := range items {
		group.Go(func() (err error) {
			defer contain(&err)
			return experiment(item)
		})
	}
	return group.Wait()
}
