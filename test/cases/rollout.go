package cases

import "github.com/convaudit/convaudit/api/v1alpha1"

// ControlPlaneSpec is the content of the object "production" in MissingRolloutStrategy.
const ControlPlaneSpec = `
spec:
  replicas: 3
  version: v1.33.4
  upgradeAfter: "2026-06-01T00:00:00Z"
  rolloutStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 2}}`

// ControlPlaneReleases returns the releases of MissingRolloutStrategy: the one
// with v1beta1 alone, the upgrade that loses the field, and that upgrade mended.
func ControlPlaneReleases() (first, broken, mended Release) {
	common := Fields{"replicas": Int, "version": String}
	strategy := Fields{"rolloutStrategy": Object(Fields{"type": String, "rollingUpdate": Object(Fields{"maxSurge": Int})})}
	forgetful := Version{Name: "v1beta1", Spec: common.With(Fields{"upgradeAfter": Time})}
	older := Version{Name: "v1beta1", Spec: forgetful.Spec.With(strategy)}
	newer := Version{Name: "v1beta2", Spec: common.With(Fields{"rolloutAfter": Time}).With(strategy)}
	convert := Rename("spec.upgradeAfter", "spec.rolloutAfter")
	return Release{Versions: []Version{older}},
		Release{Versions: []Version{forgetful, newer}, Convert: convert},
		Release{Versions: []Version{older, newer}, Convert: convert}
}

// MissingRolloutStrategy is an upgrade whose old version no longer declares a
// field, which is therefore pruned before the converter sees it. Another field
// is rightly renamed.
func MissingRolloutStrategy() Case {
	first, broken, mended := ControlPlaneReleases()
	apply := Apply("v1beta1", "production", ControlPlaneSpec)
	return Case{
		Name: "controlplane", Kind: "ControlPlane", Release: first,
		History: []Step{apply, Upgrade(broken), Touch("controlplane-controller", "v1beta2", "production")},
		Want:    []Finding{Error(v1alpha1.ReasonFieldLost, "spec.rolloutStrategy").On("default/production")},
		Proof: []Step{
			Lacks("v1beta1", "production", "spec.rolloutStrategy"),
			Lacks("v1beta2", "production", "spec.rolloutStrategy"),
			Has("v1beta2", "production", "spec.rolloutAfter", `"2026-06-01T00:00:00Z"`),
		},
		Repair: []Step{Upgrade(mended), apply},
	}
}
