package image

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/version"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	ociv1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/convaudit/convaudit/test/testenv"
)

// machine is a computer with buildah, an empty store of images, and access to a registry.
type machine struct {
	// vars are the environment of its buildah.
	vars []string
}

// startRegistry returns the host and port of an empty registry.
func startRegistry(t *testing.T) string {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func newMachine(t *testing.T, registry string) machine {
	t.Helper()
	dir := t.TempDir()
	storage, registries := filepath.Join(dir, "storage.conf"), filepath.Join(dir, "registries.conf")
	must(t, os.WriteFile(storage, fmt.Appendf(nil, "[storage]\ndriver = 'vfs'\ngraphroot = '%s/graph'\nrunroot = '%[1]s/run'\n", dir), 0o600))
	must(t, os.WriteFile(registries, fmt.Appendf(nil, "[[registry]]\nlocation = %q\ninsecure = true\n", registry), 0o600))
	return machine{[]string{
		"CONTAINERS_STORAGE_CONF=" + storage, "CONTAINERS_REGISTRIES_CONF=" + registries, "BUILDAH_ISOLATION=chroot",
		"HOME=" + dir, "XDG_RUNTIME_DIR=" + dir, "TMPDIR=" + dir,
	}}
}

func (m machine) buildah(t *testing.T, args ...string) string {
	t.Helper()
	return run(t, m.vars, "buildah", args...)
}

func run(t *testing.T, vars []string, tool string, args ...string) string {
	t.Helper()
	path, err := testenv.Tool(tool)
	must(t, err)
	cmd := exec.CommandContext(t.Context(), path, args...)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = append(os.Environ(), vars...), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

const standIn = `
FROM scratch
COPY ca-certificates.crt /etc/ssl/certs/
WORKDIR /tmp
ENV PATH=/goroot/bin:/usr/bin:/bin GOMODCACHE=/gomodcache GOCACHE=/gocache GOTOOLCHAIN=local GOPROXY=off
`

// addGoImage stores a stand-in for the Go image of the release that go.mod names,
// with roots as its public certificates. It returns the flags with which a build
// finds this machine's shell, toolchain and caches in it.
func (m machine) addGoImage(t *testing.T, roots []byte) (buildFlags string) {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "Dockerfile"), []byte(standIn), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "ca-certificates.crt"), roots, 0o600))
	must(t, os.Chmod(filepath.Join(dir, "ca-certificates.crt"), 0o644))
	release := version.Lang("go" + run(t, nil, "go", "list", "-m", "-f", "{{.GoVersion}}"))
	m.buildah(t, "build", "--tag", "golang:"+strings.TrimPrefix(release, "go"), dir)

	flags := []string{"--pull-never"}
	for _, name := range []string{"GOROOT", "GOMODCACHE", "GOCACHE"} {
		flags = append(flags, "--volume="+run(t, nil, "go", "env", name)+":/"+strings.ToLower(name))
	}
	for _, dir := range []string{"/usr", "/bin", "/lib", "/lib64"} {
		if _, err := os.Stat(dir); err == nil {
			flags = append(flags, "--volume="+dir+":"+dir+":ro")
		}
	}
	return strings.Join(flags, " ")
}

// image is an image that a machine has pulled and unpacked.
type image struct {
	root string
	ociv1.Config
}

func (m machine) pull(t *testing.T, name string) image {
	t.Helper()
	container := m.buildah(t, "from", "--pull-always", "--quiet", name)
	var details struct{ OCIv1 ociv1.ConfigFile }
	must(t, json.Unmarshal([]byte(m.buildah(t, "inspect", container)), &details))
	return image{m.buildah(t, "mount", container), details.OCIv1.Config}
}
