package operator_test

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/convaudit/convaudit/test/cases"
	"github.com/convaudit/convaudit/test/deploy"
	"github.com/convaudit/convaudit/test/testenv"
)

// tool returns the path of a program that "make test" installs.
func tool(t *testing.T, name string) string {
	t.Helper()
	path, err := testenv.Tool(name)
	must(t, err)
	return path
}

func renderChart(t *testing.T, flags ...string) string {
	t.Helper()
	args := []string{"template", "convaudit", repoPath(t, "config/chart"), "--namespace", deploy.Namespace, "--include-crds"}
	cmd := exec.CommandContext(t.Context(), tool(t, "helm"), append(args, flags...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("helm: %v: %s", err, &stderr)
	}
	return string(out)
}

// objectsOf decodes a stream of manifests, by "Kind/name".
func objectsOf(t *testing.T, manifests string) map[string]cases.Doc {
	t.Helper()
	objects := map[string]cases.Doc{}
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests))
	for {
		var obj unstructured.Unstructured
		err := decoder.Decode(&obj.Object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		must(t, err)
		// Helm copies a CRD as it is, and kustomize labels it.
		if obj.GetKind() == "CustomResourceDefinition" {
			obj.SetLabels(nil)
		}
		if obj.Object != nil {
			objects[obj.GetKind()+"/"+obj.GetName()] = obj.Object
		}
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(repoPath(t, path))
	must(t, err)
	return string(data)
}

func TestChartAgreesWithKustomize(t *testing.T) {
	t.Parallel()
	plain := readFile(t, "dist/install.yaml")
	want := objectsOf(t, plain)
	// That is Helm's to create.
	delete(want, "Namespace/"+deploy.Namespace)
	equal(t, "the default render", want, objectsOf(t, renderChart(t)))

	for _, dir := range []string{"config/prometheus", "config/grafana"} {
		manifests, err := env.Kubectl(t.Context(), "kustomize", repoPath(t, dir))
		must(t, err)
		maps.Copy(want, objectsOf(t, manifests))
	}
	equal(t, "the render with monitoring", want,
		objectsOf(t, renderChart(t, "--set=serviceMonitor.enabled=true,prometheusRule.enabled=true,dashboard.enabled=true")))
}

func TestChartOptions(t *testing.T) {
	t.Parallel()
	manifests := renderChart(t,
		`--set-json=shards=[{"name": "large", "selector": "size=large"}, {"name": "rest", "selector": "size notin (large)"}]`,
		`--set-json=metrics={"certSecret": "serving", "readers": [{"kind": "ServiceAccount", "name": "prometheus", "namespace": "monitoring"}]}`,
		`--set-json=tolerations=[{"operator": "Exists"}]`,
		"--set=replicas=2,priorityClassName=low,image.tag=1,extraArgs={--log-level=debug},podAnnotations.team=platform,imagePullSecrets[0].name=pull")
	_, err := env.KubectlWithInput(t.Context(), manifests, "apply", "--dry-run=server", "--warnings-as-errors", "--validate=strict", "--filename=-")
	must(t, err)

	objects := objectsOf(t, manifests)
	equal(t, "the unsharded Deployment", nil, objects["Deployment/convaudit"])
	equal(t, "the reader", "prometheus", objects["ClusterRoleBinding/convaudit-metrics-reader"].Text("subjects.0.name"))
	for name, selector := range map[string]string{"large": "size=large", "rest": "size notin (large)"} {
		contains(t, "the Deployment of shard "+name, cases.Encode(objects["Deployment/convaudit-"+name]),
			`"--shard-selector=`+selector+`"`, `"--log-level=debug"`, `"--metrics-cert-dir=`, `"secretName":"serving"`, `"image":"convaudit:1"`)
	}
}

func TestHelmInstallAsDocumented(t *testing.T) {
	t.Parallel()
	env := ownCluster(t)
	steps := regexp.MustCompile("```sh\n([^`]*helm install[^`]*)```").FindStringSubmatch(readFile(t, "docs/operator.md"))
	if steps == nil {
		t.Fatal("docs/operator.md has no helm install")
	}
	notes, err := env.Shell(t.Context(), steps[1], "REPOSITORY=convaudit", "TAG=test")
	must(t, err)
	installation, err := deploy.Find(t.Context(), env)
	must(t, err)
	verifyRestricted(t, installation)
	if strings.Contains(notes, "kubectl label") {
		t.Errorf("the notes ask for a label that is there:\n%s", notes)
	}

	// A namespace that Helm creates has no labels, and the chart does not own it.
	notes, err = env.Shell(t.Context(), "helm uninstall convaudit -n convaudit-system && helm install convaudit config/chart -n elsewhere --create-namespace")
	must(t, err)
	contains(t, "the notes", notes, "kubectl label --overwrite namespace elsewhere pod-security.kubernetes.io/enforce=restricted")
}
