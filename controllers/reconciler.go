package controllers

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/scan"
)

// Scanner audits a cluster.
type Scanner interface {
	Scan(ctx context.Context, req scan.Request) (*audit.Report, error)
}

// errGone means that a ConversionAudit was deleted or left this shard.
var errGone = errors.New("the ConversionAudit is gone")

type reconciler struct {
	client client.Client
	// live reads past the cache, which may not have the last status yet. Acting
	// on an older one would repeat an audit and its Events.
	live      client.Reader
	scanner   Scanner
	shard     labels.Selector
	events    *eventWriter
	durations prometheus.Observer

	runs runs
	// gaps holds, by name, the sets.Set[gap] of each audit that was incomplete.
	gaps       sync.Map
	retrySlots chan struct{}
}

// Reconcile runs the audit if it is due, and says when to look again.
func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	wait, err := r.reconcile(ctx, req.Name)
	switch {
	case errors.Is(err, errGone):
		r.gaps.Delete(req.Name)
		return ctrl.Result{}, nil
	case errors.Is(err, context.Canceled):
		ctrl.LoggerFrom(ctx).Info("Audit cancelled")
		// Whoever cancelled has queued the audit again, or is shutting down.
		return ctrl.Result{}, nil
	}
	return ctrl.Result{RequeueAfter: wait}, err
}

func (r *reconciler) reconcile(ctx context.Context, name string) (wait time.Duration, err error) {
	ca, err := r.get(ctx, name)
	if err != nil {
		return 0, err
	}
	if ca.Spec.Suspend {
		return 0, r.updateStatus(ctx, ca, func(status *v1alpha1.ConversionAuditStatus) { markSuspended(status, ca.Generation) })
	}

	ctx, done := r.runs.start(ctx, ca)
	defer done()

	crds, err := listCRDRevisions(ctx, r.client, ca.Spec.Targets)
	if err != nil {
		return 0, err
	}
	cause, retryDelay := due(ca, crds, time.Now()), minRetryDelay
	if cause == notDue && !isComplete(&ca.Status) {
		var changed bool
		if changed, retryDelay = r.retryGaps(ctx, ca); changed {
			cause, retryDelay = triggerIncomplete, max(retryDelay, minRetryDelay)
		}
	}
	if cause != notDue {
		if err := r.audit(ctx, ca, crds, cause); err != nil {
			return 0, err
		}
	}

	wait = untilNextAudit(ca, time.Now())
	if !isComplete(&ca.Status) {
		wait = min(wait, retryDelay)
	}
	return wait, nil
}

// audit runs the audit and publishes its result, which it also leaves in ca.Status.
func (r *reconciler) audit(ctx context.Context, ca *v1alpha1.ConversionAudit, crds crdRevisions, cause trigger) error {
	log := ctrl.LoggerFrom(ctx)
	log.Info("Audit started", "trigger", cause)

	start := time.Now()
	report := r.scan(ctx, ca.Spec)
	if err := ctx.Err(); err != nil {
		// The report's gaps are ours, not the cluster's.
		return err
	}
	took := time.Since(start)
	r.durations.Observe(took.Seconds())

	var changes changes
	err := r.updateStatus(ctx, ca, func(status *v1alpha1.ConversionAuditStatus) {
		result := newResult(report, status, ca.Spec)
		changes = diffFindings(status, result)
		result.writeTo(status, ca, metav1.Now())
		status.ObservedCRDs = crds.digest(ca.Spec.Targets, status.Targets)
	})
	if err != nil {
		return err
	}
	if report.Complete {
		r.gaps.Delete(ca.Name)
	} else {
		r.gaps.Store(ca.Name, gapsOf(report))
	}
	r.events.write(ctx, ca, changes)

	sum := ca.Status.Summary
	log.Info("Audit finished", "complete", report.Complete, "objects", sum.Objects,
		"errors", sum.Errors, "warnings", sum.Warnings, "seconds", took.Round(time.Millisecond).Seconds())
	return nil
}

// scan audits what the spec says. A scan that cannot start is reported as a
// gap in every target, so that it is handled like any other.
func (r *reconciler) scan(ctx context.Context, spec v1alpha1.ConversionAuditSpec) *audit.Report {
	req := scan.Request{Targets: spec.Targets, Namespaces: spec.Namespaces, Checks: spec.Checks, Ignore: spec.Ignore, NoProbes: !ptr.Deref(spec.Probes, true)}
	if spec.ObjectSelector != nil {
		var err error
		if req.Selector, err = metav1.LabelSelectorAsSelector(spec.ObjectSelector); err != nil {
			return failedReport(spec.Targets, v1alpha1.SkipInvalidSpec, fmt.Sprintf("correct spec.objectSelector: %v", err))
		}
	}
	report, err := r.scanner.Scan(ctx, req)
	if err != nil {
		return failedReport(spec.Targets, v1alpha1.SkipReadFailed, fmt.Sprintf("the audit could not start, and will be retried: %v", err))
	}
	return report
}

func failedReport(targets []v1alpha1.Target, reason v1alpha1.SkipReason, because string) *audit.Report {
	report := &audit.Report{}
	for _, t := range targets {
		report.Targets = append(report.Targets, audit.Target{TargetResult: v1alpha1.TargetResult{
			Group:   t.Group,
			Kind:    t.Kind,
			Skipped: []v1alpha1.Skip{{Check: v1alpha1.AllChecks, Reason: reason, Because: because}},
		}})
	}
	return report
}

func (r *reconciler) get(ctx context.Context, name string) (*v1alpha1.ConversionAudit, error) {
	ca := &v1alpha1.ConversionAudit{}
	err := r.live.Get(ctx, client.ObjectKey{Name: name}, ca)
	switch {
	case apierrors.IsNotFound(err):
		return nil, errGone
	case err != nil:
		return nil, fmt.Errorf("reading the ConversionAudit: %w", err)
	case !r.shard.Matches(labels.Set(ca.Labels)), !ca.DeletionTimestamp.IsZero():
		return nil, errGone
	}
	return ca, nil
}

// updateStatus applies change to the latest status, in one write, and leaves
// the outcome in ca.Status. The rest of ca stays as it was when the work began.
func (r *reconciler) updateStatus(ctx context.Context, ca *v1alpha1.ConversionAudit, change func(*v1alpha1.ConversionAuditStatus)) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		latest, err := r.get(ctx, ca.Name)
		if err != nil {
			return err
		}
		if latest.UID != ca.UID {
			return errGone
		}
		before := latest.Status.DeepCopy()
		change(&latest.Status)
		if !equality.Semantic.DeepEqual(before, &latest.Status) {
			if err := r.client.Status().Update(ctx, latest); err != nil {
				return fmt.Errorf("writing the status: %w", err)
			}
		}
		ca.Status = latest.Status
		return nil
	})
}

func isComplete(status *v1alpha1.ConversionAuditStatus) bool {
	return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
}
