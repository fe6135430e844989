package e2e

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

// markMigrated tells the API server that only v2 is left in storage.
func markMigrated(ctx context.Context, in *Installed) error {
	_, err := in.Env.Extensions.ApiextensionsV1().CustomResourceDefinitions().Patch(ctx, in.CRDName(),
		types.MergePatchType, []byte(`{"status": {"storedVersions": ["v2"]}}`), metav1.PatchOptions{}, "status")
	return err
}

func TestStaleVersions(t *testing.T) {
	v1, v2 := Version{Name: "v1", Spec: colored}, Version{Name: "v2", Spec: colored}
	release := func(versions ...Version) Release { return Release{Versions: versions, Convert: UpDown(nil, nil)} }
	unserved := v1
	unserved.Unserved = true
	apply := ServerApply("other", "v2", "a", `spec: {size: 4}`)
	run(t,
		Case{
			Name: "storedVersions names an unserved version", Release: release(v1),
			History: []Step{Upgrade(release(unserved, v2)), create("v2", "a", red)},
			Want:    []Finding{Warning(stale, "status.storedVersions")},
			Proof:   []Step{Refused("storedVersions", Upgrade(release(v2)))},
		},
		Case{
			Name: "a manager is at an unserved version", Release: release(v1, v2),
			History: []Step{serverApply("v1", "a", red), Upgrade(release(unserved, v2))},
			Want:    []Finding{Warning(stale, "metadata.managedFields").By("gitops")},
			Proof:   []Step{Upgrade(release(v2)), Refused("v1", apply)},
		},
		Case{
			Name: "a manager is at a removed version", Release: release(v1),
			History: []Step{
				serverApply("v1", "a", red), Upgrade(release(v1, v2)),
				Touch("migrator", "v2", "a"), markMigrated, Upgrade(release(v2)),
			},
			Want:  []Finding{Alarm(stale, "metadata.managedFields").By("gitops").On("default/a")},
			Proof: []Step{Refused("v1", apply)},
		},
		Case{
			// The stash keeps the field safe, but the converter leaves it in the v1 object too.
			Name:    "a manager's version does not declare a field that passes through",
			Release: pair(sized, colored, UpDown(restore("spec.color"), chain(Doc.Stash, drop("spec.color")))),
			History: []Step{
				serverApply("v1", "a", `spec: {size: 3}`), Patch("person", "v2", "a", red),
				Upgrade(pair(sized, colored, UpDown(restore("spec.color"), Doc.Stash))),
			},
			Want:  []Finding{Alarm(stale, "metadata.managedFields").On("default/a")},
			Proof: []Step{Refused("field not declared in schema", apply)},
		},
	)
}
