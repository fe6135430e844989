package accuracy

import (
	"context"
	"slices"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/test/cases"
)

const (
	clusterAPI = "sigs.k8s.io/cluster-api"
	aws        = "sigs.k8s.io/cluster-api-provider-aws/v2"
	bases      = "config/crd/bases"

	// The objects that kubectl applied at each version.
	oldObject = older + "-client"
	newObject = newer + "-client"

	timeout = "spec.kubeadmConfigSpec.clusterConfiguration.apiServer.timeoutForControlPlane"
)

var kinds = []kind{{
	group: "cluster.x-k8s.io", name: "Cluster", module: clusterAPI, dir: bases,
	sound: slices.Concat(
		// The version of a reference is derived, whatever was applied.
		[]cases.Step{cases.Has(older, oldObject, "spec.infrastructureRef.apiVersion", "infrastructure.cluster.x-k8s.io/v1beta2")},
		editKept(oldObject, "spec.topology.class", "other"),
		editKept(newObject, "spec.topology.controlPlane.nodeDrainTimeout", "7m0s")),
}, {
	group: "cluster.x-k8s.io", name: "Machine", module: clusterAPI, dir: bases,
	faults: []fault{{
		cases.Error(v1alpha1.ReasonEditIgnored, "status.phase").Or(v1alpha1.ReasonFieldLost),
		append(editIgnored(newObject, "status.phase", "Running", "Provisioning"), cases.Lacks(older, oldObject, "status.phase")),
	}},
	sound: editKept(newObject, "spec.nodeDrainTimeout", "7m0s"),
}, {
	group: "cluster.x-k8s.io", name: "MachineDeployment", module: clusterAPI, dir: bases,
	faults: []fault{dropped("spec.progressDeadlineSeconds", "600"), dropped("spec.revisionHistoryLimit", "5")},
	sound:  editKept(newObject, "spec.minReadySeconds", "45"),
}, {
	group: "controlplane.cluster.x-k8s.io", name: "KubeadmControlPlane", module: clusterAPI, dir: "controlplane/kubeadm/" + bases,
	faults: []fault{dropped("spec.kubeadmConfigSpec.clusterConfiguration.clusterName", "other")},
	// The timeout can be changed but not removed, which costs no data.
	sound: slices.Concat(editKept(oldObject, timeout, "9m0s"), editIgnored(oldObject, timeout, "null", "9m0s")),
}, {
	group: "infrastructure.cluster.x-k8s.io", name: "AWSCluster", module: aws, dir: bases,
	faults: []fault{{
		cases.Error(v1alpha1.ReasonEditIgnored, "spec.controlPlaneLoadBalancer").Below(),
		editIgnored(oldObject, "spec.controlPlaneLoadBalancer.crossZoneLoadBalancing", "false", "true"),
	}, {
		cases.Alarm(v1alpha1.ReasonEditIgnored, "spec.s3Bucket").Below(),
		[]cases.Step{
			edit(newObject, "spec.s3Bucket", "{name: other, controlPlaneIAMInstanceProfile: control-plane, nodesIAMInstanceProfiles: [nodes]}"),
			cases.Has(older, newObject, "spec.s3Bucket.name", "edge-bootstrap"),
		},
	}, {
		cases.Error(v1alpha1.ReasonEditIgnored, "status.networkStatus").Or(v1alpha1.ReasonFieldLost),
		slices.Concat(
			editIgnored(newObject, "status.networkStatus.apiServerElb.name", "other", "edge-apiserver"),
			editIgnored(newObject, "status.networkStatus.securityGroups.controlplane.name", "other", "edge-controlplane"),
			[]cases.Step{cases.Lacks(older, oldObject, "status.networkStatus.apiServerElb.dnsName")}),
	}, invalid("spec.s3Bucket.nodesIAMInstanceProfiles")},
	sound: editKept(newObject, "status.bastion.instanceState", "stopped"),
}, {
	group: "infrastructure.cluster.x-k8s.io", name: "AWSMachine", module: aws, dir: bases,
	faults: []fault{dropped("spec.failureDomain", "eu-west-1b"), invalid("spec.ignition.version"), {
		cases.Alarm(v1alpha1.ReasonEditIgnored, "spec.ignition").Below(),
		editIgnored(newObject, "spec.ignition.version", `"2.3"`, `"3.4"`),
	}},
}}

// edit sets a field at the older version.
func edit(object, path, value string) cases.Step {
	patch := cases.Doc{}
	patch.Set(path, cases.Parse(value))
	return cases.Patch("prover", older, object, cases.Encode(patch))
}

func editKept(object, path, value string) []cases.Step {
	return []cases.Step{edit(object, path, value), cases.Has(older, object, path, value)}
}

func editIgnored(object, path, value, before string) []cases.Step {
	return []cases.Step{edit(object, path, value), cases.Has(older, object, path, before)}
}

// dropped is a field of the older sample that is gone, and that a new write cannot store either.
func dropped(path, value string) fault {
	return fault{
		cases.Error(v1alpha1.ReasonFieldLost, path),
		[]cases.Step{cases.Lacks(older, oldObject, path), edit(oldObject, path, value), cases.Lacks(older, oldObject, path)},
	}
}

// invalid is a field for which the older version refuses a copy of what it shows of the newer sample.
func invalid(path string) fault {
	duplicate := func(ctx context.Context, in *cases.Installed) error {
		shown, err := in.Get(ctx, older, newObject)
		if err != nil {
			return err
		}
		return in.Do(ctx, cases.Create("prover", older, "copy", cases.Encode(cases.Doc{"spec": shown["spec"]})))
	}
	return fault{cases.Error(v1alpha1.ReasonInvalidAtVersion, path), []cases.Step{cases.Refused(path+": ", duplicate)}}
}
