package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/scan"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
	"github.com/convaudit/convaudit/test/testenv"
)

// The cases here have their fault around the objects: in what refers to them, and in how the server gets at them.

// amended installs the case's first release again, with a change to its v1.
func amended(change func(*apiextensionsv1.CustomResourceDefinitionVersion)) Step {
	return func(ctx context.Context, in *Installed) error {
		crd := in.CRD(in.Release)
		change(&crd.Spec.Versions[0])
		return in.Env.ApplyCRD(ctx, crd)
	}
}

func TestOwnerReferences(t *testing.T) {
	t.Parallel()
	// The garbage collector must not meet the other tests' broken CRDs.
	own, err := testenv.Start(testenv.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, own.Stop()) })
	ctx := t.Context()
	owners := install(t, own, Case{Name: "owners", Release: pair(sized, sized, nil), History: []Step{create("v2", "boss", `spec: {size: 1}`)}})
	boss, err := owners.Get(ctx, "v2", "boss")
	must(t, err)
	child := func(version string) Step {
		return create("v1", "of-"+version, fmt.Sprintf(`metadata: {ownerReferences: [{apiVersion: %s/%s, kind: Widget, name: boss, uid: %q}]}`, owners.Group(), version, boss.Text("metadata.uid")))
	}
	children := install(t, own, Case{Name: "children", Release: single(sized), History: []Step{child("v1"), child("v2")}})
	scanner, err := scan.New(own.Config, scan.Options{})
	must(t, err)
	check := func(report *audit.Report, err error) {
		t.Helper()
		must(t, err)
		verify(t, children, report)
		must(t, children.BearOut(ctx, report.Findings))
	}
	request := scan.Request{Targets: []v1alpha1.Target{children.Target()}, ShowValues: true}
	check(scanner.Scan(ctx, request))

	children.Want = []Finding{Warning(stale, "metadata.ownerReferences").On("default/of-v1")}
	unserved := owners.CRD(owners.Release)
	unserved.Spec.Versions[0].Served = false
	check(scanner.Preflight(ctx, scan.Request{ShowValues: true}, scan.Proposal{CRDs: []*apiextensionsv1.CustomResourceDefinition{unserved}}))
	must(t, owners.Do(ctx, amended(func(v *apiextensionsv1.CustomResourceDefinitionVersion) { v.Deprecated = true })))
	check(scanner.Scan(ctx, request))
	must(t, own.ApplyCRD(ctx, unserved))
	check(scanner.Scan(ctx, request))

	must(t, testenv.Eventually(ctx, func(ctx context.Context) error {
		return owners.Do(ctx, Refused("could not find the requested resource", Has("v1", "boss", "spec.size", "1")))
	}))
	must(t, owners.Client("v2", "boss").Delete(ctx, "boss", metav1.DeleteOptions{}))
	if err := own.CollectGarbage(); !errors.Is(err, testenv.ErrNoControllerManager) {
		must(t, err)
		must(t, testenv.Eventually(ctx, func(ctx context.Context) error {
			return children.Do(ctx, Refused("not found", Lacks("v1", "of-v2", "status")))
		}))
		must(t, children.Do(ctx, Has("v1", "of-v1", "metadata.name", "of-v1")))
	}
}

func TestAnOwnerThatIsBuiltIn(t *testing.T) {
	owned := func(object, apiVersion string) Step {
		return create("v1", object, `metadata: {ownerReferences: [{apiVersion: `+apiVersion+`, kind: CronJob, name: boss, uid: "1"}]}`)
	}
	run(t, Case{
		Name: "built in", Release: single(sized), History: []Step{owned("a", "batch/v1beta1"), owned("b", "batch/v1"), owned("c", "unknown.example.com/v1")},
		Want: []Finding{Warning(stale, "metadata.ownerReferences").On("default/a")},
	})
}

func TestPathsOutsideTheSchema(t *testing.T) {
	t.Parallel()
	const undeclared = v1alpha1.ReasonUndeclaredPath
	status := Fields{"count": Int, "conditions": ListOf(Object(Fields{"type": String, "status": String}))}
	v1 := Version{Name: "v1", Spec: sized.With(Fields{"config": FreeForm}), Status: status}
	with := func(name, spec, status string, columns ...string) Case {
		return Case{Name: name, Release: Release{Versions: []Version{v1}}, History: []Step{
			amended(func(v *apiextensionsv1.CustomResourceDefinitionVersion) {
				v.Subresources.Scale = &apiextensionsv1.CustomResourceSubresourceScale{SpecReplicasPath: spec, StatusReplicasPath: status}
				for i, path := range columns {
					v.AdditionalPrinterColumns = append(v.AdditionalPrinterColumns, apiextensionsv1.CustomResourceColumnDefinition{Name: fmt.Sprint("Column", i), Type: "string", JSONPath: path})
				}
			}),
			create("v1", "a", `spec: {size: 3}`),
		}}
	}
	in := install(t, env, with("healthy", ".spec.size", ".status.count", ".spec.config.any", `.status.conditions[?(@.type=="Ready")].status`, `.metadata.labels.a\.b`, ".spec..size"))
	if report := verifyWithProofs(t, in); len(report.Findings) > 0 {
		t.Errorf("unexpected: %s", Describe(report.Findings[0].Finding))
	}

	nested := with("nested", ".spec.config", ".status.count")
	nested.History = slices.Concat([]Step{create("v1", "b", `spec: {config: {replicas: 1}}`)}, nested.History)
	nested.Want = []Finding{Error(undeclared, "spec.config").On("default/b")}
	in = install(t, env, nested)
	verifyWithProofs(t, in)
	must(t, in.Do(t.Context(), Refused("spec.config", Touch("person", "v1", "b"))))

	c := with("renamed", ".spec.replicas", ".status.replicas", `.status.conditions[?(@.type=="Ready")].reason`)
	c.Want = []Finding{Warning(undeclared, "spec.replicas").On("default/a"), Warning(undeclared, "status.replicas")}
	in = install(t, env, c)
	says(t, verifyWithProofs(t, in), v1alpha1.SeverityInfo, "status.conditions[*].reason", `"Column0"`)
	_, err := env.Kubectl(t.Context(), "scale", in.CRDName(), "a", "--replicas=5")
	must(t, err)
	must(t, in.Do(t.Context(), Has("v1", "a", "spec", `{size: 3}`)))
}

// The schema check's own test has such a field, in a CRD that no server has validated.
func TestTheServerRefusesASelectableFieldThatIsNotDeclared(t *testing.T) {
	t.Parallel()
	in := install(t, env, Case{Name: "selectable", Release: pair(sized, colored, nil)})
	must(t, in.Do(t.Context(), Refused("does not refer to a valid field", amended(func(v *apiextensionsv1.CustomResourceDefinitionVersion) {
		v.SelectableFields = []apiextensionsv1.SelectableField{{JSONPath: ".spec.color"}}
	}))))
}

func TestAVersionRemovedWhileObjectsLieAtIt(t *testing.T) {
	t.Parallel()
	for name, convert := range map[string]testenv.Converter{"strategy None": nil, "a webhook": UpDown(nil, nil)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			both := pair(colored, colored, convert)
			in := install(t, env, Case{
				Name: name, Release: single(colored), History: []Step{create("v1", "a", red), Upgrade(both), create("v2", "b", red), markMigrated},
				Want: []Finding{Error(stale, "status.storedVersions")},
			})
			must(t, in.Do(t.Context(), Upgrade(Release{Versions: both.Versions[1:], Convert: convert})))
			report := scanWith(t, in, scan.Request{ShowValues: true})
			verifyFindings(t, in, report)
			says(t, report, v1alpha1.SeverityError, "status.storedVersions", "still stored at v1")
			if report.Complete {
				t.Error("the audit is complete")
			}
			must(t, in.BearOut(t.Context(), report.Findings))
			// The remedy holds.
			must(t, in.Do(t.Context(), Upgrade(both), Has("v2", "a", "spec.color", "red")))
		})
	}
}

// webhookOutage is the finding that the API server cannot use a webhook.
var webhookOutage = Error(failed, "spec.conversion.webhook")

// verifyOutage fails unless the report has that error with its cause, beside the gap.
func verifyOutage(t *testing.T, in *Installed, report *audit.Report, cause string) {
	t.Helper()
	verifyGap(t, in, report)
	says(t, report, v1alpha1.SeverityError, webhookOutage.Path, cause)
	must(t, in.BearOut(t.Context(), slices.DeleteFunc(slices.Clone(report.Findings), func(f audit.Finding) bool { return !webhookOutage.Matches(f.Finding) })))
}

func testServiceThatLeadsNowhere(t *testing.T, n *network) {
	c := healthyCase("nowhere")
	c.History = append(c.History, serverApply("v1", "old", red))
	s := n.install(t, c, serviceOptions{noPod: true})
	s.Want = []Finding{webhookOutage}
	must(t, s.Webhook.Close())
	n.backends.Delete(s.clusterIP)
	for _, opts := range places {
		verifyOutage(t, s.Installed, scanCases(t, n.Config, opts, s.Installed), s.name+" has no ready endpoints")
	}
	must(t, n.Clientset.CoreV1().Services("default").Delete(t.Context(), s.name, metav1.DeleteOptions{}))
	for _, opts := range places {
		verifyOutage(t, s.Installed, scanCases(t, n.Config, opts, s.Installed), s.name+" does not exist")
	}

	// No read needs the webhook now, and an apply still does.
	s.Release.Versions[0].Unserved = true
	s.Want = append(s.Want, Warning(stale, "metadata.managedFields"))
	must(t, n.ApplyCRD(t.Context(), s.crd()))
	verifyOutage(t, s.Installed, scanCases(t, n.Config, outside, s.Installed), s.name+" does not exist")
	must(t, s.Do(t.Context(), Refused("conversion webhook", serverApply("v2", "old", `spec: {size: 4}`))))
}

// With objects at both versions and no cache, no list works at all.
func TestAWebhookThatIsDownBeforeAnyList(t *testing.T) {
	t.Parallel()
	in := install(t, env, Case{
		Name: "cold", Release: single(colored), Want: []Finding{webhookOutage},
		History: []Step{create("v1", "a", red), Upgrade(twins(colored, nil, nil)), create("v2", "b", red)},
	})
	must(t, in.Webhook.Close())
	must(t, env.ApplyCRD(t.Context(), in.CRD(twins(colored, nil, nil))))
	report := scanWith(t, in, scan.Request{})
	verifyFindings(t, in, report)
	says(t, report, v1alpha1.SeverityError, webhookOutage.Path, "refused")
	must(t, in.BearOut(t.Context(), report.Findings))
}
