package operator_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/test/cases"
	"github.com/convaudit/convaudit/test/deploy"
)

const prometheusConfig = `
global: {scrape_interval: 1s, evaluation_interval: 500ms}
rule_files: [rules.yaml]
scrape_configs:
- job_name: convaudit
  scheme: https
  bearer_token: %q
  tls_config: {insecure_skip_verify: true}
  static_configs: [{targets: [%q, %q]}]
`

// prometheus is a running Prometheus server.
type prometheus struct {
	t       *testing.T
	address string
}

func alertRules(t *testing.T) cases.Doc {
	t.Helper()
	return objectsOf(t, readFile(t, "config/prometheus/rules.yaml"))["PrometheusRule/convaudit"]
}

// startPrometheus scrapes two replicas with the shipped rules, less their waiting times.
func startPrometheus(t *testing.T, a, b *deploy.Operator) prometheus {
	t.Helper()
	rules := alertRules(t)
	for _, rule := range rules.Items("spec.groups.0.rules") {
		rule.Delete("for")
	}
	dir := t.TempDir()
	config := fmt.Appendf(nil, prometheusConfig, install.ScraperToken, a.MetricsAddress, b.MetricsAddress)
	must(t, os.WriteFile(filepath.Join(dir, "prometheus.yaml"), config, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), []byte(cases.Encode(rules.Get("spec"))), 0o600))

	address, err := deploy.FreeAddress()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), tool(t, "prometheus"),
		"--config.file=prometheus.yaml", "--storage.tsdb.path=data", "--web.listen-address="+address, "--log.level=warn")
	cmd.Dir, cmd.Stderr = dir, t.Output()
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test kills it.
	return prometheus{t, address}
}

func (p prometheus) get(path string, data any) error {
	body, err := deploy.Get(p.t.Context(), "http://"+p.address+"/api/v1/"+path, "")
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(body), &struct{ Data any }{data})
}

// query returns the values of an instant query.
func (p prometheus) query(expr string) ([]any, error) {
	var data struct{ Result []struct{ Value [2]any } }
	err := p.get("query?query="+url.QueryEscape(expr), &data)
	var values []any
	for _, series := range data.Result {
		values = append(values, series.Value[1])
	}
	return values, err
}

// awaitAlerts waits until just these alerts fire, each given as its name and
// its audit, and returns since when each does.
func (p prometheus) awaitAlerts(want ...string) map[string]time.Time {
	p.t.Helper()
	since := map[string]time.Time{}
	eventually(p.t, func() error {
		var data struct {
			Alerts []struct {
				Labels   map[string]string
				State    string
				ActiveAt time.Time
			}
		}
		if err := p.get("alerts", &data); err != nil {
			return err
		}
		clear(since)
		var got []string
		for _, a := range data.Alerts {
			if a.State == "firing" {
				name := strings.TrimSpace(a.Labels["alertname"] + " " + a.Labels["audit"])
				got, since[name] = append(got, name), a.ActiveAt
			}
		}
		if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
			return fmt.Errorf("alerts (-want +got):\n%s", diff)
		}
		return nil
	})
	return since
}

func TestPrometheus(t *testing.T) {
	t.Parallel()
	s := newShard(t)
	lost, atRisk, removed := s.load(cases.MissingRolloutStrategy()), s.load(cases.MovedRouteTarget()), s.load(cases.Healthy())
	leader, standby := s.start(), s.start()
	p := startPrometheus(t, leader, standby)

	lostAudit, atRiskAudit := s.audit(lost.Target()), s.audit(atRisk.Target())
	failing := s.auditWith(v1alpha1.ConversionAuditSpec{Targets: []v1alpha1.Target{removed.Target()}, Interval: &metav1.Duration{Duration: time.Second}})
	failing.await(complete, lossless)
	must(t, env.Extensions.ApiextensionsV1().CustomResourceDefinitions().Delete(t.Context(), removed.CRDName(), metav1.DeleteOptions{}))
	firing := []string{
		"ConvauditDataLost " + lostAudit.name,
		"ConvauditDataAtRisk " + atRiskAudit.name,
		"ConvauditAuditIncomplete " + failing.name,
		"ConvauditAuditStale " + failing.name,
	}
	since := p.awaitAlerts(firing...)
	checkDashboard(t, p)

	// With no replica left the alerts hold, and those about results do not start over.
	must(t, standby.Stop(t.Context()))
	must(t, leader.Stop(t.Context()))
	p.awaitAlerts(append(firing, "ConvauditOperatorAbsent")...)
	must(t, leader.Restart(t.Context()))
	after := p.awaitAlerts(firing...)
	for _, name := range firing[:3] {
		equal(t, "the start of "+name, since[name], after[name])
	}

	must(t, lost.Mend(t.Context()))
	must(t, atRisk.Mend(t.Context()))
	lostAudit.request()
	atRiskAudit.request()
	failing.patch(`spec: {suspend: true}`)
	p.awaitAlerts()
}

// checkDashboard runs every query while there is one error and one warning.
func checkDashboard(t *testing.T, p prometheus) {
	t.Helper()
	dashboard := cases.Doc(cases.Parse(readFile(t, "config/grafana/dashboard.json")).(map[string]any))
	want := map[string][]any{"Errors": {"1"}, "Warnings": {"1"}, "Incomplete audits": {"1"}, "Objects audited": {"2"}}
	for _, panel := range dashboard.Items("panels") {
		title := panel.Text("title")
		for _, target := range panel.Items("targets") {
			eventually(t, func() error {
				got, err := p.query(strings.ReplaceAll(target.Text("expr"), "$audit", dashboard.Text("templating.list.1.allValue")))
				if err == nil && (len(got) == 0 || want[title] != nil && !cmp.Equal(want[title], got)) {
					return fmt.Errorf("panel %q shows %v", title, got)
				}
				return err
			})
		}
		delete(want, title)
	}
	equal(t, "panels that the dashboard lacks", nil, want)
}

func TestEveryAlertHasARunbook(t *testing.T) {
	t.Parallel()
	runbook := readFile(t, "docs/alerts.md")
	rules := alertRules(t).Items("spec.groups.0.rules")
	equal(t, "the number of runbook entries", len(rules), strings.Count(runbook, "\n## Convaudit"))
	for _, rule := range rules {
		name := rule.Text("alert")
		contains(t, "docs/alerts.md", runbook, "\n## "+name+"\n")
		equal(t, "the link", "docs/alerts.md#"+strings.ToLower(name), rule.Text("annotations.runbook"))
	}
}

// The test does what the Prometheus Operator does: it takes the token from the
// Secret that the ServiceMonitor names.
func TestServiceMonitorCredentials(t *testing.T) {
	t.Parallel()
	manifests, err := env.Kubectl(t.Context(), "kustomize", repoPath(t, "config/prometheus"))
	must(t, err)
	objects := objectsOf(t, manifests)
	endpoint := objects["ServiceMonitor/convaudit"].Items("spec.endpoints")[0]
	// OpenShift's monitoring refuses a ServiceMonitor that reads a file of Prometheus's.
	if text := cases.Encode(endpoint); strings.Contains(text, `File"`) {
		t.Errorf("the ServiceMonitor names a file: %s", text)
	}
	for _, name := range []string{"ServiceAccount/convaudit-scraper", "Secret/convaudit-scraper-token", "ClusterRoleBinding/convaudit-scraper"} {
		_, err := env.KubectlWithInput(t.Context(), cases.Encode(objects[name]), "apply", "--warnings-as-errors", "--filename=-")
		must(t, err)
	}
	secret, err := env.TokenSecret(t.Context(), deploy.Namespace, endpoint.Text("authorization.credentials.name"))
	must(t, err)

	operator := newShard(t).start()
	eventually(t, func() error {
		_, err := deploy.Get(t.Context(), endpoint.Text("scheme")+"://"+operator.MetricsAddress+"/metrics", string(secret[endpoint.Text("authorization.credentials.key")]))
		return err
	})
}
