package cases

import "github.com/convaudit/convaudit/api/v1alpha1"

// MovedRouteTarget is a CRD with one version, whose controller writes a route
// back with its target under another key.
func MovedRouteTarget() Case {
	const controller = "routetable-controller"
	apply := Apply("v1alpha1", "private", `
spec:
  vpcID: vpc-0a1b2c
  routes:
  - {destinationCIDRBlock: 10.1.0.0/16, vpcEndpointID: vpce-0d4e5f}
  - {destinationCIDRBlock: 0.0.0.0/0, gatewayID: igw-06a7b8}`)
	return Case{
		Name: "network", Kind: "RouteTable",
		Release: Release{Versions: []Version{{Name: "v1alpha1", Spec: Fields{
			"vpcID":  String,
			"routes": ListOf(Object(Fields{"destinationCIDRBlock": String, "gatewayID": String, "vpcEndpointID": String})),
		}}}},
		History: []Step{apply, Update(controller, "v1alpha1", "private", func(d Doc) {
			d.Move("spec.routes.0.vpcEndpointID", "spec.routes.0.gatewayID")
		})},
		Want:   []Finding{Warning(v1alpha1.ReasonValueMoved, "spec.routes[*].vpcEndpointID").By(controller)},
		Proof:  []Step{Has("v1alpha1", "private", "spec.routes.0", `{destinationCIDRBlock: 10.1.0.0/16, gatewayID: vpce-0d4e5f}`)},
		Repair: []Step{apply},
	}
}
