package operator_test

import (
	"errors"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/test/cases"
)

func auditedAfter(earlier status) check {
	return func(s status) error {
		if s.LastAuditTime == nil || !s.LastAuditTime.After(earlier.LastAuditTime.Time) {
			return errors.New("no later audit")
		}
		return nil
	}
}

// beforeUpgrade is MissingRolloutStrategy while all is well, and the steps that break it.
func beforeUpgrade() (cases.Case, []cases.Step) {
	c := cases.MissingRolloutStrategy()
	upgrade := c.History[1:]
	c.History = c.History[:1]
	return c, upgrade
}

func TestIntervalAndSuspend(t *testing.T) {
	t.Parallel()
	s := newShard(t)
	in := s.load(cases.MovedRouteTarget())
	operator := s.start()
	spec := v1alpha1.ConversionAuditSpec{Targets: []v1alpha1.Target{in.Target()}, Interval: &metav1.Duration{Duration: time.Second}}
	clock := s.auditWith(spec)
	tick := func() { clock.await(auditedAfter(clock.await())) }

	spec.Suspend = true
	audit := s.auditWith(spec)
	suspended := condition(v1alpha1.ConditionSuspended, metav1.ConditionTrue, "")
	equal(t, "lastAuditTime", nil, audit.await(suspended, unsure).LastAuditTime)

	audit.patch(`spec: {suspend: false}`)
	got := audit.await(auditedAfter(audit.await(complete, lossy)))
	equal(t, "the Suspended condition", nil, meta.FindStatusCondition(got.Conditions, v1alpha1.ConditionSuspended))
	audit.awaitSamples(operator, "convaudit_audit_interval_seconds", `{} 1`)

	audit.patch(`spec: {suspend: true}`)
	got = audit.await(suspended, lossy)
	audit.request()
	tick()
	tick()
	equal(t, "the status while suspended", got, audit.get().Status)
	audit.awaitSamples(operator, "convaudit_audit_interval_seconds")
	equal(t, "series of findings", 1, len(audit.samples(operator, "convaudit_findings")))
	audit.awaitEvents("ValueMoved")
}

// The interval is an hour, so only the CRD's change can start the second audit.
func TestCRDChangeStartsAnAudit(t *testing.T) {
	t.Parallel()
	s := newShard(t)
	c, upgrade := beforeUpgrade()
	in := s.load(c)
	s.start()
	audit := s.audit(in.Target())
	audit.await(complete, lossless)

	must(t, in.Do(t.Context(), upgrade[0]))
	audit.await(complete, lossy)
}

func TestChangesWhileStoppedAreNotMissed(t *testing.T) {
	t.Parallel()
	s := newShard(t)
	c, upgrade := beforeUpgrade()
	upgraded, routes, untouched := s.load(c), s.load(cases.MovedRouteTarget()), s.load(cases.Healthy())
	operator := s.start()
	crdChanged, specChanged, requested, unchanged := s.audit(upgraded.Target()), s.audit(routes.Target()), s.audit(routes.Target()), s.audit(untouched.Target())
	crdChanged.await(complete, lossless)
	specChanged.await(complete, lossy)
	requested.await(complete, lossy)
	unchanged.await(complete, lossless)
	must(t, operator.Stop(t.Context()))
	readsBefore := reads(t, untouched.Case)

	must(t, upgraded.Do(t.Context(), upgrade...))
	must(t, routes.Mend(t.Context()))
	specChanged.patch(`spec: {interval: 2h}`)
	requested.request()
	must(t, operator.Restart(t.Context()))

	crdChanged.await(complete, lossy)
	specChanged.await(complete, lossless)
	requested.await(complete, lossless)
	equal(t, "reads for an audit that is not due", readsBefore, reads(t, untouched.Case))
}
