// Package e2e audits faulty and healthy CRDs on a real API server. Each faulty
// case also makes the write that does the damage, so that no expected finding
// rests on the auditor's word.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"log"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/scan"
	"github.com/convaudit/convaudit/test/cases"
	"github.com/convaudit/convaudit/test/testenv"
)

var env *testenv.Env

func TestMain(m *testing.M) {
	// Cases mostly wait: the API server holds writes to a new CRD for two seconds.
	if err := flag.Set("test.parallel", "16"); err != nil {
		log.Fatal(err)
	}
	var err error
	if env, err = testenv.Start(testenv.Options{}); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := env.Stop(); err != nil {
		log.Print(err)
	}
}

// run runs each case as a parallel subtest, named as the case is.
func run(t *testing.T, table ...cases.Case) {
	t.Helper()
	t.Parallel()
	for _, c := range table {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			in := install(t, env, c)
			defer func() {
				if err := in.Do(t.Context(), in.Proof...); err != nil {
					t.Errorf("the API server disagrees with the case: %v", err)
				}
			}()
			verifyWithProofs(t, in)
		})
	}
}

var (
	installs   atomic.Int64
	notInLabel = regexp.MustCompile(`[^a-z0-9]+`)
)

// install plays a case's history in an API group of its own, until the test ends.
func install(t *testing.T, env *testenv.Env, c cases.Case) *cases.Installed {
	t.Helper()
	c.Name = fmt.Sprintf("%.50s-%d", notInLabel.ReplaceAllString(strings.ToLower(c.Name), "-"), installs.Add(1))
	if c.Kind == "" {
		c.Kind = "Widget"
	}
	t.Cleanup(func() {
		// A CRD whose webhook fails keeps the API server busy. Some tests have deleted theirs.
		_ = env.Extensions.ApiextensionsV1().CustomResourceDefinitions().Delete(context.Background(), c.CRDName(), metav1.DeleteOptions{})
	})
	in, err := c.Install(t.Context(), env)
	must(t, err)
	return in
}

func scanCases(t *testing.T, cfg *rest.Config, opts scan.Options, installed ...*cases.Installed) *audit.Report {
	t.Helper()
	var request scan.Request
	for _, in := range installed {
		request.Targets = append(request.Targets, in.Target())
	}
	scanner, err := scan.New(cfg, opts)
	must(t, err)
	report, err := scanner.Scan(t.Context(), request)
	must(t, err)
	return report
}

// scanWith audits one case of the shared control plane.
func scanWith(t *testing.T, in *cases.Installed, request scan.Request) *audit.Report {
	t.Helper()
	scanner, err := scan.New(env.Config, scan.Options{})
	must(t, err)
	request.Targets = []v1alpha1.Target{in.Target()}
	report, err := scanner.Scan(t.Context(), request)
	must(t, err)
	return report
}

// verifyWithProofs audits a case, verifies the report, and sends its proofs to the server.
func verifyWithProofs(t *testing.T, in *cases.Installed) *audit.Report {
	t.Helper()
	report := scanWith(t, in, scan.Request{ShowValues: true})
	verify(t, in, report)
	if err := in.BearOut(t.Context(), report.Findings); err != nil {
		t.Error(err)
	}
	return report
}

// verify fails unless the case was audited in full, with just the findings that it wants.
func verify(t *testing.T, in *cases.Installed, report *audit.Report) {
	t.Helper()
	verifyFindings(t, in, report)
	target := targetOf(t, in, report)
	if len(target.Skipped) > 0 {
		t.Errorf("the audit is incomplete: %+v", target.Skipped)
		return
	}
	objects, err := in.Env.Dynamic.Resource(in.Resource(target.StorageVersion)).List(t.Context(), metav1.ListOptions{})
	must(t, err)
	if want := int64(len(objects.Items)); target.Objects != want {
		t.Errorf("audited %d objects, want %d", target.Objects, want)
	}
}

func verifyFindings(t *testing.T, in *cases.Installed, report *audit.Report) {
	t.Helper()
	if err := in.Verify(findingsOf(report)); err != nil {
		t.Errorf("wrong findings:\n%v", err)
	}
}

func findingsOf(report *audit.Report) []v1alpha1.Finding {
	var findings []v1alpha1.Finding
	for _, finding := range report.Findings {
		findings = append(findings, finding.Finding)
	}
	return findings
}

func targetOf(t *testing.T, in *cases.Installed, report *audit.Report) audit.Target {
	t.Helper()
	for _, target := range report.Targets {
		if target.Group == in.Group() {
			return target
		}
	}
	t.Fatalf("the report has no target in %s: %+v", in.Group(), report.Targets)
	return audit.Target{}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
