// Package recovery plans the patches that put lost values back. It tries each
// one in memory first, and applies none.
package recovery

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/checks"
	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/audit/findings"
	"github.com/convaudit/convaudit/internal/schema"
)

// Plan is what can be done about the losses of a scan.
type Plan struct {
	Patches       []Patch         `json:"patches"`
	Unrecoverable []Unrecoverable `json:"unrecoverable"`
}

// Object names an object at a version.
type Object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// Patch puts the lost values of one object back.
type Patch struct {
	Object `json:",inline"`
	// Resource is the kind's plural name.
	Resource string `json:"resource"`
	// Subresource is "status" if the patch must go there.
	Subresource string      `json:"subresource,omitempty"`
	Patch       []Operation `json:"patch"`
}

// Unrecoverable is a loss for which there is no patch that would work.
type Unrecoverable struct {
	Object `json:",inline"`
	Path   string `json:"path"`
	// Because says why, and what must be mended first.
	Because string `json:"because"`
	// Values are set while a read at APIVersion still shows them. Any write ends that.
	Values []any `json:"values,omitempty"`
}

// Sort puts a plan in the order of its objects.
func (p *Plan) Sort() {
	order := func(a, b Object) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}
	slices.SortStableFunc(p.Patches, func(a, b Patch) int { return order(a.Object, b.Object) })
	slices.SortStableFunc(p.Unrecoverable, func(a, b Unrecoverable) int { return order(a.Object, b.Object) })
}

// Planner collects the plan for one kind. It is safe for concurrent use.
type Planner struct {
	Kind *checks.Kind

	mu sync.Mutex
	Plan
}

// Inspect adds what can be done about the losses observed in one object.
func (p *Planner) Inspect(ctx context.Context, o *experiment.Object, observed []findings.Observation) error {
	known, unknown := losses(o, observed)
	if len(known)+len(unknown) == 0 {
		return nil
	}
	best, err := p.bestAttempt(ctx, o, known)
	if err != nil {
		return err
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if best.view != nil {
		p.Patches = append(p.Patches, best.patches(p.Kind)...)
	}
	for _, f := range best.failed {
		p.giveUp(o, f.group, f.because)
	}
	for _, seen := range unknown {
		because := "Neither the applied manifest, an annotation nor a baseline still has the value. Take it from its source or a backup."
		if seen.InEtcd {
			because = "If the object has not been written since, etcd still has the value: declare the field again, and it comes back. " + because
		}
		p.giveUp(o, group{seen}, because)
	}
	return nil
}

func (p *Planner) giveUp(o *experiment.Object, g group, because string) {
	seen := g[0]
	object := Object{seen.Loss.Version.APIVersion, p.Kind.CRD.Spec.Names.Kind, o.Namespace, o.Name}
	entry := Unrecoverable{Object: object, Path: seen.Path.Public(p.Kind.Found.Schemas...), Because: because}
	if seen.Loss.Pending {
		entry.Because = fmt.Sprintf("The value is at risk, and a read at %s still shows it. Keep the object from being written. %s", seen.Loss.Version.Name, because)
		for _, pending := range g {
			entry.Values = append(entry.Values, pending.Loss.Value)
		}
	}
	// The manifest and the baseline may both know of the loss.
	for _, earlier := range slices.Backward(p.Unrecoverable) {
		if earlier.Namespace != o.Namespace || earlier.Name != o.Name {
			break
		}
		if earlier.Path == entry.Path && entry.Values == nil {
			return
		}
	}
	p.Unrecoverable = append(p.Unrecoverable, entry)
}

// group is the losses of one object at one version and pattern.
type group []findings.Observation

// losses returns an object's losses whose values are known, and those whose are not.
func losses(o *experiment.Object, observed []findings.Observation) (known []group, unknown []findings.Observation) {
	type groupKey struct {
		version, pattern string
		pending          bool
	}
	index := map[groupKey]int{}
	add := func(seen findings.Observation) {
		key := groupKey{seen.Loss.Version.Name, seen.Path.Pattern(), seen.Loss.Pending}
		if _, found := index[key]; !found {
			index[key] = len(known)
			known = append(known, nil)
		}
		known[index[key]] = append(known[index[key]], seen)
	}
	observed = slices.DeleteFunc(observed, func(seen findings.Observation) bool {
		return seen.Loss == nil || seen.Severity == v1alpha1.SeverityInfo && !seen.Loss.Pending
	})
	for _, seen := range observed {
		if seen.Loss.Known {
			add(seen)
		}
	}
	documented := slices.Clone(known)
	for _, seen := range observed {
		pattern := seen.Path.Pattern()
		if seen.Loss.Known || slices.ContainsFunc(documented, func(g group) bool {
			return schema.Covers(g[0].Path.Pattern(), pattern) || schema.Covers(pattern, g[0].Path.Pattern())
		}) {
			continue
		}
		if seen.Loss.Value, seen.Loss.Known = stashed(o, seen.Loss); seen.Loss.Known {
			add(seen)
		} else {
			unknown = append(unknown, seen)
		}
	}
	return known, unknown
}
