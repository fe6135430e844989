// Package upgrade runs preflight, snapshot and recover as a user would: the
// built program against a real API server, and its patches through a shell.
package upgrade

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/test/cases"
	"github.com/convaudit/convaudit/test/testenv"
)

var (
	env    *testenv.Env
	binary string
)

func TestMain(m *testing.M) {
	// The tests mostly wait: the API server holds writes to a new CRD for two seconds.
	err := flag.Set("test.parallel", "16")
	if err == nil {
		binary, err = testenv.Binary()
	}
	if err == nil {
		env, err = testenv.Start(testenv.Options{})
	}
	if err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := env.Stop(); err != nil {
		log.Print(err)
	}
}

const (
	clean      = 0
	found      = 1
	incomplete = 2
)

var installs atomic.Int64

// install plays a history in an API group of its own.
func install(t *testing.T, release cases.Release, history ...cases.Step) *cases.Installed {
	t.Helper()
	c := cases.Case{Name: fmt.Sprint("upgrade", installs.Add(1)), Kind: "Widget", Release: release, History: history}
	in, err := c.Install(t.Context(), env)
	must(t, err)
	return in
}

func do(t *testing.T, in *cases.Installed, steps ...cases.Step) {
	t.Helper()
	must(t, in.Do(t.Context(), steps...))
}

// run runs a program with the test cluster's kubectl and kubeconfig at hand,
// and fails unless it exits with the wanted status.
func run(t *testing.T, want int, stdin, program string, args ...string) (stdout, stderr string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "KUBECONFIG="+env.Kubeconfig, "HOME="+cmd.Dir, "PATH="+env.Assets+string(filepath.ListSeparator)+os.Getenv("PATH"))
	var out, errOut bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &errOut
	if err := cmd.Run(); cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != want {
		t.Fatalf("%s %q: %v, want exit status %d\n%s%s", filepath.Base(program), args, err, want, &out, &errOut)
	}
	return out.String(), errOut.String()
}

// convaudit runs a command, and returns all that it printed.
func convaudit(t *testing.T, want int, args ...string) string {
	t.Helper()
	stdout, stderr := run(t, want, "", binary, args...)
	return stdout + stderr
}

// decode runs a command with -o json.
func decode[T any](t *testing.T, want int, args ...string) (out T) {
	t.Helper()
	stdout, _ := run(t, want, "", binary, append(args, "-o", "json")...)
	must(t, json.Unmarshal([]byte(stdout), &out))
	return out
}

// expect fails unless a command's warnings and errors are just the wanted ones,
// and the server bears them out.
func expect(t *testing.T, in *cases.Installed, want []cases.Finding, args ...string) audit.Report {
	t.Helper()
	report := decode[audit.Report](t, min(len(want), found), append(args, "--show-values")...)
	verify(t, in, want, report)
	// The proofs of a preflight hold once its release is installed.
	if args[0] == "scan" {
		must(t, in.BearOut(t.Context(), report.Findings))
	}
	return report
}

func verify(t *testing.T, in *cases.Installed, want []cases.Finding, report audit.Report) {
	t.Helper()
	var findings []v1alpha1.Finding
	for _, f := range report.Findings {
		findings = append(findings, f.Finding)
	}
	if err := (cases.Case{Name: in.Name, Want: want}).Verify(findings); err != nil {
		t.Errorf("wrong findings:\n%v", err)
	}
}

// file writes a file and returns its path.
func file(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

// proposal returns a release's CRD as YAML.
func proposal(t *testing.T, in *cases.Installed, release cases.Release) []byte {
	t.Helper()
	data, err := yaml.Marshal(in.CRD(release))
	must(t, err)
	return data
}

// candidate serves a converter that is not installed, and returns its flags.
func candidate(t *testing.T, convert testenv.Converter) []string {
	t.Helper()
	webhook, err := env.StartWebhook(convert)
	must(t, err)
	return []string{"--webhook-url", webhook.URL, "--webhook-ca", file(t, "ca.crt", webhook.CABundle)}
}

func snapshot(t *testing.T, in *cases.Installed) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "before.zip")
	convaudit(t, clean, "snapshot", in.CRDName(), "--to", path)
	return path
}

// release returns versions v1, v2 and so on, of which the last is stored.
func release(convert testenv.Converter, specs ...cases.Fields) cases.Release {
	r := cases.Release{Convert: convert}
	for i, spec := range specs {
		r.Versions = append(r.Versions, cases.Version{Name: fmt.Sprint("v", i+1), Spec: spec, Status: cases.Fields{"phase": cases.String}})
	}
	return r
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			t.Errorf("the output lacks %q:\n%s", part, text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const (
	lost     = v1alpha1.ReasonFieldLost
	changed  = v1alpha1.ReasonValueChanged
	invented = v1alpha1.ReasonValueInvented
	invalid  = v1alpha1.ReasonInvalidAtVersion
	stale    = v1alpha1.ReasonStaleVersion
)
