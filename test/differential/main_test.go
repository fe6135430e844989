// Package differential holds convaudit to a real API server, on random schemas,
// converters and objects. One test compares the in-memory replay of a write with
// the write itself. Another plays whole histories, and compares what they lose
// with what an audit had said.
package differential

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/scan"
	"github.com/convaudit/convaudit/test/cases"
	"github.com/convaudit/convaudit/test/testenv"
)

var (
	firstSeed = flag.Uint64("first-seed", 0, "the first seed to try")
	seeds     = flag.Uint64("seeds", 20, "the number of seeds to try")

	showHistories = flag.Bool("show-histories", false, "with -v, log the histories that pass too")
)

// seedsPerCluster bounds what deleted CRDs leave behind in an API server and in etcd.
const seedsPerCluster = 200

const gcPercent = 400

func TestMain(m *testing.M) {
	// Seeds mostly wait: the API server holds creates for two seconds while a CRD is new.
	if err := flag.Set("test.parallel", "24"); err != nil {
		log.Fatal(err)
	}
	// Trade memory for speed, here and in the servers that inherit the environment.
	debug.SetGCPercent(gcPercent)
	if err := os.Setenv("GOGC", strconv.Itoa(gcPercent)); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// forEachSeed runs a parallel subtest for each seed that the flags select.
func forEachSeed(t *testing.T, test func(t *testing.T, c *cluster, seed uint64)) {
	end := *firstSeed + *seeds
	for first := *firstSeed; first < end; first += seedsPerCluster {
		last := min(first+seedsPerCluster, end) - 1
		t.Run(fmt.Sprintf("%d-%d", first, last), func(t *testing.T) {
			c := startCluster(t)
			for seed := first; seed <= last; seed++ {
				t.Run(fmt.Sprintf("seed %d", seed), func(t *testing.T) {
					t.Parallel()
					test(t, c, seed)
				})
			}
		})
	}
}

// cluster is a control plane with one webhook for all of its CRDs, since making
// a certificate for each would take longer than most audits.
type cluster struct {
	env     *testenv.Env
	scanner *scan.Scanner
	webhook *testenv.Webhook
	// converters holds a testenv.Converter for each API group.
	converters sync.Map
}

func startCluster(t *testing.T) *cluster {
	t.Helper()
	env, err := testenv.Start(testenv.Options{APIServerFlags: map[string]string{"enable-priority-and-fairness": "false"}})
	must(t, err)
	t.Cleanup(func() { must(t, env.Stop()) })
	c := &cluster{env: env}
	c.scanner, err = scan.New(env.Config, scan.Options{})
	must(t, err)
	c.webhook, err = env.StartWebhook(testenv.Converter(c.convert))
	must(t, err)
	return c
}

func (c *cluster) convert(obj map[string]any, from, to string) error {
	group, _, _ := strings.Cut(cases.Doc(obj).Text("apiVersion"), "/")
	converter, ok := c.converters.Load(group)
	if !ok {
		return fmt.Errorf("no converter for %s", group)
	}
	return converter.(testenv.Converter)(obj, from, to)
}

// install serves a release until the test ends.
func (c *cluster) install(t *testing.T, name string, release cases.Release) *cases.Installed {
	t.Helper()
	in := &cases.Installed{Case: cases.Case{Name: name, Kind: "Sample"}, Env: c.env, Webhook: c.webhook}
	c.converters.Store(in.Group(), release.Convert)
	must(t, c.env.ApplyCRD(t.Context(), in.CRD(release)))
	t.Cleanup(func() {
		crds := c.env.Extensions.ApiextensionsV1().CustomResourceDefinitions()
		must(t, crds.Delete(context.Background(), in.CRDName(), metav1.DeleteOptions{}))
	})
	return in
}

// audit returns the findings of a complete audit of one CRD.
func (c *cluster) audit(t *testing.T, in *cases.Installed) []audit.Finding {
	t.Helper()
	report, err := c.scanner.Scan(t.Context(), scan.Request{Targets: []v1alpha1.Target{in.Target()}, ShowValues: true})
	must(t, err)
	if !report.Complete {
		t.Fatalf("the audit did not run in full: %+v", report.Targets[0].Skipped)
	}
	return report.Findings
}

func isAlarm(f audit.Finding) bool { return f.Severity != v1alpha1.SeverityInfo }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
