package operator_test

import (
	"errors"
	"net/http"
	"slices"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/test/cases"
)

func readyMessage(s status) string {
	return meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionReady).Message
}

func TestMissingCRDHeals(t *testing.T) {
	t.Parallel()
	s := newShard(t)
	present, late := s.load(cases.MovedRouteTarget()), s.own(cases.Healthy())
	grant(t, late)
	operator := s.start()
	byKind, byGroup := s.audit(present.Target(), late.Target()), s.audit(v1alpha1.Target{Group: late.Group(), Kind: v1alpha1.AnyKind})

	got := byKind.await(incomplete(v1alpha1.SkipNotFound), lossy)
	must(t, present.Verify(got.Findings))
	contains(t, "Ready's message", readyMessage(got), late.Group())
	equal(t, "lastSuccessTime", nil, byGroup.await(incomplete(v1alpha1.SkipNotFound), unsure).LastSuccessTime)
	byGroup.awaitSamples(operator, "convaudit_audit_complete", `{} 0`)

	_, err := late.Install(t.Context(), env)
	must(t, err)
	byKind.await(complete)
	byGroup.await(complete, lossless)
}

func TestMissingPermissionHeals(t *testing.T) {
	t.Parallel()
	s := newShard(t)
	readable := s.load(cases.Healthy())
	forbidden, err := s.own(cases.MovedRouteTarget()).Install(t.Context(), env)
	must(t, err)
	s.start()
	audit := s.audit(readable.Target(), forbidden.Target())

	got := audit.await(incomplete(v1alpha1.SkipForbidden), unsure)
	contains(t, "Ready's message", readyMessage(got), "convaudit init", forbidden.Group())
	equal(t, "objects audited", 2, got.Summary.Objects)

	// The operator tries the forbidden kind again, and leaves the other alone.
	readsBefore, refusalsBefore := reads(t, readable.Case), reads(t, forbidden.Case)
	eventually(t, func() error {
		if reads(t, forbidden.Case) == refusalsBefore {
			return errors.New("no retry yet")
		}
		return nil
	})
	manifests, err := install.Init(t.Context(), forbidden.CRDName())
	must(t, err)
	equal(t, "reads of the healthy kind", readsBefore, reads(t, readable.Case))

	_, err = env.KubectlWithInput(t.Context(), manifests, "apply", "--filename=-")
	must(t, err)
	must(t, forbidden.Verify(audit.await(complete).Findings))
}

func TestFailedAuditKeepsFindings(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		c cases.Case
		// fault breaks the audit, and returns the cure.
		fault func(*testing.T, *cases.Installed) func()
		// isOutage is true if the API server suffers too, which is a finding of its own.
		isOutage bool
	}{
		"permission revoked": {cases.MissingRolloutStrategy(), func(t *testing.T, in *cases.Installed) func() {
			must(t, admin.Delete(t.Context(), &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: in.CRDName()}}))
			return func() { grant(t, in.Case) }
		}, false},
		"webhook failing": {cases.FrozenBastionStatus(), func(_ *testing.T, in *cases.Installed) func() {
			in.Webhook.Swap(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
			return func() { in.Webhook.Swap(in.Release.Convert) }
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShard(t)
			in := s.load(tc.c)
			operator := s.start()
			audit := s.audit(in.Target())
			before := audit.await(complete, lossy)
			audit.awaitSamples(operator, "convaudit_audit_complete", `{} 1`)
			samples := audit.samples(operator, "convaudit_findings")

			cure := tc.fault(t, in)
			// A revoked role takes a moment to reach the authorizer.
			eventually(t, func() error { return incomplete("")(audit.rerun()) })
			got := audit.rerun(incomplete(""), lossy)
			want := before.Findings[0]
			want.NotRechecked = true
			if !slices.ContainsFunc(got.Findings, func(f v1alpha1.Finding) bool { return cases.Encode(f) == cases.Encode(want) }) {
				t.Errorf("want %+v among %+v", want, got.Findings)
			}
			audit.awaitSamples(operator, "convaudit_audit_complete", `{} 0`)
			now, events := audit.samples(operator, "convaudit_findings"), []string{string(want.Reason)}
			if tc.isOutage {
				contains(t, "the first sample", now[0], `reason="ConversionFailed",severity="error"} 1`)
				now, events = now[1:], append(events, "ConversionFailed", "FindingCleared")
			}
			equal(t, "metrics", samples, now)

			cure()
			equal(t, "the findings once healed", before.Findings, audit.await(complete).Findings)
			audit.awaitEvents(events...)
		})
	}
}

func TestInvalidSelectorIsReported(t *testing.T) {
	t.Parallel()
	s := newShard(t)
	s.start()
	got := s.auditWith(v1alpha1.ConversionAuditSpec{
		Targets:        []v1alpha1.Target{s.own(cases.Healthy()).Target()},
		ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"not a key": "x"}},
	}).await(incomplete(v1alpha1.SkipInvalidSpec), unsure)
	contains(t, "Ready's message", readyMessage(got), "spec.objectSelector", "not a key")
}
