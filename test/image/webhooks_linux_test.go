package image

import (
	"errors"
	"fmt"
	"regexp"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/test/cases"
)

// load installs a case whose finding takes the webhook, in a group that the operator may read.
func (c *cluster) load(t *testing.T, kind string) *cases.Installed {
	t.Helper()
	bastion := cases.FrozenBastionStatus()
	bastion.Kind = kind
	in, err := bastion.Install(t.Context(), c.Env)
	must(t, err)
	return in
}

// rerun waits for an audit that began after the call, and passes a check.
func (c *cluster) rerun(t *testing.T, check func(v1alpha1.ConversionAuditStatus) error) v1alpha1.ConversionAuditStatus {
	t.Helper()
	c.shell(t, fmt.Sprintf("kubectl annotate --overwrite conversionaudit all-crds %s=%q", v1alpha1.RequestedAtAnnotation, t.Name()))
	return c.await(t, func(status v1alpha1.ConversionAuditStatus) error {
		if status.ObservedRequestedAt != t.Name() {
			return errors.New("the audit has not run yet")
		}
		return check(status)
	})
}

const serviceManifest = `
apiVersion: v1
kind: Service
metadata: {name: %s, namespace: default}
spec: {clusterIP: %q, ports: [{name: https, port: 443, targetPort: webhook}]}
`

// behindService moves a case's webhook to a pod of a Service. Nothing answers at a cluster IP.
func (c *cluster) behindService(t *testing.T, in *cases.Installed, name, clusterIP string) {
	t.Helper()
	webhook, err := c.StartWebhookAt(podIP, in.Release.Convert, name+".default.svc")
	must(t, err)
	_, err = c.KubectlWithInput(t.Context(), fmt.Sprintf(serviceManifest, name, clusterIP), "apply", "--filename=-")
	must(t, err)
	must(t, c.AddEndpoint(t.Context(), name, podIP, webhook.Addr.Port))

	crd := in.CRD(in.Release)
	crd.Spec.Conversion.Webhook.ClientConfig = &apiextensionsv1.WebhookClientConfig{
		Service: &apiextensionsv1.ServiceReference{Namespace: "default", Name: name}, CABundle: webhook.CABundle,
	}
	must(t, c.ApplyCRD(t.Context(), crd))
	must(t, in.Webhook.Close())
	eventually(t, func() error { return in.Do(t.Context(), cases.Has("v1beta1", "west", "spec.region", "eu-west-1")) })
}

func (c *cluster) testHeadlessService(t *testing.T) {
	in := c.load(t, "Headless")
	c.behindService(t, in, "headless", "None")
	c.rerun(t, finds(in))
}

func (c *cluster) testNetworkPolicy(t *testing.T) {
	in := c.load(t, "Guarded")
	c.behindService(t, in, "guarded", "")
	var command []string
	c.rerun(t, func(status v1alpha1.ConversionAuditStatus) error {
		ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
		command = regexp.MustCompile(`run "(convaudit init [^"]+)"`).FindStringSubmatch(ready.Message)
		if ready.Reason != string(v1alpha1.SkipWebhookUnavailable) || command == nil {
			return fmt.Errorf("want a gap with the command that closes it, got %v", ready)
		}
		return nil
	})
	c.shell(t, command[1])
	c.await(t, finds(in))
}

// Since 1.31 the server establishes no CRD whose caBundle is a line break, but
// it goes on serving one that was established before, with the system's roots.
func (c *cluster) testBlankCABundle(t *testing.T) {
	in := &cases.Installed{Case: cases.FrozenBastionStatus(), Env: c.Env, Webhook: c.public}
	in.Kind = "Public"
	c.public.Swap(in.Release.Convert)
	crd := in.CRD(in.Release)
	crd.Spec.Conversion.Webhook.ClientConfig.CABundle = []byte("\n")
	client := c.Extensions.ApiextensionsV1().CustomResourceDefinitions()
	_, err := client.Create(t.Context(), crd, metav1.CreateOptions{})
	must(t, err)
	eventually(t, func() error {
		crd, err := client.Get(t.Context(), crd.Name, metav1.GetOptions{})
		must(t, err)
		if !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.NamesAccepted) {
			return errors.New("the names are not accepted yet")
		}
		apihelpers.SetCRDCondition(crd, apiextensionsv1.CustomResourceDefinitionCondition{Type: apiextensionsv1.Established, Status: apiextensionsv1.ConditionTrue})
		_, err = client.UpdateStatus(t.Context(), crd, metav1.UpdateOptions{})
		return err
	})
	eventually(t, func() error { return in.Do(t.Context(), in.History...) })
	c.rerun(t, finds(in))
}
