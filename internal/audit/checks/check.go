// Package checks holds the checks of an audit, one to a file. A check is policy
// and words: it has the lab run experiments, and says what their results mean.
// docs/checks.md describes each one for users.
package checks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/audit/findings"
)

// Check is one way of finding loss. Either function may be nil. An error means
// "could not check", and does not void what was observed before it.
type Check struct {
	Name string
	// Object examines the pass's object. It is called for many objects at once.
	Object func(context.Context, *Pass) error
	// Kind examines the CRD once all objects have been seen.
	Kind func(context.Context, *Pass) error
	// NeedsConverter is false for a check that can do without the webhook.
	NeedsConverter bool
}

// Run calls the check's function for an object, or for the kind if o is nil.
func (c *Check) Run(ctx context.Context, k *Kind, o *experiment.Object) (observed []findings.Observation, err error) {
	run := c.Object
	if o == nil {
		run = c.Kind
	}
	if run == nil {
		return nil, nil
	}
	defer contain(&err)
	p := &Pass{Kind: k, Object: o}
	err = run(ctx, p)
	for _, s := range p.sightings {
		observed = append(observed, s.Observation)
	}
	return observed, err
}

// contain turns a runtime error into "could not check". Schemas, objects and
// converters are other people's, and no oddity of one may end the audit of the rest.
func contain(err *error) {
	switch cause := recover().(type) {
	case nil:
	case runtime.Error:
		*err = fmt.Errorf("convaudit has a bug: %w", cause)
	default:
		*err = errors.New("convaudit has a bug: the check panicked")
	}
}

// All lists the checks. Where several show one cause, the finding takes the
// words of the first, so those that know the most come first.
var All = []*Check{
	Baseline,
	Applied,
	Ownership,
	Conversion,
	RoundTrip,
	Projection,
	Validation,
	Edit,
	Storage,
	Schema,
}

// Names returns the names of all checks.
func Names() []string {
	names := make([]string, len(All))
	for i, check := range All {
		names[i] = check.Name
	}
	return names
}

// Select returns the named checks in the order of All, or all if none is named.
func Select(names []string) ([]*Check, error) {
	for _, name := range names {
		if !slices.Contains(Names(), name) {
			return nil, fmt.Errorf("there is no check %q; the checks are %s", name, strings.Join(Names(), ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(All), func(check *Check) bool {
		return len(names) > 0 && !slices.Contains(names, check.Name)
	}), nil
}

// worst returns the first of some errors that is not just one object's rejection,
// or else the first.
func worst(errs ...error) error {
	for _, err := range errs {
		if experiment.UnlessRejected(err) != nil {
			return err
		}
	}
	return cmp.Or(errs...)
}
