package testenv_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/convaudit/convaudit/test/testenv"
)

const access = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: reader, namespace: default}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: whole}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: "true"}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: part, labels: {part: "true"}}
rules: [{apiGroups: [""], resources: [namespaces], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: whole}
subjects: [{kind: ServiceAccount, name: reader, namespace: default}]
`

func TestAggregatedAccessSurvivesARestart(t *testing.T) {
	installed, err := testenv.Assets()
	must(t, err)
	withoutManager := t.TempDir()
	for _, name := range []string{"kube-apiserver", "etcd", "kubectl"} {
		must(t, os.Symlink(filepath.Join(installed, name), filepath.Join(withoutManager, name)))
	}

	for name, assets := range map[string]string{"as installed": installed, "without kube-controller-manager": withoutManager} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("KUBEBUILDER_ASSETS", assets)
			env, err := testenv.Start(testenv.Options{AggregateClusterRoles: true})
			must(t, err)
			t.Cleanup(func() { must(t, env.Stop()) })

			_, err = env.KubectlWithInput(t.Context(), "---"+access, "apply", "--filename=-")
			must(t, err)
			cfg, err := env.ServiceAccountConfig(t.Context(), "default", "reader")
			must(t, err)
			client, err := kubernetes.NewForConfig(cfg)
			must(t, err)
			list := func(ctx context.Context) error {
				_, err := client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
				return err
			}
			must(t, testenv.Eventually(t.Context(), list))
			must(t, env.RestartAPIServer())
			must(t, testenv.Eventually(t.Context(), list))
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
