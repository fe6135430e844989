package cluster

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
)

// Mutator is a mutating admission webhook or policy.
type Mutator struct {
	// Name is a phrase, such as `the mutating admission webhook "x"`.
	Name string
	// Conditional is true if it has match conditions beside its rules and selectors.
	Conditional bool

	rules               []admissionv1.RuleWithOperations
	objects, namespaces *metav1.LabelSelector
}

// Mutators lists the cluster's mutating admission webhooks and policies.
func (c *Client) Mutators(ctx context.Context) ([]Mutator, error) {
	var mutators []Mutator
	var configurations admissionv1.MutatingWebhookConfigurationList
	if err := c.listAdmission(ctx, "v1", "mutatingwebhookconfigurations", &configurations); err != nil {
		return nil, err
	}
	for _, configuration := range configurations.Items {
		for _, w := range configuration.Webhooks {
			mutators = append(mutators, Mutator{fmt.Sprintf("the mutating admission webhook %q", w.Name), len(w.MatchConditions) > 0, w.Rules, w.ObjectSelector, w.NamespaceSelector})
		}
	}
	policies, err := c.mutatingPolicies(ctx)
	for _, policy := range policies {
		if match := policy.Spec.MatchConstraints; match != nil {
			m := Mutator{Name: fmt.Sprintf("the mutating admission policy %q", policy.Name), Conditional: len(policy.Spec.MatchConditions) > 0, objects: match.ObjectSelector, namespaces: match.NamespaceSelector}
			for _, rule := range match.ResourceRules {
				m.rules = append(m.rules, rule.RuleWithOperations)
			}
			mutators = append(mutators, m)
		}
	}
	return mutators, err
}

// mutatingPolicies lists the policies at whichever version serves them. All have one shape.
func (c *Client) mutatingPolicies(ctx context.Context) ([]admissionv1.MutatingAdmissionPolicy, error) {
	const resource = "mutatingadmissionpolicies"
	for _, version := range []string{"v1", "v1beta1", "v1alpha1"} {
		// Without a role for it, a resource that does not exist is Forbidden and not NotFound.
		served, err := c.discovery.ServerResourcesForGroupVersionWithContext(ctx, admissionv1.GroupName+"/"+version)
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		if err == nil && slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == resource }) {
			var policies admissionv1.MutatingAdmissionPolicyList
			err := c.listAdmission(ctx, version, resource, &policies)
			return policies.Items, err
		}
	}
	return nil, nil
}

func (c *Client) listAdmission(ctx context.Context, version, resource string, into any) error {
	body, err := retry(ctx, func(ctx context.Context) ([]byte, error) {
		return c.crds.RESTClient().Get().AbsPath("/apis", admissionv1.GroupName, version, resource).SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(ctx)
	})
	if err != nil {
		return fmt.Errorf("listing %s: %w", resource, err)
	}
	return utiljson.Unmarshal(body, into)
}

// Sees reports whether the mutator's rules cover some create or update of a CRD's
// objects, or of their subresource, in a namespace.
func (m Mutator) Sees(crd *apiextensionsv1.CustomResourceDefinition, namespace, subresource string) bool {
	for _, version := range crd.Spec.Versions {
		resource := schema.GroupVersionResource{Group: crd.Spec.Group, Version: version.Name, Resource: crd.Spec.Names.Plural}
		for _, operation := range []admission.Operation{admission.Create, admission.Update} {
			request := admission.NewAttributesRecord(nil, nil, schema.GroupVersionKind{}, namespace, "", resource, subresource, operation, nil, false, nil)
			if slices.ContainsFunc(m.rules, func(rule admissionv1.RuleWithOperations) bool {
				return (&rules.Matcher{Rule: rule, Attr: request}).Matches()
			}) {
				return true
			}
		}
	}
	return false
}

// SelectsObject reports whether the mutator takes objects with some labels.
func (m Mutator) SelectsObject(set labels.Set) bool { return selects(m.objects, set) }

// SelectsNamespace reports whether the mutator takes the objects of a namespace with some labels.
func (m Mutator) SelectsNamespace(set labels.Set) bool { return selects(m.namespaces, set) }

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err != nil || parsed.Matches(set)
}
