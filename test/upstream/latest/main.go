// Command latest serves the conversion webhooks of recent releases of Cluster API
// and of its AWS provider.
package main

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	awsv1beta1 "sigs.k8s.io/cluster-api-provider-aws/v2/api/v1beta1"
	awsv1beta2 "sigs.k8s.io/cluster-api-provider-aws/v2/api/v1beta2"
	controlplanev1beta1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta1" //nolint:staticcheck // Converting the old version is the point.
	controlplanev1beta2 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	corev1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1" //nolint:staticcheck // Converting the old version is the point.
	corev1beta2 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"

	"github.com/convaudit/convaudit/test/upstream/serve"
)

func main() {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(
		corev1beta1.AddToScheme, corev1beta2.AddToScheme,
		controlplanev1beta1.AddToScheme, controlplanev1beta2.AddToScheme,
		awsv1beta1.AddToScheme, awsv1beta2.AddToScheme,
	)
	serve.Must(kinds.AddToScheme(scheme))
	corev1beta1.SetAPIVersionGetter(latestAPIVersion)
	controlplanev1beta1.SetAPIVersionGetter(latestAPIVersion)
	serve.Webhook(conversion.NewWebhookHandler(scheme, conversion.NewRegistry()))
}

// latestAPIVersion answers as Cluster API's managers do when every provider's
// CRDs name v1beta2 in their contract label.
func latestAPIVersion(kind schema.GroupKind) (string, error) {
	return kind.Group + "/v1beta2", nil
}
