// Command upstream serves the released conversion webhooks of Cluster API and of
// its AWS provider, for the accuracy test. It is a module of its own because
// they need an older controller-runtime than convaudit does.
//
// It prints its loopback URL and certificate as the clientConfig of a CRD, and
// runs until its standard input closes.
package main

import (
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http/httptest"
	"os"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	awsv1beta1 "sigs.k8s.io/cluster-api-provider-aws/v2/api/v1beta1"
	awsv1beta2 "sigs.k8s.io/cluster-api-provider-aws/v2/api/v1beta2"
	controlplanev1beta1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta1" //nolint:staticcheck // Converting the old version is the point.
	controlplanev1beta2 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	corev1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1" //nolint:staticcheck // Converting the old version is the point.
	corev1beta2 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"
)

func main() {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(
		corev1beta1.AddToScheme, corev1beta2.AddToScheme,
		controlplanev1beta1.AddToScheme, controlplanev1beta2.AddToScheme,
		awsv1beta1.AddToScheme, awsv1beta2.AddToScheme,
	)
	if err := kinds.AddToScheme(scheme); err != nil {
		log.Fatal(err)
	}
	corev1beta1.SetAPIVersionGetter(latestAPIVersion)
	controlplanev1beta1.SetAPIVersionGetter(latestAPIVersion)

	server := httptest.NewTLSServer(conversion.NewWebhookHandler(scheme, conversion.NewRegistry()))
	config := apiextensionsv1.WebhookClientConfig{
		URL:      &server.URL,
		CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
	}
	if err := json.NewEncoder(os.Stdout).Encode(config); err != nil {
		log.Fatal(err)
	}
	_, _ = io.Copy(io.Discard, os.Stdin) // An error ends the wait as well.
}

// latestAPIVersion answers as Cluster API's managers do when every provider's
// CRDs name v1beta2 in their contract label.
func latestAPIVersion(kind schema.GroupKind) (string, error) {
	return kind.Group + "/v1beta2", nil
}
