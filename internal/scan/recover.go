package scan

import (
	"context"
	"slices"
	"sync"

	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/audit/checks"
	"github.com/convaudit/convaudit/internal/recovery"
)

// Recover plans patches for the values that the requested objects have lost.
// The report says what could not be examined.
func (s *Scanner) Recover(ctx context.Context, req Request) (*recovery.Plan, *audit.Report, error) {
	// The other checks find what no patch would protect.
	req.Checks = []string{checks.Applied.Name, checks.Ownership.Name}
	var planners sync.Map
	report, err := s.scan(ctx, req, func(in *audit.Input) {
		planner := &recovery.Planner{Kind: in.Kind}
		in.Checks, in.Inspect = append(slices.Clone(in.Checks), checks.Migration), planner.Inspect
		// An audit that starts over replaces its earlier plan.
		planners.Store(in.Kind.CRD.Name, planner)
	})
	if err != nil {
		return nil, nil, err
	}
	plan := &recovery.Plan{Patches: []recovery.Patch{}, Unrecoverable: []recovery.Unrecoverable{}}
	for _, target := range report.Targets {
		if planner, found := planners.Load(target.Resource + "." + target.Group); found && target.Objects > 0 {
			part := &planner.(*recovery.Planner).Plan
			part.Sort()
			plan.Patches = append(plan.Patches, part.Patches...)
			plan.Unrecoverable = append(plan.Unrecoverable, part.Unrecoverable...)
		}
	}
	return plan, report, nil
}
