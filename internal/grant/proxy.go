package grant

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/cluster"
	"github.com/convaudit/convaudit/internal/convert"
)

// Proxy returns, for each Service, a Role and a RoleBinding that let the
// operator post to that one port through the service proxy. A ClusterRole would
// also grant the Services of the same name in all other namespaces.
func Proxy(services []*apiextensionsv1.ServiceReference, operator rbacv1.Subject) []runtime.Object {
	var objects []runtime.Object
	seen := sets.New[types.NamespacedName]()
	for _, service := range services {
		port := convert.ServicePort(service)
		key := types.NamespacedName{Namespace: service.Namespace, Name: fmt.Sprintf("convaudit-proxy-%s-%d", service.Name, port)}
		if seen.Has(key) {
			continue
		}
		seen.Insert(key)
		meta := metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: map[string]string{v1alpha1.ServiceProxyLabel: "true"}}
		objects = append(objects,
			&rbacv1.Role{TypeMeta: typeMeta("Role"), ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{
				APIGroups: []string{corev1.GroupName}, Resources: []string{"services/proxy"},
				ResourceNames: []string{cluster.ProxyName(service.Name, port)}, Verbs: []string{"create"},
			}}},
			&rbacv1.RoleBinding{
				TypeMeta: typeMeta("RoleBinding"), ObjectMeta: meta,
				RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: key.Name}, Subjects: []rbacv1.Subject{operator},
			})
	}
	return objects
}
