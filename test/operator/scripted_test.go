package operator_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/controllers"
	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/scan"
	"github.com/convaudit/convaudit/test/cases"
	"github.com/convaudit/convaudit/test/deploy"
)

// The tests of this file run the controller in the test's process, on reports
// that would take too long to provoke. Metrics are global, so they run in turn.

type scanFunc func(context.Context, scan.Request) (*audit.Report, error)

func (f scanFunc) Scan(ctx context.Context, req scan.Request) (*audit.Report, error) {
	return f(ctx, req)
}

// plainMetrics is the address of metrics that are served without TLS.
type plainMetrics string

func (address plainMetrics) Metrics(ctx context.Context) ([]string, error) {
	body, err := deploy.Get(ctx, "http://"+string(address)+"/metrics", "")
	return strings.Split(body, "\n"), err
}

func (s shard) startWith(scanner scanFunc) plainMetrics {
	s.t.Helper()
	cfg, err := clientcmd.BuildConfigFromFlags("", install.Kubeconfig)
	must(s.t, err)
	address, err := deploy.FreeAddress()
	must(s.t, err)
	done := make(chan error, 1)
	go func() {
		done <- controllers.Run(s.t.Context(), cfg, scanner, controllers.Options{
			MetricsAddress: address,
			Shard:          labels.SelectorFromSet(labels.Set{shardLabel: s.name}),
		})
	}()
	s.t.Cleanup(func() { must(s.t, <-done) })
	return plainMetrics(address)
}

// hugeReport has 100,000 affected objects in each kind, and very long messages.
func hugeReport(kinds, errorsPerKind int) *audit.Report {
	const objects = 100_000
	text := strings.Repeat("<é> ", 2000)
	report := &audit.Report{Complete: true}
	for k := range kinds {
		kind := fmt.Sprintf("Kind%04d", k)
		report.Summary.Objects += objects
		report.Summary.Errors += int64(errorsPerKind)
		report.Targets = append(report.Targets, audit.Target{TargetResult: v1alpha1.TargetResult{
			Group: "huge.example.com", Kind: kind, Resource: strings.ToLower(kind), Objects: objects,
			FindingCounts:   []v1alpha1.FindingCount{{Reason: v1alpha1.ReasonFieldLost, Severity: v1alpha1.SeverityError, Count: int64(errorsPerKind)}},
			AffectedObjects: v1alpha1.AffectedObjects{Error: objects},
		}})
		for f := range errorsPerKind {
			report.Findings = append(report.Findings, audit.Finding{Finding: v1alpha1.Finding{
				Group: "huge.example.com", Kind: kind, Severity: v1alpha1.SeverityError, Reason: v1alpha1.ReasonFieldLost,
				Checks: []string{"roundtrip"}, Path: fmt.Sprintf("spec.field%04d", f), Message: text, Remedy: "Mend the converter.",
				ObjectCount: objects, Objects: []v1alpha1.ObjectReference{{Namespace: "default", Name: "first"}},
			}})
		}
	}
	return report
}

func sum(t *testing.T, samples []string) (total int64) {
	t.Helper()
	for _, s := range samples {
		value, err := strconv.ParseFloat(s[strings.LastIndexByte(s, ' ')+1:], 64)
		must(t, err)
		total += int64(value)
	}
	return total
}

func TestHugeResultsStayBounded(t *testing.T) {
	for name, tc := range map[string]struct{ kinds, errorsPerKind int }{
		"one kind":   {1, 5000},
		"many kinds": {2000, 3},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShard(t)
			huge := hugeReport(tc.kinds, tc.errorsPerKind)
			var report atomic.Pointer[audit.Report]
			report.Store(huge)
			metrics := s.startWith(func(context.Context, scan.Request) (*audit.Report, error) {
				if r := report.Load(); r != nil {
					return r, nil
				}
				return nil, errors.New(strings.Repeat("the API server is away ", 5000))
			})
			ca := s.audit(v1alpha1.Target{Group: "huge.example.com", Kind: v1alpha1.AnyKind})

			verify := func(got status, completeSample string) {
				t.Helper()
				if size := len(cases.Encode(got)); size > 256<<10 {
					t.Errorf("the status takes %d bytes", size)
				}
				equal(t, "errors", huge.Summary.Errors, got.Summary.Errors)
				equal(t, "listed and omitted findings", huge.Summary.Errors, int64(len(got.Findings))+got.Omitted.Findings)
				equal(t, "the first finding's objects", 100_000, got.Findings[0].ObjectCount)
				ca.awaitSamples(metrics, "convaudit_audit_complete", completeSample)
				equal(t, "the sum of convaudit_findings", huge.Summary.Errors, sum(t, ca.samples(metrics, "convaudit_findings")))
				equal(t, "the sum of convaudit_affected_objects", huge.Summary.Objects, sum(t, ca.samples(metrics, "convaudit_affected_objects")))
				if n := len(ca.samples(metrics, "convaudit_")); n > 2000 {
					t.Errorf("the audit has %d series", n)
				}
			}

			got := ca.await(complete, lossy)
			verify(got, `{} 1`)
			equal(t, "the summary", &huge.Summary, got.Summary)
			equal(t, "listed and omitted targets", int64(tc.kinds), int64(len(got.Targets))+got.Omitted.Targets)
			appeared := append(slices.Repeat([]string{"FieldLost"}, 20), v1alpha1.EventReasonMoreFindings)
			contains(t, "the last note", ca.awaitEvents(appeared...)[20].Note, fmt.Sprint(huge.Summary.Errors-20, " more"))

			ca.rerun(complete)
			report.Store(nil)
			verify(ca.rerun(incomplete(v1alpha1.SkipReadFailed), lossy), `{} 0`)
			verify(ca.rerun(incomplete(v1alpha1.SkipReadFailed), lossy), `{} 0`)
			report.Store(huge)
			verify(ca.rerun(complete), `{} 1`)

			report.Store(&audit.Report{Complete: true})
			equal(t, "omitted", nil, ca.rerun(complete, lossless).Omitted)
			events := ca.awaitEvents(slices.Concat(appeared,
				slices.Repeat([]string{v1alpha1.EventReasonFindingCleared}, min(20, len(got.Findings))),
				[]string{v1alpha1.EventReasonMoreFindingsCleared})...)
			contains(t, "the last note", events[len(events)-1].Note, fmt.Sprint(huge.Summary.Errors-int64(min(20, len(got.Findings))), " more"))
		})
	}
}

func TestLongAudit(t *testing.T) {
	s := newShard(t)
	endless, quick := v1alpha1.Target{Group: "example.com", Kind: "Endless"}, v1alpha1.Target{Group: "example.com", Kind: "Quick"}
	started := make(chan context.Context, 10)
	s.startWith(func(ctx context.Context, req scan.Request) (*audit.Report, error) {
		if req.Targets[0] == endless {
			started <- ctx
			<-ctx.Done()
			return &audit.Report{}, nil
		}
		return &audit.Report{Complete: true}, nil
	})
	begin := func() (auditRef, context.Context) { return s.audit(endless), receive(t, started) }
	edited, editedRun := begin()
	deleted, deletedRun := begin()
	moved, movedRun := begin()

	// Three audits that never end hold up no other.
	s.audit(quick).await(complete)

	edited.patch(`spec: {targets: [{group: example.com, kind: Quick}]}`)
	receive(t, editedRun.Done())
	edited.await(condition(v1alpha1.ConditionReady, metav1.ConditionTrue, ""))

	deleted.delete()
	receive(t, deletedRun.Done())

	moved.patch(`metadata: {labels: {shard: elsewhere}}`)
	receive(t, movedRun.Done())
	s.audit(quick).await(complete)
	moved.neverAudited()
}
