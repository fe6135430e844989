package e2e

import (
	"testing"

	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

func TestStatusWritersCountForStatusUpdates(t *testing.T) {
	defaulting := pair(sized.With(Fields{"color": String.Defaulting("grey")}), colored, UpDown(nil, nil))
	status := Patch("old-controller", "v1", "a", `status: {phase: Ready}`)
	run(t, Case{
		Name: "a spec default is not theirs", Release: defaulting,
		History: []Step{create("v2", "a", `spec: {size: 3}`), status},
		Want:    []Finding{Warning(invented, "spec.color")},
		Proof:   []Step{Lacks("v2", "a", "spec.color"), Touch("person", "v1", "a"), Has("v2", "a", "spec.color", "grey")},
	}, Case{
		Name: "a dropped spec field is", Release: pair(sized.With(Fields{"mode": String.Defaulting("")}), colored.With(Fields{"mode": String}), UpDown(nil, drop("spec.color"))),
		History: []Step{create("v2", "a", `spec: {size: 3}`), status, Patch("person", "v2", "a", red)},
		Want:    []Finding{Error(lost, "spec.color").By("old-controller")},
		Proof:   []Step{Patch("old-controller", "v1", "a", `status: {phase: Done}`), Lacks("v2", "a", "spec.color")},
	})
}

func TestInvalidStatus(t *testing.T) {
	v1, v2 := Fields{"phase": Enum("Ready")}, Fields{"phase": String}
	run(t, Case{
		Name: "enum", Release: Release{Versions: []Version{{Name: "v1", Spec: sized, Status: v1}, {Name: "v2", Spec: sized, Status: v2}}},
		History: []Step{create("v2", "a", `spec: {size: 3}`), Patch("controller", "v2", "a", `status: {phase: Paused}`)},
		Want:    []Finding{Warning(invalid, "status.phase")},
	})
}

func TestServerSideApply(t *testing.T) {
	disk := Fields{"device": String, "size": Int, "label": String}
	oneDisk := func(list Schema) Release {
		list.MaxItems = new(int64(1))
		return pair(Fields{"disk": list}, Fields{"disk": Object(disk).Requiring("device")}, UpDown(
			func(d Doc) {
				if disks, _ := d.Delete("spec.disk").([]any); len(disks) > 0 {
					d.Set("spec.disk", disks[0])
				}
			},
			rewrite("spec.disk", func(disk map[string]any) any { return []any{disk} })))
	}
	atomic := oneDisk(ListOf(Object(disk).Requiring("device")))
	labelled, unlabelled := serverApply("v2", "a", `spec: {disk: {device: sda, label: data}}`), serverApply("v2", "a", `spec: {disk: {device: sda}}`)
	oldStatus := Patch("old-controller", "v1", "a", `status: {phase: Ready}`)

	newerDefault := pair(sized, sized.With(Fields{"color": String.Defaulting("grey")}), nil)
	applyAtV1 := serverApply("v1", "a", `spec: {size: 3}`)
	run(t, Case{
		Name: "a field that only the newer version has", Release: pair(sized, colored, nil),
		History: []Step{applyAtV1},
		Want:    []Finding{Warning(stale, "metadata.managedFields").By("gitops").On("default/a")},
		Proof:   []Step{Refused("field not declared in schema", serverApply("v2", "a", red))},
	}, Case{
		Name: "healthy: the same with the applier at the newer version", Release: pair(sized, colored, nil),
		History: []Step{serverApply("v2", "a", `spec: {size: 3}`)},
		Proof:   []Step{serverApply("v2", "a", red)},
	}, Case{
		Name: "healthy: the same with a converter that takes it out", Release: pair(sized, colored, UpDown(restore("spec.color"), chain(Doc.Stash, drop("spec.color")))),
		History: []Step{applyAtV1},
		Proof:   []Step{serverApply("v2", "a", red), Has("v2", "a", "spec.color", "red")},
	}, Case{
		Name: "a field passes through on the way up", Release: pair(colored, sized, UpDown(Doc.Stash, restore("spec.color"))),
		History: []Step{serverApply("v1", "a", red), Patch("controller", "v2", "a", `status: {phase: Ready}`)},
		Want:    []Finding{Error(stale, "metadata.managedFields").By("controller")},
		Proof:   []Step{Refused("field not declared in schema", serverApply("v1", "a", red))},
	}, Case{
		Name: "a removed key stays in an atomic list", Release: atomic,
		History: []Step{labelled, oldStatus, serverApply("v2", "alone", `spec: {disk: {device: sdb, label: logs}}`)},
		Want:    []Finding{Warning(ignored, "spec.disk").Below().On("default/a")},
		Proof:   []Step{unlabelled, Has("v2", "a", "spec.disk.label", "data")},
	}, Case{
		Name: "healthy: the same with a keyed list", Release: oneDisk(KeyedList("device", disk)),
		History: []Step{labelled, oldStatus},
		Proof:   []Step{unlabelled, Lacks("v2", "a", "spec.disk.label")},
	}, Case{
		Name: "healthy: the same with every manager at one version", Release: atomic,
		History: []Step{labelled, Patch("controller", "v2", "a", `status: {phase: Ready}`)},
		Proof:   []Step{unlabelled, Lacks("v2", "a", "spec.disk.label")},
	}, Case{
		Name: "a newer default will wipe managedFields", Release: newerDefault,
		History: []Step{applyAtV1},
		Want:    []Finding{Error(stale, "metadata.managedFields").By("gitops")},
		Proof:   []Step{Touch("controller", "v2", "a"), Lacks("v2", "a", "metadata.managedFields")},
	}, Case{
		Name: "a newer default has wiped managedFields", Release: newerDefault,
		History: []Step{applyAtV1, Touch("controller", "v2", "a")},
		Want:    []Finding{Warning(stale, "metadata.managedFields").On("default/a")},
		Proof:   []Step{Lacks("v2", "a", "metadata.managedFields")},
	})
}
