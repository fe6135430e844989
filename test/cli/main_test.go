// Package cli_test uses the built program as a person at a terminal does,
// against a real control plane that holds the founding cases and a healthy CRD.
package cli_test

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/convaudit/convaudit/test/cases"
	"github.com/convaudit/convaudit/test/testenv"
)

var (
	env *testenv.Env
	// root is the top folder of the repository, and binary the program.
	root, binary string
	// installed has the cases by kind.
	installed = map[string]*cases.Installed{}
)

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		log.Fatal(err)
	}
}

func runTests(m *testing.M) (err error) {
	if root, err = testenv.Root(); err != nil {
		return err
	}
	if binary, err = testenv.Binary(); err != nil {
		return err
	}
	if env, err = testenv.Start(testenv.Options{}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, env.Stop()) }()
	for _, c := range append(cases.Founding(), cases.Healthy()) {
		if installed[c.Kind], err = c.Install(context.Background(), env); err != nil {
			return err
		}
	}
	m.Run()
	return nil
}

// userEnv returns the variables of a user of the cluster who has kubectl, and
// the programs in bin.
func userEnv(bin string) []string {
	return append(env.KubectlVars(), "PATH="+strings.Join([]string{bin, env.Assets, os.Getenv("PATH")}, string(filepath.ListSeparator)))
}

// shell runs a command line in dir, and returns all its output and its exit status.
func shell(t *testing.T, dir string, vars []string, line string) (string, int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-o", "pipefail", "-c", line)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), vars...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatalf("%s: %v", line, err)
	}
	return string(output), cmd.ProcessState.ExitCode()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
