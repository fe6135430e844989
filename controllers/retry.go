package controllers

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
)

// The wait between retries is ten times what the last one took, within these
// bounds: short for a refused request, long for a webhook that hangs.
const (
	minRetryDelay = 10 * time.Second
	maxRetryDelay = 40 * time.Second
)

// gap is a check that did not run on a kind, and why.
type gap struct {
	target v1alpha1.Target
	check  string
	reason v1alpha1.SkipReason
}

func gapsOf(report *audit.Report) sets.Set[gap] {
	gaps := sets.New[gap]()
	for _, t := range report.Targets {
		for _, skip := range t.Skipped {
			gaps.Insert(gap{t.AsTarget(), skip.Check, skip.Reason})
		}
	}
	return gaps
}

// retryGaps scans only the kinds that the last audit could not finish, and
// reports whether anything about their gaps has changed. Nothing signals that a
// permission was granted or a webhook is back, so they must be polled; this
// keeps the healthy kinds beside them out of that loop. The wait is the time
// until the next retry.
func (r *reconciler) retryGaps(ctx context.Context, ca *v1alpha1.ConversionAudit) (changed bool, wait time.Duration) {
	remembered, _ := r.gaps.Load(ca.Name)
	gaps, ok := remembered.(sets.Set[gap])
	if !ok {
		// Another process ran that audit, and the status may not list every gap.
		return true, 0
	}

	// Retries that hang must leave workers for the audits that are due.
	select {
	case r.retrySlots <- struct{}{}:
		defer func() { <-r.retrySlots }()
	default:
		return false, time.Second
	}

	spec := ca.Spec
	spec.Targets = nil
	for g := range gaps {
		if !slices.Contains(spec.Targets, g.target) {
			spec.Targets = append(spec.Targets, g.target)
		}
	}
	start := time.Now()
	changed = !gapsOf(r.scan(ctx, spec)).Equal(gaps)
	return changed, min(max(10*time.Since(start), minRetryDelay), maxRetryDelay)
}
