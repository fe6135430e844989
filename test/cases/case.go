// Package cases describes CRDs with a history: their releases, their converters,
// the writes that made their objects, and what an audit must say about them.
// It holds the cases that the demo shows, and the vocabulary to write more.
package cases

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/test/testenv"
)

// Case is one CRD and what happened to it.
type Case struct {
	// Name is the first label of the API group. Change it to install a case twice.
	Name string
	// APIGroup, if set, is the whole group instead.
	APIGroup      string
	Kind          string
	ClusterScoped bool
	// Release is installed first.
	Release Release
	// History leads from there to the state that is audited.
	History []Step
	// Want lists the warnings and errors of an audit. A healthy case has none.
	Want []Finding
	// Proof shows on the API server that Want is true. It may damage objects.
	Proof []Step
	// Repair leads from the audited state to one without warnings or errors.
	Repair []Step
}

// Release is one revision of a CRD with its converter.
type Release struct {
	// Versions are ordered from old to new.
	Versions []Version
	// Storage names the storage version. Empty means the last one.
	Storage string
	// Convert is the webhook's converter. Nil means the strategy None.
	Convert testenv.Converter
	// ReviewVersion is the version of ConversionReview. Empty means v1.
	ReviewVersion string
}

// Version is one API version. With Status, it has the status subresource.
type Version struct {
	Name         string
	Spec, Status Fields
	Unserved     bool
}

// Founding returns the five faults that come from public bug reports.
func Founding() []Case {
	return []Case{MissingRolloutStrategy(), EmptyPodMetadata(), MovedRouteTarget(), FrozenBastionStatus(), SubnetsWithoutIDs()}
}

// Group returns the case's API group.
func (c Case) Group() string { return cmp.Or(c.APIGroup, c.Name+".example.com") }

// Plural returns the name of the case's resource.
func (c Case) Plural() string { return strings.ToLower(c.Kind) + "s" }

// CRDName returns the name of the case's CRD.
func (c Case) CRDName() string { return c.Plural() + "." + c.Group() }

// Target selects the case's CRD for an audit.
func (c Case) Target() v1alpha1.Target { return v1alpha1.Target{Group: c.Group(), Kind: c.Kind} }

// Resource names the case's resource at a version.
func (c Case) Resource(version string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: c.Group(), Version: version, Resource: c.Plural()}
}

// Installed is a case on a control plane.
type Installed struct {
	Case
	Env *testenv.Env
	// Webhook serves the converter of the latest release.
	Webhook *testenv.Webhook
}

// Install installs the case's first release and plays its history.
func (c Case) Install(ctx context.Context, env *testenv.Env) (*Installed, error) {
	webhook, err := env.StartWebhook(c.Release.Convert)
	if err != nil {
		return nil, fmt.Errorf("case %s: starting its webhook: %w", c.Name, err)
	}
	in := &Installed{Case: c, Env: env, Webhook: webhook}
	return in, in.Do(ctx, append([]Step{Upgrade(c.Release)}, c.History...)...)
}

// Do runs steps in order, and stops at the first that fails.
func (in *Installed) Do(ctx context.Context, steps ...Step) error {
	for i, step := range steps {
		if err := step(ctx, in); err != nil {
			return fmt.Errorf("case %s, step %d of %d: %w", in.Name, i+1, len(steps), err)
		}
	}
	return nil
}

// Mend runs the case's Repair.
func (in *Installed) Mend(ctx context.Context) error { return in.Do(ctx, in.Repair...) }

// CRD returns the manifest of a release, pointing at the case's webhook.
func (in *Installed) CRD(release Release) *apiextensionsv1.CustomResourceDefinition {
	crd := &apiextensionsv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: in.CRDName()},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: in.Group(),
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: in.Kind, Plural: in.Plural()},
			Scope: apiextensionsv1.NamespaceScoped,
		},
	}
	if in.ClusterScoped {
		crd.Spec.Scope = apiextensionsv1.ClusterScoped
	}
	storage := cmp.Or(release.Storage, release.Versions[len(release.Versions)-1].Name)
	for _, version := range release.Versions {
		crd.Spec.Versions = append(crd.Spec.Versions, version.definition(version.Name == storage))
	}
	if release.Convert != nil {
		crd.Spec.Conversion = in.Webhook.Conversion()
		crd.Spec.Conversion.Webhook.ConversionReviewVersions = []string{cmp.Or(release.ReviewVersion, "v1")}
	}
	return crd
}

func (v Version) definition(storage bool) apiextensionsv1.CustomResourceDefinitionVersion {
	definition := apiextensionsv1.CustomResourceDefinitionVersion{Name: v.Name, Served: !v.Unserved, Storage: storage}
	root := Fields{"spec": Object(v.Spec)}
	if v.Status != nil {
		root["status"] = Object(v.Status)
		definition.Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
	}
	definition.Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: Object(root).props()}
	return definition
}
