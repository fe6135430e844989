// Package grant builds the roles that an administrator gives the operator.
// Each holds the least that its purpose takes.
package grant

import (
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/cluster"
)

// Read returns the ClusterRole that lets the operator read the kinds which the
// targets select, with a rule for each group.
//
// A target for a whole group gets all of its resources, so that the role covers
// the CRDs to come. RBAC cannot tell a CRD from any other resource, so a group
// that has others has its CRDs named, and no rule has a wildcard for the group.
func Read(name string, targets []v1alpha1.Target, kinds []cluster.Kind) *rbacv1.ClusterRole {
	resources := map[string][]string{}
	for _, k := range kinds {
		wholeGroup := func(t v1alpha1.Target) bool { return t.Kind == v1alpha1.AnyKind && t.SelectsGroup(k.Group) }
		switch {
		case k.Shadowed():
			// Its name would grant the built-in resource.
		case !k.SharedGroup && slices.ContainsFunc(targets, wholeGroup):
			resources[k.Group] = []string{rbacv1.ResourceAll}
		default:
			resources[k.Group] = append(resources[k.Group], k.Names.Plural)
		}
	}
	role := &rbacv1.ClusterRole{
		TypeMeta:   typeMeta("ClusterRole"),
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1alpha1.AggregateToAuditorLabel: "true"}},
	}
	for _, group := range slices.Sorted(maps.Keys(resources)) {
		slices.Sort(resources[group])
		role.Rules = append(role.Rules, rbacv1.PolicyRule{APIGroups: []string{group}, Resources: resources[group], Verbs: []string{"get", "list"}})
	}
	return role
}

func typeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
}
