package scan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/audit/checks"
	"github.com/convaudit/convaudit/internal/cluster"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
)

// serverTrial is a source that has the API server convert the first object
// before the audit sees it. Nothing else shows that the server can use the
// webhook: lists come from a cache, and our own calls take another way. Through
// the service proxy they do not even verify the webhook's certificate.
type serverTrial struct {
	trackedReader
	converter *convert.Converter

	// object is the one that was tried, and err is why the server failed on it.
	object v1alpha1.ObjectReference
	err    error
}

func (t *serverTrial) Each(ctx context.Context, visit func(document.Row) error) error {
	tried := t.converter.Unavailable() != nil
	return t.trackedReader.Each(ctx, func(row document.Row) error {
		tried = tried || t.try(ctx, row.Any().Reference())
		return visit(row)
	})
}

// try reports whether the object still exists, and so was a trial.
func (t *serverTrial) try(ctx context.Context, object v1alpha1.ObjectReference) bool {
	limited, cancel := context.WithTimeout(ctx, convert.ReviewTimeout)
	defer cancel()
	switch err := t.Convert(limited, object); {
	case err == nil || ctx.Err() != nil:
	case apierrors.IsNotFound(err):
		return false
	case cluster.UntrustedWebhook(err):
		t.converter.Abandon(errors.New("the API server cannot use the webhook, whose certificate does not verify against the CRD's caBundle"))
	case errors.Is(err, context.DeadlineExceeded):
		t.converter.Abandon(fmt.Errorf("the webhook does not answer the API server within %s", convert.ReviewTimeout))
	default:
		t.object, t.err = object, err
	}
	return true
}

// failedUnexplained reports whether the server failed for a cause that the audit has not met.
func (t *serverTrial) failedUnexplained(result audit.Result) bool {
	unavailable := func(skip v1alpha1.Skip) bool { return skip.Reason == v1alpha1.SkipWebhookUnavailable }
	return t.err != nil && len(result.Unconvertible) == 0 && !slices.ContainsFunc(result.Target.Skipped, unavailable)
}

func (j *job) skipForTrial(ctx context.Context, kind Kind, t *serverTrial) v1alpha1.Skip {
	skip := j.skipFor(ctx, kind, t.err)
	if cluster.ConversionFailure(t.err) {
		skip.Reason = v1alpha1.SkipWebhookUnavailable
		skip.Because = fmt.Sprintf(`the API server's own call to the webhook fails: "kubectl get" of %s at each version shows why`, t.object)
	}
	skip.Check = checks.Conversion.Name
	return skip
}
