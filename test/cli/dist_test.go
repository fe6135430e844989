package cli_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// TestReleaseArchive builds this platform's release, and uses it as its user would.
func TestReleaseArchive(t *testing.T) {
	out, bin := t.TempDir(), t.TempDir()
	if output, status := shell(t, root, []string{"OUT=" + out, "PLATFORM=" + runtime.GOOS + "/" + runtime.GOARCH},
		`go run ./hack/dist -out "$OUT" -platforms "$PLATFORM" -static=false -version v1.2.3 -base-url https://example.com/v1.2.3/`); status != 0 {
		t.Fatal(output)
	}
	archive := fmt.Sprintf("convaudit_v1.2.3_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	data, err := os.ReadFile(filepath.Join(out, archive))
	must(t, err)
	sum := fmt.Sprintf("%x", sha256.Sum256(data))

	for _, step := range []struct {
		line   string
		status int
		want   string
	}{
		{"cat checksums.txt", 0, sum + "  " + archive + "\n"},
		{"cat convaudit.yaml", 0, "sha256: " + sum + "\n    uri: https://example.com/v1.2.3/" + archive + "\n"},
		{"cat install.yaml", 0, "kind: Deployment"},
		{"tar -tzf convaudit-*.tgz", 0, "convaudit/templates/_helpers.tpl\n"},
		{`tar -xvzf ` + archive + ` -C "$BIN"`, 0, "README.md"},
		{"kubectl convaudit version", 0, "convaudit v1.2.3 "},
		{"kubectl convaudit scan routetables", 1, "ValueMoved spec.routes[*].vpcEndpointID"},
		{"kubectl __complete convaudit scan route", 0, "routetables.network."},
	} {
		output, status := shell(t, out, append(userEnv(bin), "BIN="+bin), step.line)
		if status != step.status || !strings.Contains(output, step.want) {
			t.Fatalf("%s: want exit status %d and %q, got %d and:\n%s", step.line, step.status, step.want, status, output)
		}
	}
}
