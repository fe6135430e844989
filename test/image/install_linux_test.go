package image

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/test/cases"
	"github.com/convaudit/convaudit/test/deploy"
	"github.com/convaudit/convaudit/test/testenv"
)

// cluster is a control plane, and the machine of its administrator.
type cluster struct {
	*testenv.Env
	// imageName is in a registry that the machine can push to.
	imageName string
	// vars are the environment of the administrator's shell.
	vars []string
	// public is a webhook whose certificate the server's and the image's roots cover.
	public *testenv.Webhook

	pod pod
}

// TestInstall is one story, since the image takes long to build and the pod's ports are fixed.
func TestInstall(t *testing.T) {
	roots := filepath.Join(t.TempDir(), "roots.crt")
	t.Setenv("SSL_CERT_FILE", roots)
	// No kube-proxy runs, so the server has to go straight to a Service's pods.
	env, err := testenv.Start(testenv.Options{AggregateClusterRoles: true, APIServerFlags: map[string]string{"enable-aggregator-routing": "true"}})
	must(t, err)
	t.Cleanup(func() { must(t, env.Stop()) })
	registry := startRegistry(t)
	c := &cluster{Env: env, imageName: registry + "/team/convaudit:v1"}
	c.public, err = env.StartWebhook(http.NotFoundHandler())
	must(t, err)
	must(t, os.WriteFile(roots, c.public.CABundle, 0o600))
	laptop := newMachine(t, registry)
	c.vars = append(slices.Clone(laptop.vars), "IMAGE="+c.imageName, "CONTAINER_TOOL=buildah", "BUILD_FLAGS="+laptop.addGoImage(t, c.public.CABundle))

	var founding []*cases.Installed
	for _, each := range append(cases.Founding(), cases.Healthy()) {
		in, err := each.Install(t.Context(), env)
		must(t, err)
		founding = append(founding, in)
	}

	t.Run("a failed deploy installs nothing", c.testFailedDeploy)
	c.shell(t, readmeInstall(t))
	if d := c.deployment(t); d.Generation != 1 || d.Spec.Template.Spec.Containers[0].Image != c.imageName {
		t.Fatalf("want a Deployment that has never named another image than %s, got %s", c.imageName, cases.Encode(d))
	}
	installation, err := deploy.Find(t.Context(), env)
	must(t, err)
	c.pod = newPod(t, installation, newMachine(t, registry).pull(t, c.imageName))
	operator := c.pod.start(t, installation)

	t.Run("the founding cases", func(t *testing.T) { c.testFindings(t, operator, founding) })
	t.Run("connection flags in the pod", c.testConnectionFlags)
	t.Run("a headless Service", c.testHeadlessService)
	t.Run("a NetworkPolicy", c.testNetworkPolicy)
	t.Run("a blank caBundle", c.testBlankCABundle)
	t.Run("deploy again", c.testDeployAgain)
	t.Run("undeploy", c.testUndeploy)
}

func readmeInstall(t *testing.T) string {
	t.Helper()
	readme, err := os.ReadFile(filepath.Join("..", "..", "README.md"))
	must(t, err)
	steps := regexp.MustCompile("```sh\n(make deploy [^`]*)```").FindSubmatch(readme)
	if steps == nil {
		t.Fatal(`the README has no block that starts with "make deploy"`)
	}
	return string(steps[1])
}

func (c *cluster) shell(t *testing.T, line string) string {
	t.Helper()
	out, err := c.Shell(t.Context(), line, c.vars...)
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return out
}

func (c *cluster) deployment(t *testing.T) *appsv1.Deployment {
	t.Helper()
	deployment, err := c.Clientset.AppsV1().Deployments(deploy.Namespace).Get(t.Context(), deploy.Name, metav1.GetOptions{})
	must(t, err)
	return deployment
}

// await returns the first status of the README's audit that passes a check.
func (c *cluster) await(t *testing.T, check func(v1alpha1.ConversionAuditStatus) error) v1alpha1.ConversionAuditStatus {
	t.Helper()
	var audit v1alpha1.ConversionAudit
	eventually(t, func() error {
		audit = v1alpha1.ConversionAudit{}
		must(t, json.Unmarshal([]byte(c.shell(t, "kubectl get conversionaudit all-crds -o json")), &audit))
		return check(audit.Status)
	})
	return audit.Status
}

// finds passes for a complete audit in which each case has just the findings that it wants.
func finds(installed ...*cases.Installed) func(v1alpha1.ConversionAuditStatus) error {
	return func(status v1alpha1.ConversionAuditStatus) error {
		if !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) {
			return fmt.Errorf("the audit is not complete: %v", status.Conditions)
		}
		for _, in := range installed {
			ofKind := slices.DeleteFunc(slices.Clone(status.Findings), func(f v1alpha1.Finding) bool { return f.Kind != in.Kind })
			if err := in.Verify(ofKind); err != nil {
				return err
			}
		}
		return nil
	}
}

func (c *cluster) testFailedDeploy(t *testing.T) {
	for line, want := range map[string]string{
		"make deploy IMAGE=":                    "set IMAGE",
		"make deploy IMAGE='a|b'":               "IMAGE must be a name",
		"make deploy BUILD_FLAGS=--pull-never":  "building",
		"make deploy IMAGE=127.0.0.1:1/nowhere": "pushing",
	} {
		if _, err := c.Shell(t.Context(), line, c.vars...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want an error with %q, got %v", line, want, err)
		}
	}
	if left := c.installed(t); left != "" {
		t.Errorf("these are installed:\n%s", left)
	}
}

// installed lists the objects of the install that exist, by the label that all of them have.
func (c *cluster) installed(t *testing.T) string {
	t.Helper()
	return c.shell(t, "kubectl get namespaces,crds,clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,services,deployments "+
		"-A -l app.kubernetes.io/name=convaudit -o name")
}

func (c *cluster) testFindings(t *testing.T, operator *deploy.Operator, founding []*cases.Installed) {
	status := c.await(t, finds(founding...))
	// The last CRD is the operator's own.
	if got, want := len(status.Targets), len(founding)+1; got != want {
		t.Errorf("%d kinds are audited, want %d", got, want)
	}
	eventually(t, func() error {
		events := c.shell(t, "kubectl events -n default --for conversionaudit/all-crds")
		samples, err := operator.Metrics(t.Context())
		must(t, err)
		for _, f := range status.Findings {
			if f.Severity == v1alpha1.SeverityInfo {
				continue
			}
			if note := f.Kind + "." + f.Group + " at " + f.Path; !strings.Contains(events, note) {
				return fmt.Errorf("no Event has %q:\n%s", note, events)
			}
			series := fmt.Sprintf(`convaudit_findings{audit="all-crds",group=%q,kind=%q,reason=%q,severity=%q} `, f.Group, f.Kind, f.Reason, f.Severity)
			if !slices.ContainsFunc(samples, func(sample string) bool { return strings.HasPrefix(sample, series) }) {
				return fmt.Errorf("no sample of %s among %q", series, samples)
			}
		}
		return nil
	})
	if log := operator.Log(); strings.Contains(log, `"level":"ERROR"`) {
		t.Errorf("the operator has logged an error:\n%s", log)
	}
}

func (c *cluster) testConnectionFlags(t *testing.T) {
	for _, tc := range []struct {
		flag   string
		status int
		want   string
	}{
		{"--output=text", 1, "ValueMoved"},
		{"--request-timeout=1m", 1, "ValueMoved"},
		{"--disable-compression", 1, "ValueMoved"},
		{"--insecure-skip-tls-verify", 1, "ValueMoved"},
		// These show that a flag takes effect, and is not merely put up with.
		{"--request-timeout=1ns", 2, "deadline exceeded"},
		{"--as=someone", 2, "cannot impersonate"},
		{"--token=wrong", 2, "Unauthorized"},
		{"--tls-server-name=wrong", 2, "certificate is valid for"},
		{"--context=nowhere", 2, "nowhere"},
	} {
		cmd := c.pod.command(t.Context(), "scan", "routetables", tc.flag)
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != tc.status || !strings.Contains(string(out), tc.want) {
			t.Errorf("%s: want exit status %d and %q, got %v and:\n%s", tc.flag, tc.status, tc.want, err, out)
		}
	}

	// The pod's token is for its own cluster alone.
	credentials := make(chan string, 1)
	elsewhere, err := c.StartWebhook(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case credentials <- r.Header.Get("Authorization"):
		default:
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	must(t, err)
	out, _ := c.pod.command(t.Context(), "scan", "--insecure-skip-tls-verify", "--server=https://"+elsewhere.Addr.String()).CombinedOutput()
	if len(credentials) == 0 || <-credentials != "" {
		t.Errorf("want a request to --server, without a credential:\n%s", out)
	}
}

func (c *cluster) testDeployAgain(t *testing.T) {
	c.shell(t, `kubectl patch deployment convaudit -n convaudit-system --type=json --patch='[{"op": "copy", "from": "/spec/template/spec/containers/0", `+
		`"path": "/spec/template/spec/containers/1"}, {"op": "replace", "path": "/spec/template/spec/containers/1/name", "value": "sidecar"}]'`)
	before := c.deployment(t).Generation
	c.shell(t, "make deploy")
	d := c.deployment(t)
	if container := d.Spec.Template.Spec.Containers[0]; d.Generation != before+1 || container.Image != c.imageName || container.ImagePullPolicy != corev1.PullAlways {
		t.Errorf("want one rollout that pulls %s anew, got %s", c.imageName, cases.Encode(d))
	}
}

func (c *cluster) testUndeploy(t *testing.T) {
	c.shell(t, "make undeploy")
	// No controller runs that would finish the removal of the namespace.
	eventually(t, func() error {
		if left := c.installed(t); left != "namespace/"+deploy.Namespace+"\n" {
			return fmt.Errorf("these are left:\n%s", left)
		}
		return nil
	})
	if phase := c.shell(t, "kubectl get namespace "+deploy.Namespace+" -o 'jsonpath={.status.phase}'"); phase != string(corev1.NamespaceTerminating) {
		t.Errorf("the namespace is %s", phase)
	}
	c.shell(t, "make undeploy")

	// A deploy right afterwards waits for the namespace, which the test then lets go.
	c.shell(t, `make deploy | while read -r line; do
		[[ $line != Waiting* ]] || kubectl replace --raw /api/v1/namespaces/convaudit-system/finalize -f - \
			<<<'{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "convaudit-system"}}'
	done`)
	c.deployment(t)
}
