package image

import (
	"context"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/convaudit/convaudit/test/deploy"
	"github.com/convaudit/convaudit/test/testenv"
)

const serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

// pod runs the Deployment's container as a kubelet would, with bwrap for a runtime.
type pod struct {
	bwrap string
	// sandbox are bwrap's arguments, up to the container's own.
	sandbox, environ []string
}

func newPod(t *testing.T, in *deploy.Installation, img image) pod {
	t.Helper()
	container := in.Pod.Spec.Containers[0]
	if len(container.Command) > 0 || len(container.VolumeMounts) > 0 || in.Pod.Spec.SecurityContext.RunAsUser != nil || container.SecurityContext.RunAsUser != nil {
		t.Fatal("the Deployment has a command, a volume or a user, which this test does not apply")
	}
	// With runAsNonRoot, the kubelet starts only an image whose user is a number other than 0.
	user, group, _ := strings.Cut(img.User, ":")
	if uid, err := strconv.Atoi(user); err != nil || uid == 0 {
		t.Fatalf("the image's user is %q", img.User)
	}
	// In the sandbox that user owns the files, as it would not on a node.
	must(t, filepath.WalkDir(img.root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.Mode()>>6&0o5 != info.Mode()&0o5 {
			t.Errorf("only root may use %s, whose mode is %s", path, info.Mode())
		}
		return err
	}))
	for _, mountPoint := range []string{serviceAccountDir, "/proc", "/dev"} {
		must(t, os.MkdirAll(filepath.Join(img.root, mountPoint), 0o755))
	}

	account, err := in.Env.ServiceAccountConfig(t.Context(), deploy.Namespace, in.Pod.Spec.ServiceAccountName)
	must(t, err)
	volume := t.TempDir()
	for name, content := range map[string]string{"token": account.BearerToken, "ca.crt": string(account.CAData), "namespace": deploy.Namespace} {
		must(t, os.WriteFile(filepath.Join(volume, name), []byte(content), 0o600))
	}
	server, err := url.Parse(account.Host)
	must(t, err)
	bwrap, err := testenv.Tool("bwrap")
	must(t, err)
	return pod{
		bwrap: bwrap,
		sandbox: slices.Concat([]string{
			"--unshare-user", "--uid", user, "--gid", group, "--cap-drop", "ALL", "--unshare-pid", "--as-pid-1", "--die-with-parent",
			"--ro-bind", img.root, "/", "--ro-bind", volume, serviceAccountDir, "--proc", "/proc", "--dev", "/dev", "--chdir", "/", "--",
		}, img.Entrypoint),
		environ: slices.Concat(img.Env, in.Environ(), []string{
			"HOME=/", "KUBERNETES_SERVICE_HOST=" + server.Hostname(), "KUBERNETES_SERVICE_PORT=" + server.Port(),
		}),
	}
}

// command runs the image's entry point with these arguments.
func (p pod) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.bwrap, slices.Concat(p.sandbox, args)...)
	cmd.Env = p.environ
	return cmd
}

// start runs the container with the Deployment's arguments, until the test ends.
func (p pod) start(t *testing.T, in *deploy.Installation) *deploy.Operator {
	t.Helper()
	container := in.Pod.Spec.Containers[0]
	addresses := map[string]string{}
	for _, port := range container.Ports {
		addresses[port.Name] = podIP + ":" + strconv.Itoa(int(port.ContainerPort))
	}
	operator, err := in.StartWith(t.Context(), addresses["metrics"], addresses[container.ReadinessProbe.HTTPGet.Port.StrVal],
		func(ctx context.Context) *exec.Cmd { return p.command(ctx, container.Args...) })
	must(t, err)
	t.Cleanup(func() {
		operator.Kill()
		if t.Failed() {
			t.Logf("the operator's log:\n%s", operator.Log())
		}
	})
	must(t, operator.Probe(t.Context(), container.LivenessProbe.HTTPGet.Path))
	return operator
}
