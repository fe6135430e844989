package testenv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Root returns the top folder of the repository that holds the working directory.
func Root() (string, error) { return root() }

var root = sync.OnceValues(func() (string, error) {
	dir, err := output(exec.CommandContext(context.Background(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/convaudit/convaudit"))
	return strings.TrimSpace(dir), err
})

// Assets returns the folder of the control plane's binaries: $KUBEBUILDER_ASSETS,
// or else the one that hack/control-plane.sh installs.
func Assets() (string, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		return dir, nil
	}
	return installAssets()
}

var installAssets = sync.OnceValues(func() (string, error) {
	top, err := Root()
	if err != nil {
		return "", err
	}
	dir, err := output(exec.CommandContext(context.Background(), filepath.Join(top, "hack", "control-plane.sh")))
	return strings.TrimSpace(dir), err
})

// Binary returns the path of the convaudit program: $CONVAUDIT_BINARY, or else
// one that it builds from the working tree on the first call.
func Binary() (string, error) { return binary() }

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("CONVAUDIT_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	return Build(".", "convaudit")
})

// Build compiles the main package in dir, which is relative to Root, into
// bin/test/name, and returns that path.
func Build(dir, name string) (string, error) {
	top, err := Root()
	if err != nil {
		return "", err
	}
	bin := filepath.Join(top, "bin", "test")
	if err := os.MkdirAll(bin, 0o750); err != nil {
		return "", err
	}
	// Test packages run side by side: a rename never shows them half a program.
	staging, err := os.MkdirTemp(bin, "staging-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(staging) }()
	built, path := filepath.Join(staging, name), filepath.Join(bin, name)
	if _, err := output(exec.CommandContext(context.Background(), "go", "-C", filepath.Join(top, dir), "build", "-o", built, ".")); err != nil {
		return "", err
	}
	return path, os.Rename(built, path)
}

// Tool returns the path of a program that "make test" installs.
func Tool(name string) (string, error) {
	top, err := Root()
	if err != nil {
		return "", err
	}
	if path, err := exec.LookPath(filepath.Join(top, "bin", "tools", name)); err == nil {
		return path, nil
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%w: run \"hack/install-tools.sh %s\"", err, name)
	}
	return path, nil
}

// Shell runs a command line with bash in Root, as the administrator at a
// terminal would: kubectl, convaudit and its plugin are on the PATH. It returns
// the standard output, and an error includes the standard error.
func (e *Env) Shell(ctx context.Context, line string, vars ...string) (string, error) {
	top, err := Root()
	if err != nil {
		return "", err
	}
	program, err := Binary()
	if err != nil {
		return "", err
	}
	for _, name := range []string{"convaudit", "kubectl-convaudit"} {
		if err := os.Symlink(program, filepath.Join(e.Dir, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
	path := strings.Join([]string{e.Dir, e.Assets, filepath.Join(top, "bin", "tools"), os.Getenv("PATH")}, string(filepath.ListSeparator))
	cmd := exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", line)
	cmd.Dir, cmd.Env = top, slices.Concat(os.Environ(), e.KubectlVars(), []string{"PATH=" + path}, vars)
	return output(cmd)
}

// KubectlVars returns the variables with which kubectl acts as the administrator.
func (e *Env) KubectlVars() []string {
	return []string{"KUBECONFIG=" + e.Kubeconfig, "KUBECACHEDIR=" + filepath.Join(e.Dir, "cache"), "KUBERC=off"}
}

// Kubectl runs kubectl as the administrator and returns its standard output.
// An error includes its standard error.
func (e *Env) Kubectl(ctx context.Context, args ...string) (string, error) {
	return e.KubectlWithInput(ctx, "", args...)
}

// KubectlWithInput is Kubectl with a standard input.
func (e *Env) KubectlWithInput(ctx context.Context, stdin string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(e.Assets, "kubectl"), args...)
	cmd.Env = append(os.Environ(), e.KubectlVars()...)
	cmd.Stdin = strings.NewReader(stdin)
	return output(cmd)
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return string(stdout), fmt.Errorf("%s: %w: %s", cmd, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(stdout), nil
}
