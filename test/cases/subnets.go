package cases

import "github.com/convaudit/convaudit/api/v1alpha1"

// SubnetsWithoutIDs is a new version that makes id the key of a list. Old items
// have none, so they all convert to the same empty key.
func SubnetsWithoutIDs() Case {
	subnet := Fields{"id": String, "cidrBlock": String, "public": Bool}
	version := func(name string, subnets Schema) Version {
		return Version{Name: name, Spec: Fields{"region": String, "network": Object(Fields{"subnets": subnets})}}
	}
	older := version("v1beta1", ListOf(Object(subnet)))
	addIDs := func(d Doc) {
		for _, item := range d.Items("spec.network.subnets") {
			item["id"] = item.Text("id")
		}
	}
	dropEmptyIDs := func(d Doc) {
		for _, item := range d.Items("spec.network.subnets") {
			if item["id"] == "" {
				item.Delete("id")
			}
		}
	}
	return Case{
		Name: "vpc", Kind: "VirtualNetwork", Release: Release{Versions: []Version{older}},
		History: []Step{
			Apply("v1beta1", "east", `
spec:
  region: us-east-1
  network:
    subnets: [{cidrBlock: 10.0.0.0/24, public: true}, {cidrBlock: 10.0.1.0/24}]`),
			Upgrade(Release{Versions: []Version{older, version("v1beta2", KeyedList("id", subnet))}, Convert: UpDown(addIDs, dropEmptyIDs)}),
		},
		Want: []Finding{Error(v1alpha1.ReasonInvalidAtVersion, "spec.network.subnets").On("default/east")},
		Proof: []Step{
			Has("v1beta2", "east", "spec.network.subnets", `[{id: "", cidrBlock: 10.0.0.0/24, public: true}, {id: "", cidrBlock: 10.0.1.0/24}]`),
			Refused("duplicate entries", ServerApply("gitops", "v1beta2", "east", `
spec:
  network:
    subnets: [{id: "", cidrBlock: 10.0.0.0/24, public: true}, {id: "", cidrBlock: 10.0.1.0/24}]`)),
		},
		Repair: []Step{Upgrade(Release{Versions: []Version{older, version("v1beta2", ListOf(Object(subnet)))}, Convert: UpDown(nil, nil)})},
	}
}
