package cluster

import (
	"context"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
)

// builtIn returns Kubernetes' own resources, as plurals by group. It has those
// that a cluster has switched off too, since they may be on tomorrow.
var builtIn = sync.OnceValue(func() map[string]sets.Set[string] {
	// client-go has no types for these two.
	plurals := map[string]sets.Set[string]{
		"apiextensions.k8s.io":   sets.New("customresourcedefinitions"),
		"apiregistration.k8s.io": sets.New("apiservices"),
	}
	for kind := range scheme.Scheme.AllKnownTypes() {
		if plurals[kind.Group] == nil {
			plurals[kind.Group] = sets.New[string]()
		}
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		plurals[kind.Group].Insert(resource.Resource)
	}
	return plurals
})

// Shadowed reports whether a built-in resource has the CRD's name. The server
// accepts such a CRD, but roles and requests cannot tell the two apart.
func (k Kind) Shadowed() bool { return builtIn()[k.Group].Has(k.Names.Plural) }

// sharedGroups returns the groups that are built in, whose discovery has
// failed, or that show anything but the named CRDs and their subresources.
func sharedGroups(crdNames []string, lists []*metav1.APIResourceList, discoveryErr error) sets.Set[string] {
	crds, shared := sets.New(crdNames...), sets.KeySet(builtIn())
	failed, _ := discovery.GroupDiscoveryFailedErrorGroups(discoveryErr)
	for version := range failed {
		shared.Insert(version.Group)
	}
	for _, list := range lists {
		group, _, _ := strings.Cut(list.GroupVersion, "/")
		for _, r := range list.APIResources {
			if plural := strings.TrimSuffix(strings.TrimSuffix(r.Name, "/status"), "/scale"); !crds.Has(plural + "." + group) {
				shared.Insert(group)
			}
		}
	}
	return shared
}

// Withdrawn reports whether a kind is in one of Kubernetes' own groups, and is not served at its version.
func (c *Client) Withdrawn(ctx context.Context, kind schema.GroupVersionKind) (bool, error) {
	if builtIn()[kind.Group] == nil {
		return false, nil
	}
	served, err := retry(ctx, func(ctx context.Context) (*metav1.APIResourceList, error) {
		return c.discovery.ServerResourcesForGroupVersionWithContext(ctx, kind.GroupVersion().String())
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return false, err
	}
	return err != nil || !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Kind == kind.Kind }), nil
}
