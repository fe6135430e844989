// Command capi-v0.3.23 serves the conversion webhook of the Cluster API release
// that the upgrades start from. Its KubeadmControlPlane has only one version.
package main

import (
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/cluster-api/controlplane/kubeadm/api/v1alpha3"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"

	"github.com/convaudit/convaudit/test/upstream/serve"
)

func main() {
	scheme, webhook := runtime.NewScheme(), &conversion.Webhook{}
	serve.Must(v1alpha3.AddToScheme(scheme))
	serve.Must(webhook.InjectScheme(scheme))
	serve.Webhook(webhook)
}
