package scan

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/snapshot"
)

// Snapshot saves the requested objects in a file, for a later Request.Baseline.
// The report has no findings; it says what was saved and what could not be. With
// an error the file is as it was, and the report, if any, says what was amiss.
func (s *Scanner) Snapshot(ctx context.Context, req Request, path string) (*audit.Report, error) {
	j, err := s.newJob(req, false)
	if err != nil {
		return nil, err
	}
	kinds, results, err := j.resolve(ctx, req.Targets)
	if err != nil {
		return nil, err
	}
	id, err := s.client.ID(ctx)
	if err != nil {
		return nil, err
	}
	file, err := snapshot.Create(path, id, time.Now())
	if err != nil {
		return nil, err
	}
	defer file.Close()

	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	// An archive is written one member after another.
	j.parallel = 1
	results = append(results, j.each(ctx, kinds, func(kind Kind) audit.Result {
		return j.read(ctx, kind, func(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition, reader trackedReader) (audit.Result, error) {
			result := audit.Result{Target: audit.NewTarget(crd)}
			var err error
			result.Target.Objects, err = file.Add(crd, func(visit func(document.Row) error) error { return reader.Each(ctx, visit) })
			if _, fatal := errors.AsType[*snapshot.WriteError](err); fatal {
				abort(err)
			}
			return result, err
		})
	})...)

	report := newReport(results, nil)
	_, statErr := os.Stat(path)
	switch {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%s was not written: %w", path, context.Cause(ctx))
	case file.Empty():
		return report, fmt.Errorf("%s was not written, because there is no kind to save", path)
	case !report.Complete && statErr == nil:
		return report, fmt.Errorf("%s was not replaced, because the new snapshot is incomplete", path)
	}
	return report, file.Commit()
}
