package operator_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/convaudit/convaudit/test/deploy"
	"github.com/convaudit/convaudit/test/testenv"
)

// ownCluster starts a control plane for a test that would disturb the others.
func ownCluster(t *testing.T) *testenv.Env {
	t.Helper()
	env, err := testenv.Start(testenv.Options{AggregateClusterRoles: true})
	must(t, err)
	t.Cleanup(func() { must(t, env.Stop()) })
	return env
}

// may asks the API server whether a user may make a request.
func may(t *testing.T, env *testenv.Env, user string, request authorizationv1.ResourceAttributes) bool {
	t.Helper()
	review, err := env.Clientset.AuthorizationV1().SubjectAccessReviews().Create(t.Context(),
		&authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &request}}, metav1.CreateOptions{})
	must(t, err)
	return review.Status.Allowed
}

const gadgetCRD = `
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.%[1]s, annotations: {api-approved.kubernetes.io: unapproved}}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions: [{name: v9, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object}}}]
  conversion: %[2]s
`

// No server stands behind this aggregated API, so its resources are unknown.
const aggregatedAPI = `
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.aggregated.example.com}
spec: {group: aggregated.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: default, name: absent}}
`

func TestRoleForEveryCRDReachesNothingElse(t *testing.T) {
	t.Parallel()
	env := ownCluster(t)
	installation, err := deploy.Install(t.Context(), env)
	must(t, err)
	// Each group maps to whether a CRD that it gains later is granted too.
	groups := map[string]bool{
		"plain.example.com": true, "gadgets.networking.k8s.io": true,
		"networking.k8s.io": false, "apiregistration.k8s.io": false, "aggregated.example.com": false,
		// This built-in group is switched off.
		"internal.apiserver.k8s.io": false,
	}
	manifests := aggregatedAPI
	for group := range groups {
		manifests += fmt.Sprintf(gadgetCRD, group, "{strategy: None}")
	}
	// The server accepts a CRD with the name of a built-in resource.
	for plural, group := range map[string]string{"rolebindings": "rbac.authorization.k8s.io", "ingresses": "networking.k8s.io", "apiservices": "apiregistration.k8s.io"} {
		manifests += strings.NewReplacer("gadgets", plural, "Gadget", "Shadow").Replace(fmt.Sprintf(gadgetCRD, group, "{strategy: None}"))
	}
	_, err = env.KubectlWithInput(t.Context(), manifests, "apply", "--filename=-")
	must(t, err)
	eventually(t, func() error {
		if _, err := env.Clientset.Discovery().ServerResourcesForGroupVersion("plain.example.com/v9"); err != nil {
			return err
		}
		if _, _, err := env.Clientset.Discovery().ServerGroupsAndResources(); err == nil {
			return errors.New("discovery does not know the aggregated API yet")
		}
		return nil
	})

	// Discovery fails in part, and still lists the built-in resources.
	_, lists, _ := env.Clientset.Discovery().ServerGroupsAndResources()
	readable := func() (names []string) {
		for _, list := range lists {
			version, err := schema.ParseGroupVersion(list.GroupVersion)
			must(t, err)
			for _, r := range list.APIResources {
				resource, subresource, _ := strings.Cut(r.Name, "/")
				request := authorizationv1.ResourceAttributes{Verb: "get", Group: version.Group, Resource: resource, Subresource: subresource}
				if resource != "gadgets" && resource != "conversionaudits" && may(t, env, deploy.User, request) {
					names = append(names, r.Name)
				}
			}
		}
		slices.Sort(names)
		return names
	}
	before := readable()
	_, err = env.Shell(t.Context(), "convaudit init | kubectl apply -f -")
	must(t, err)
	for group, open := range groups {
		must(t, installation.WaitUntilReadable(t.Context(), schema.GroupResource{Group: group, Resource: "gadgets"}))
		equal(t, "access to other resources of "+group, open, may(t, env, deploy.User, authorizationv1.ResourceAttributes{Verb: "list", Group: group, Resource: "others"}))
		equal(t, "the right to write in "+group, false, may(t, env, deploy.User, authorizationv1.ResourceAttributes{Verb: "patch", Group: group, Resource: "gadgets"}))
	}
	equal(t, "the built-in resources that were readable", []string{"customresourcedefinitions", "namespaces", "services"}, before)
	equal(t, "the built-in resources that are readable", before, readable())
	report, _ := env.Shell(t.Context(), "convaudit scan ingresses.networking.k8s.io")
	contains(t, "the report", report, "a built-in resource has the same name", "Incomplete")
}

func TestServiceProxyGrantIsForOneService(t *testing.T) {
	t.Parallel()
	env := ownCluster(t)
	const webhook = `{strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: default, name: %s}}}}`
	_, err := env.KubectlWithInput(t.Context(), fmt.Sprintf(gadgetCRD, "a.example.com", fmt.Sprintf(webhook, "converter"))+
		fmt.Sprintf(gadgetCRD, "b.a.example.com", fmt.Sprintf(webhook, "converter"))+
		fmt.Sprintf(gadgetCRD, "other.example.com", fmt.Sprintf(webhook, "other"))+
		fmt.Sprintf(gadgetCRD, "plain.example.com", "{strategy: None}"), "apply", "--filename=-")
	must(t, err)
	if _, err := env.Shell(t.Context(), "convaudit init gadgets.plain.example.com --service-proxy"); err == nil || !strings.Contains(err.Error(), "no target has a conversion webhook") {
		t.Errorf("a CRD without a webhook: got %v", err)
	}
	early, err := env.Shell(t.Context(), "convaudit init gadgets.a.example.com --service-proxy 2>&1")
	must(t, err)
	contains(t, "the output before an install", early, "Warning: no installed operator", "namespace: "+deploy.Namespace)

	_, err = env.Shell(t.Context(), "helm install convaudit config/chart -n elsewhere --create-namespace")
	must(t, err)
	manifests, err := env.Shell(t.Context(), "convaudit init '*.a.example.com' --service-proxy --rbac-only")
	must(t, err)
	equal(t, "the Roles for two CRDs with one Service", 1, strings.Count(manifests, "\nkind: Role\n"))
	_, err = env.KubectlWithInput(t.Context(), manifests, "apply", "--filename=-")
	must(t, err)

	proxy := func(verb, namespace, name string) bool {
		return may(t, env, "system:serviceaccount:elsewhere:convaudit",
			authorizationv1.ResourceAttributes{Verb: verb, Namespace: namespace, Resource: "services", Subresource: "proxy", Name: name})
	}
	eventually(t, func() error {
		if !proxy("create", "default", "https:converter:443") {
			return fmt.Errorf("the grant does not hold:\n%s", manifests)
		}
		return nil
	})
	for _, other := range [][3]string{
		{"get", "default", "https:converter:443"}, {"create", "kube-system", "https:converter:443"},
		{"create", "default", "https:converter:8443"}, {"create", "default", "https:other:443"},
	} {
		equal(t, fmt.Sprint("the right to ", other), false, proxy(other[0], other[1], other[2]))
	}
}
