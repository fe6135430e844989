package accuracy

import (
	"context"
	"slices"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/test/cases"
)

const (
	alpha2, alpha3, alpha4 = "v1alpha2", "v1alpha3", "v1alpha4"

	alpha2Client = alpha2 + "-client"
	alpha3Client = alpha3 + "-client"
	alpha3Server = alpha3 + "-server"

	maxSurge = "spec.rolloutStrategy.rollingUpdate.maxSurge"
)

// founding has the releases whose faults cases.Founding imitates, and one that
// mended its fault. The founding fault is the first of each.
var founding = []release{{
	name: "aws-v0.6.0",
	kinds: []kind{{
		group: "infrastructure.cluster.x-k8s.io", name: "AWSCluster", module: "sigs.k8s.io/cluster-api-provider-aws", dir: bases,
		faults: []fault{{
			cases.Alarm(v1alpha1.ReasonEditIgnored, "status.bastion").Below(),
			[]cases.Step{
				cases.Patch("prover", alpha2, alpha2Client, `status: {bastion: {instanceState: running}}`),
				cases.Has(alpha2, alpha2Client, "status.bastion.instanceState", "pending"),
				cases.Has(alpha3, alpha2Client, "status.bastion.instanceState", "pending"),
			},
		}, {
			// The line that restores the bastion panics if there is none to overwrite.
			cases.Alarm(v1alpha1.ReasonConversionFailed, "status.bastion"),
			[]cases.Step{cases.Refused("conversion webhook", cases.Patch("prover", alpha2, alpha2Client, `status: {bastion: null}`))},
		}, {
			cases.Alarm(v1alpha1.ReasonEditIgnored, "spec.controlPlaneLoadBalancer").Below(),
			[]cases.Step{
				cases.Patch("prover", alpha2, alpha2Client, `spec: {controlPlaneLoadBalancer: {scheme: Internet-facing}}`),
				cases.Has(alpha2, alpha2Client, "spec.controlPlaneLoadBalancer.scheme", "internal"),
			},
		}, {
			cases.Alarm(v1alpha1.ReasonFieldLost, "status.apiEndpoints"),
			[]cases.Step{
				cases.Patch("prover", alpha2, alpha2Client,
					`status: {apiEndpoints: [{host: prod-apiserver.elb.example.com, port: 6443}, {host: standby.example.com, port: 6443}]}`),
				cases.Has(alpha2, alpha2Client, "status.apiEndpoints", `[{host: prod-apiserver.elb.example.com, port: 6443}]`),
			},
		}},
		sound: []cases.Step{
			cases.Patch("prover", alpha2, alpha3Client, `spec: {disableBastionHost: true}`),
			cases.Has(alpha3, alpha3Client, "spec.bastion", `{enabled: false, allowedCIDRBlocks: [10.8.0.0/16], instanceType: t3.micro}`),
		},
	}},
}, {
	name: "aws-v2.0.2",
	kinds: []kind{{
		group: "infrastructure.cluster.x-k8s.io", name: "AWSCluster", module: aws, dir: bases,
		faults: []fault{{
			cases.Error(v1alpha1.ReasonInvalidAtVersion, "spec.network.subnets").On("default/v1beta1-client", "default/v1beta1-server"),
			[]cases.Step{
				cases.Has(newer, oldObject, "spec.network.subnets.0.id", `""`),
				cases.Has(newer, oldObject, "spec.network.subnets.1.id", `""`),
				cases.Refused("duplicate entries", reapply(newer, oldObject)),
			},
		}, {
			cases.Alarm(v1alpha1.ReasonEditIgnored, "spec.controlPlaneLoadBalancer.name"),
			editIgnored(newObject, "spec.controlPlaneLoadBalancer.name", "other", "edge-apiserver"),
		}, {
			cases.Alarm(v1alpha1.ReasonEditIgnored, "spec.controlPlaneLoadBalancer.healthCheckProtocol"),
			editIgnored(newObject, "spec.controlPlaneLoadBalancer.healthCheckProtocol", "SSL", "TCP"),
		}, {
			cases.Alarm(v1alpha1.ReasonEditIgnored, "spec.s3Bucket").Below(),
			editIgnored(newObject, "spec.s3Bucket.name", "other", "edge-bootstrap"),
		}},
		sound: slices.Concat(
			editKept(newObject, "status.bastion.instanceState", "running"),
			editKept(newObject, "spec.controlPlaneLoadBalancer.crossZoneLoadBalancing", "true")),
	}},
}, {
	name: "capi-v0.4.2", after: "capi-v0.3.23",
	kinds: []kind{controlPlane([]fault{{
		cases.Error(v1alpha1.ReasonFieldLost, "spec.rolloutStrategy").On("default/"+alpha3Client, "default/"+alpha3Server),
		[]cases.Step{
			cases.Lacks(alpha3, alpha3Client, "spec.rolloutStrategy"),
			// The default has replaced the 0 that was applied.
			cases.Has(alpha4, alpha3Client, maxSurge, "1"),
			cases.Has(alpha4, alpha3Server, maxSurge, "1"),
			cases.Patch("prover", alpha3, alpha3Client, `spec: {rolloutStrategy: {rollingUpdate: {maxSurge: 0}}}`),
			cases.Has(alpha4, alpha3Client, maxSurge, "1"),
		},
	}})},
}, {
	name: "capi-v0.4.3", after: "capi-v0.3.23",
	kinds: []kind{controlPlane(nil,
		cases.Has(alpha4, alpha3Client, maxSurge, "0"),
		cases.Has(alpha4, alpha3Server, maxSurge, "0"),
		cases.Patch("prover", alpha3, alpha3Client, `spec: {rolloutStrategy: {rollingUpdate: {maxSurge: 1}}}`),
		cases.Has(alpha4, alpha3Client, maxSurge, "1"),
	)},
}}

// controlPlane is the KubeadmControlPlane of a v0.4 release, with what they all have in common.
func controlPlane(faults []fault, sound ...cases.Step) kind {
	return kind{
		group: "controlplane.cluster.x-k8s.io", name: "KubeadmControlPlane", module: clusterAPI, dir: "controlplane/kubeadm/" + bases,
		faults: faults,
		sound: append(sound,
			cases.Has(alpha4, alpha3Client, "spec.rolloutAfter", `"2021-09-01T00:00:00Z"`),
			cases.Has(alpha4, alpha3Client, "spec.machineTemplate.infrastructureRef.name", "prod-control-plane"),
			// The type of an embedded kubeadm configuration is not converted. It is no
			// data, and no object sets it, so it deserves no warning.
			cases.Patch("prover", alpha3, alpha3Client, `spec: {kubeadmConfigSpec: {clusterConfiguration: {kind: ClusterConfiguration}}}`),
			cases.Lacks(alpha3, alpha3Client, "spec.kubeadmConfigSpec.clusterConfiguration.kind")),
	}
}

// reapply applies, server-side, the spec that a version shows of an object.
func reapply(version, object string) cases.Step {
	return func(ctx context.Context, in *cases.Installed) error {
		shown, err := in.Get(ctx, version, object)
		if err != nil {
			return err
		}
		return in.Do(ctx, cases.ServerApply("prover", version, object, cases.Encode(cases.Doc{"spec": shown["spec"]})))
	}
}
