package operator_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/test/cases"
	"github.com/convaudit/convaudit/test/deploy"
)

// lostSample is the sample of convaudit_findings for one lost field of a case.
func lostSample(in *cases.Installed) string {
	return fmt.Sprintf(`{group=%q,kind=%q,reason="FieldLost",severity="error"} 1`, in.Group(), in.Kind)
}

func TestFindingAppearsAndClears(t *testing.T) {
	t.Parallel()
	s := newShard(t)
	in := s.load(cases.MissingRolloutStrategy())
	operator := s.start()
	audit := s.audit(in.Target())

	got := audit.await(complete, condition(v1alpha1.ConditionLossless, metav1.ConditionFalse, v1alpha1.ConditionReasonDataLost))
	must(t, in.Verify(got.Findings))
	equal(t, "errors", 1, got.Summary.Errors)
	equal(t, "objects", 1, got.Summary.Objects)
	equal(t, "versions", []string{"v1beta1", "v1beta2"}, got.Targets[0].Versions)
	for _, c := range got.Conditions {
		equal(t, c.Type+"'s generation", 1, c.ObservedGeneration)
	}

	event := audit.awaitEvents("FieldLost")[0]
	equal(t, "the Event's type", corev1.EventTypeWarning, event.Type)
	described, err := env.Kubectl(t.Context(), "describe", "conversionaudit", audit.name)
	must(t, err)
	contains(t, "the Event's note", event.Note, "spec.rolloutStrategy")
	contains(t, "kubectl describe", described, event.Note)

	kind := fmt.Sprintf(`{group=%q,kind="ControlPlane"`, in.Group())
	audit.awaitSamples(operator, "convaudit_findings", lostSample(in))
	audit.awaitSamples(operator, "convaudit_affected_objects", kind+`,severity="error"} 1`)
	audit.awaitSamples(operator, "convaudit_objects_audited", kind+`} 1`)
	audit.awaitSamples(operator, "convaudit_audit_complete", `{} 1`)
	audit.awaitSamples(operator, "convaudit_last_success_timestamp_seconds", fmt.Sprintf(`{} %g`, float64(got.LastSuccessTime.Unix())))

	// The same findings again make no Event: the last check below would count it.
	equal(t, "the findings of a second audit", got.Findings, audit.rerun(complete).Findings)

	audit.patch(`spec: {suspend: true}`)
	audit.await()
	must(t, in.Mend(t.Context()))
	audit.patch(`spec: {suspend: false}`)
	audit.await(complete, lossless)
	contains(t, "the note", audit.awaitEvents("FieldLost", v1alpha1.EventReasonFindingCleared)[1].Note, "spec.rolloutStrategy")
	audit.awaitSamples(operator, "convaudit_findings")
	audit.awaitSamples(operator, "convaudit_affected_objects")

	audit.delete()
	audit.awaitSamples(operator, "convaudit_")
}

func TestIgnore(t *testing.T) {
	t.Parallel()
	s := newShard(t)
	in := s.load(cases.MovedRouteTarget())
	operator := s.start()
	rule := v1alpha1.IgnoreRule{Kind: in.Kind, Path: "spec.routes", Manager: "routetable-controller", Because: "A fix is on its way."}
	audit := s.auditWith(v1alpha1.ConversionAuditSpec{Targets: []v1alpha1.Target{in.Target()}, Ignore: []v1alpha1.IgnoreRule{rule}})

	got := audit.await(complete, lossless, condition(v1alpha1.ConditionIgnoresUsed, metav1.ConditionTrue, ""))
	equal(t, "the summary", &v1alpha1.Summary{Objects: 1, Ignored: 1}, got.Summary)
	audit.awaitSamples(operator, "convaudit_audit_complete", `{} 1`)
	audit.awaitSamples(operator, "convaudit_findings")

	must(t, in.Mend(t.Context()))
	got = audit.rerun(complete, lossless, condition(v1alpha1.ConditionIgnoresUsed, metav1.ConditionFalse, v1alpha1.ConditionReasonUnusedRules))
	equal(t, "unused rules", []v1alpha1.IgnoreRule{rule}, got.UnusedIgnores)
	contains(t, "the message", meta.FindStatusCondition(got.Conditions, v1alpha1.ConditionIgnoresUsed).Message, "spec.ignore[0]")
	audit.awaitEvents()
}

func TestSpecNarrowsTheAudit(t *testing.T) {
	t.Parallel()
	s := newShard(t)
	in := s.load(cases.MovedRouteTarget())
	must(t, in.Do(t.Context(),
		cases.Create("test", "v1alpha1", "team/labelled", `{metadata: {labels: {tier: gold}}, spec: {vpcID: a}}`),
		cases.Create("test", "v1alpha1", "team/plain", `spec: {vpcID: b}`)))
	s.start()

	for name, tc := range map[string]struct {
		spec v1alpha1.ConversionAuditSpec
		want v1alpha1.Summary
	}{
		"nothing":    {want: v1alpha1.Summary{Objects: 3, Warnings: 1}},
		"namespaces": {v1alpha1.ConversionAuditSpec{Namespaces: []string{"team"}}, v1alpha1.Summary{Objects: 2}},
		"checks":     {v1alpha1.ConversionAuditSpec{Checks: []string{"storage"}}, v1alpha1.Summary{Objects: 3}},
		"objectSelector": {
			v1alpha1.ConversionAuditSpec{ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"tier": "gold"}}},
			v1alpha1.Summary{Objects: 1},
		},
	} {
		tc.spec.Targets = []v1alpha1.Target{{Group: in.Group(), Kind: v1alpha1.AnyKind}}
		equal(t, "the summary, narrowed by "+name, &tc.want, s.auditWith(tc.spec).await(complete).Summary)
	}
}

// The operator has no right to the service proxy, and there are no endpoints
// behind this Service: only dialing its cluster IP reaches the webhook.
func TestWebhookBehindService(t *testing.T) {
	t.Parallel()
	s := newShard(t)
	in := s.load(cases.FrozenBastionStatus())

	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: deploy.Namespace, Name: s.name},
		Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 443}}},
	}
	must(t, admin.Create(t.Context(), service))
	webhook, err := env.StartWebhookAt(service.Spec.ClusterIP, in.Release.Convert, s.name+"."+deploy.Namespace+".svc")
	must(t, err)
	service.Spec.Ports[0].Port = int32(webhook.Addr.Port)
	must(t, admin.Update(t.Context(), service))

	crd := in.CRD(in.Release)
	crd.Spec.Conversion.Webhook.ClientConfig = &apiextensionsv1.WebhookClientConfig{
		Service:  &apiextensionsv1.ServiceReference{Namespace: service.Namespace, Name: service.Name, Port: &service.Spec.Ports[0].Port},
		CABundle: webhook.CABundle,
	}
	must(t, env.ApplyCRD(t.Context(), crd))
	must(t, in.Webhook.Close())

	s.start()
	must(t, in.Verify(s.audit(in.Target()).await(complete).Findings))
}

func TestProbesCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	s := newShard(t)
	in := s.load(cases.FrozenBastionStatus())
	s.start()
	audit := s.auditWith(v1alpha1.ConversionAuditSpec{Targets: []v1alpha1.Target{in.Target()}, Probes: new(false)})
	// Only a made-up edit shows this fault.
	without := audit.await(complete, lossless).Targets[0].Coverage
	audit.patch(`spec: {probes: true}`)
	equal(t, "the coverage with and without probes", *without, *audit.await(complete, lossy).Targets[0].Coverage)
	equal(t, "the fields exercised", 5, without.FieldsExercised)
}

func TestAMissingNamespaceIsAGap(t *testing.T) {
	t.Parallel()
	s := newShard(t)
	in := s.load(cases.MissingRolloutStrategy())
	s.start()
	audit := s.auditWith(v1alpha1.ConversionAuditSpec{Targets: []v1alpha1.Target{in.Target()}, Namespaces: []string{"default", "kube-public", "misspelt"}})
	got := audit.await(incomplete(v1alpha1.SkipEmptyScope), lossy)
	equal(t, "the gap", "the namespace misspelt does not exist", got.Targets[0].Skipped[0].Because)
}
