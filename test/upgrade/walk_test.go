package upgrade

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/convaudit/convaudit/internal/recovery"
	"github.com/convaudit/convaudit/test/cases"
)

// TestMissingRolloutStrategy is the runbook of docs/upgrades.md.
func TestMissingRolloutStrategy(t *testing.T) {
	t.Parallel()
	first, broken, mended := cases.ControlPlaneReleases()
	in := install(t, first, cases.Apply("v1beta1", "production", cases.ControlPlaneSpec))
	original, err := in.Get(t.Context(), "v1beta1", "production")
	must(t, err)
	loss := []cases.Finding{cases.Error(lost, "spec.rolloutStrategy").On("default/production")}
	converter := candidate(t, broken.Convert)

	t.Log("preflight stops the upgrade, and would pass the mended one")
	expect(t, in, loss, append([]string{"preflight", "-f", file(t, "crd.yaml", proposal(t, in, broken))}, converter...)...)
	expect(t, in, nil, append([]string{"preflight", "-f", file(t, "crd.yaml", proposal(t, in, mended))}, converter...)...)

	t.Log("forced through, the scan shows the loss")
	before := snapshot(t, in)
	do(t, in, cases.Upgrade(broken), cases.Touch("controller", "v1beta2", "production"))
	expect(t, in, loss, "scan", in.CRDName())
	expect(t, in, loss, "scan", "--baseline", before)

	t.Log("nothing can be put back until the CRD is mended")
	plan := decode[recovery.Plan](t, found, "recover", in.CRDName())
	if len(plan.Patches) != 0 || len(plan.Unrecoverable) != 1 {
		t.Fatalf("got %+v, want one unrecoverable loss", plan)
	}
	contains(t, plan.Unrecoverable[0].Because, "Declare the field in v1beta1")

	t.Log("with the CRD mended and the patch applied, the object is as it was")
	do(t, in, cases.Upgrade(mended))
	expect(t, in, loss, "scan", in.CRDName())
	run(t, 0, convaudit(t, found, "recover", in.CRDName(), "--baseline", before), "sh", "-e")
	restored, err := in.Get(t.Context(), "v1beta1", "production")
	must(t, err)
	if diff := cmp.Diff(original["spec"], restored["spec"]); diff != "" {
		t.Errorf("spec (-original +restored):\n%s", diff)
	}
	expect(t, in, nil, "scan", "--baseline", before)
	contains(t, convaudit(t, clean, "recover", in.CRDName()), "No lost value")
}
