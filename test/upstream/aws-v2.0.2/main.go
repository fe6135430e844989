// Command aws-v2.0.2 serves the conversion webhook of the AWS provider's
// release that keys an AWSCluster's subnets by an id which old ones lack.
package main

import (
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/cluster-api-provider-aws/v2/api/v1beta1"
	"sigs.k8s.io/cluster-api-provider-aws/v2/api/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"

	"github.com/convaudit/convaudit/test/upstream/serve"
)

func main() {
	scheme, webhook := runtime.NewScheme(), &conversion.Webhook{}
	serve.Must(v1beta1.AddToScheme(scheme))
	serve.Must(v1beta2.AddToScheme(scheme))
	serve.Must(webhook.InjectScheme(scheme))
	serve.Webhook(webhook)
}
