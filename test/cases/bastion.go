package cases

import "github.com/convaudit/convaudit/api/v1alpha1"

// FrozenBastionStatus is a converter that restores all of status.bastion from
// its stash, over whatever an old controller has just written. All reads agree.
func FrozenBastionStatus() Case {
	const oldController = "old-cluster-controller"
	release := func(restored string) Release {
		spec, bastion := Fields{"region": String}, Fields{"id": String, "state": String}
		return Release{
			Versions: []Version{
				{Name: "v1beta1", Spec: spec, Status: Fields{"ready": Bool, "bastion": Object(bastion)}},
				{Name: "v1beta2", Spec: spec, Status: Fields{"ready": Bool, "bastion": Object(bastion.With(Fields{"placementGroup": String}))}},
			},
			Convert: UpDown(
				func(d Doc) { d.Copy(d.Unstash(), restored) },
				func(d Doc) {
					d.Stash()
					d.Delete("status.bastion.placementGroup")
				}),
		}
	}
	return Case{
		Name: "infrastructure", Kind: "CloudCluster", Release: release("status.bastion"),
		History: []Step{
			Apply("v1beta2", "west", `spec: {region: eu-west-1}`),
			Patch("cluster-controller", "v1beta2", "west", `status: {bastion: {id: i-0c9d8e, state: pending, placementGroup: edge}}`),
			Patch(oldController, "v1beta1", "west", `status: {ready: true}`),
		},
		Want: []Finding{Error(v1alpha1.ReasonEditIgnored, "status.bastion").Below()},
		Proof: []Step{
			Patch(oldController, "v1beta1", "west", `status: {bastion: {state: running}}`),
			Has("v1beta1", "west", "status.bastion.state", `pending`),
		},
		Repair: []Step{Upgrade(release("status.bastion.placementGroup"))},
	}
}
