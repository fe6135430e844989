// Command aws-v0.6.0 serves the conversion webhook of the AWS provider's
// release that restores an AWSCluster's status.bastion over later edits.
package main

import (
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/cluster-api-provider-aws/api/v1alpha2"
	"sigs.k8s.io/cluster-api-provider-aws/api/v1alpha3"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"

	"github.com/convaudit/convaudit/test/upstream/serve"
)

func main() {
	scheme, webhook := runtime.NewScheme(), &conversion.Webhook{}
	serve.Must(v1alpha2.AddToScheme(scheme))
	serve.Must(v1alpha3.AddToScheme(scheme))
	serve.Must(webhook.InjectScheme(scheme))
	serve.Webhook(webhook)
}
