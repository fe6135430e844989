// Command capi-v0.4.3 serves the conversion webhook of the Cluster API
// release that gives the v1alpha3 KubeadmControlPlane its spec.rolloutStrategy back.
package main

import (
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/cluster-api/controlplane/kubeadm/api/v1alpha3"
	"sigs.k8s.io/cluster-api/controlplane/kubeadm/api/v1alpha4"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"

	"github.com/convaudit/convaudit/test/upstream/serve"
)

func main() {
	scheme, webhook := runtime.NewScheme(), &conversion.Webhook{}
	serve.Must(v1alpha3.AddToScheme(scheme))
	serve.Must(v1alpha4.AddToScheme(scheme))
	serve.Must(webhook.InjectScheme(scheme))
	serve.Webhook(webhook)
}
