// Package deploy does for a local control plane what a cluster's nodes would: it
// installs dist/install.yaml and runs the Deployment's container as a process.
// The demo and the operator's tests share it.
package deploy

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/convaudit/convaudit/test/testenv"
)

// The names in dist/install.yaml.
const (
	Namespace = "convaudit-system"
	// Name is that of the Deployment and of its ServiceAccount.
	Name = "convaudit"
	// User is the ServiceAccount as the API server knows it.
	User = "system:serviceaccount:" + Namespace + ":" + Name
)

// Installation is convaudit on a control plane that aggregates ClusterRoles.
type Installation struct {
	Env *testenv.Env
	// Pod is the Deployment's pod template.
	Pod corev1.PodTemplateSpec
	// Kubeconfig is the path of a file with the ServiceAccount's token.
	Kubeconfig string
	// ScraperToken is that of another ServiceAccount, which may read metrics.
	ScraperToken string

	binary string
}

// Install applies dist/install.yaml. It starts no operator.
func Install(ctx context.Context, env *testenv.Env) (*Installation, error) {
	root, err := testenv.Root()
	if err != nil {
		return nil, err
	}
	// A warning would be Pod Security's, or one about a deprecated API.
	if _, err := env.Kubectl(ctx, "apply", "--warnings-as-errors", "--filename", filepath.Join(root, "dist", "install.yaml")); err != nil {
		return nil, err
	}
	return Find(ctx, env)
}

// Find returns the installation whose manifests have just been applied.
func Find(ctx context.Context, env *testenv.Env) (*Installation, error) {
	binary, err := testenv.Binary()
	if err != nil {
		return nil, err
	}
	in := &Installation{Env: env, binary: binary}
	if err := testenv.Eventually(ctx, func(ctx context.Context) error {
		_, err := env.Kubectl(ctx, "get", "conversionaudits")
		return err
	}); err != nil {
		return nil, err
	}

	deployment, err := env.Clientset.AppsV1().Deployments(Namespace).Get(ctx, Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	in.Pod = deployment.Spec.Template
	if in.Kubeconfig, err = env.ServiceAccountKubeconfig(ctx, Namespace, in.Pod.Spec.ServiceAccountName); err != nil {
		return nil, err
	}
	if in.ScraperToken, err = addScraper(ctx, env); err != nil {
		return nil, fmt.Errorf("adding a reader of metrics: %w", err)
	}
	return in, nil
}

func addScraper(ctx context.Context, env *testenv.Env) (token string, err error) {
	scraper := metav1.ObjectMeta{Name: "scraper"}
	if _, err := env.Clientset.CoreV1().ServiceAccounts(Namespace).Create(ctx, &corev1.ServiceAccount{ObjectMeta: scraper}, metav1.CreateOptions{}); err != nil {
		return "", err
	}
	if _, err := env.Clientset.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: scraper,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "convaudit-metrics-reader"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: Namespace, Name: scraper.Name}},
	}, metav1.CreateOptions{}); err != nil {
		return "", err
	}
	cfg, err := env.ServiceAccountConfig(ctx, Namespace, scraper.Name)
	if err != nil {
		return "", err
	}
	return cfg.BearerToken, nil
}

// Init returns what "convaudit init" prints for the administrator.
func (in *Installation) Init(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, in.binary, append([]string{"init", "--kubeconfig=" + in.Env.Kubeconfig}, args...)...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("convaudit init: %w: %s", err, out)
	}
	return string(out), nil
}

// WaitUntilReadable returns once a role that was just applied lets the operator list a resource.
func (in *Installation) WaitUntilReadable(ctx context.Context, resource schema.GroupResource) error {
	return testenv.Eventually(ctx, func(ctx context.Context) error {
		review, err := in.Env.Clientset.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               User,
				ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "list", Group: resource.Group, Resource: resource.Resource},
			},
		}, metav1.CreateOptions{})
		if err == nil && !review.Status.Allowed {
			return fmt.Errorf("the operator may not list %s", resource)
		}
		return err
	})
}
