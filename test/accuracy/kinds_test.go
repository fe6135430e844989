package accuracy

const (
	clusterAPI = "sigs.k8s.io/cluster-api"
	aws        = "sigs.k8s.io/cluster-api-provider-aws/v2"
	bases      = "config/crd/bases"
)

var kinds = []kind{
	{"cluster.x-k8s.io", "Cluster", clusterAPI, bases, nil},
	{"cluster.x-k8s.io", "Machine", clusterAPI, bases, nil},
	{"cluster.x-k8s.io", "MachineDeployment", clusterAPI, bases, nil},
	{"controlplane.cluster.x-k8s.io", "KubeadmControlPlane", clusterAPI, "controlplane/kubeadm/" + bases, nil},
	{"infrastructure.cluster.x-k8s.io", "AWSCluster", aws, bases, nil},
	{"infrastructure.cluster.x-k8s.io", "AWSMachine", aws, bases, nil},
}
