package checks

import (
	"context"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/audit/proof"
)

// RoundTrip writes every object back unchanged at every served version, in
// memory, and reports what that would do to the stored object.
var RoundTrip = &Check{Name: "roundtrip", Object: checkRoundTrip, NeedsConverter: true}

func checkRoundTrip(ctx context.Context, p *Pass) error {
	rewrites, err := p.Rewrites(ctx, p.Object)
	errs := []error{err}
	for _, w := range rewrites {
		errs = append(errs, p.reportRewrite(ctx, w, everyDifference), reportStoredStash(ctx, p, w))
	}
	return worst(errs...)
}

// reportStoredStash reports what a rewrite does to the values that are stored in
// annotations alone. Only the versions that show them can tell.
func reportStoredStash(ctx context.Context, p *Pass, w *experiment.Rewrite) error {
	if w.Refusal != nil || w.Verb == proof.Migrate || len(experiment.Stash(w.Content, w.Stored)) == 0 {
		return nil
	}
	for _, reader := range p.OtherViews(p.Object) {
		after, err := p.Read(ctx, w.Stored, reader.Version)
		if err != nil {
			return err
		}
		for _, d := range compare.Diff(reader.Content, after, reader.Schema) {
			if d.Change != compare.Added && reader != p.Object.StoredAt && !p.StorageDeclares(reader.Schema.Nearest(d.Path)) {
				p.reportHarm(w, d, reader.Content, after)
			}
		}
	}
	return nil
}
