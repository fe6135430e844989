package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/convaudit/convaudit/test/cases"
	"github.com/convaudit/convaudit/test/deploy"
)

var (
	codeBlock = regexp.MustCompile("(?s)```(sh|console)\n(.*?)```")
	// mayFind matches the commands that exit 1 on this cluster's faults.
	mayFind = regexp.MustCompile(`^kubectl convaudit (scan|preflight|recover)\b`)
)

// TestReadme runs the README's commands in order, and compares the output that
// it shows. It only asks make whether it has the target: one of them runs this
// test, and the demo and the install have tests of their own.
func TestReadme(t *testing.T) {
	readme, err := os.ReadFile(filepath.Join(root, "README.md"))
	must(t, err)
	work, gopath := t.TempDir(), t.TempDir()
	_, err = deploy.Install(t.Context(), env)
	must(t, err)
	_, _, mended := cases.ControlPlaneReleases()
	crd, err := yaml.Marshal(installed["ControlPlane"].CRD(mended))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(work, "new-crds.yaml"), crd, 0o600))
	modules, _ := shell(t, root, nil, "go env GOMODCACHE")
	vars := append(userEnv(filepath.Join(gopath, "bin")),
		"GOPATH="+gopath, "GOBIN=", "GOMODCACHE="+strings.TrimSpace(modules), "IMAGE=convaudit:test")

	var samples []string
	for _, block := range codeBlock.FindAllStringSubmatch(string(readme), -1) {
		if block[1] == "console" {
			samples = append(samples, block[2])
			continue
		}
		for line := range strings.Lines(block[2]) {
			dir := work
			switch program, args, _ := strings.Cut(strings.TrimSpace(line), " "); program {
			case "":
				continue
			case "make":
				dir, line = root, "make --dry-run "+args
			case "go":
				dir = root
			}
			output, status := shell(t, dir, vars, line)
			if status != 0 && (status != 1 || !mayFind.MatchString(line) || strings.HasPrefix(output, "error:")) {
				t.Fatalf("%s: exit status %d:\n%s", strings.TrimSpace(line), status, output)
			}
		}
	}

	if len(samples) == 0 {
		t.Fatal("the README shows no output")
	}
	for _, sample := range samples {
		line, want, _ := strings.Cut(strings.TrimPrefix(sample, "$ "), "\n")
		got, _ := shell(t, work, vars, line)
		// The README shows the output as a terminal wraps it.
		if diff := cmp.Diff(strings.Fields(want), strings.Fields(got)); diff != "" {
			t.Errorf("%s (-README +got):\n%s\nThe output is now:\n%s", line, diff, got)
		}
	}
}

func TestReadmeLinks(t *testing.T) {
	readme, err := os.ReadFile(filepath.Join(root, "README.md"))
	must(t, err)
	for _, link := range regexp.MustCompile(`\]\(([^):#]+)[)#]`).FindAllStringSubmatch(string(readme), -1) {
		if _, err := os.Stat(filepath.Join(root, link[1])); err != nil {
			t.Errorf("broken link: %v", err)
		}
	}
}
