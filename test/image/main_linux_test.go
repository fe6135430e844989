package image

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/convaudit/convaudit/test/testenv"
)

const (
	// isolated is set in the environment of the process that is in the namespace.
	isolated = "CONVAUDIT_TEST_ISOLATED"
	// podIP is on the namespace's loopback interface.
	podIP = "203.0.113.1"
)

func TestMain(m *testing.M) {
	if os.Getenv(isolated) == "" {
		if err := runIsolated(); err != nil {
			log.Fatal(err)
		}
		return
	}
	if err := setUpLoopback(); err != nil {
		log.Fatalf("setting up the loopback interface: %v", err)
	}
	m.Run()
}

// runIsolated fetches what takes a network, and runs the tests again without one.
func runIsolated() error {
	assets, assetsErr := testenv.Assets()
	binary, binaryErr := testenv.Binary()
	download := exec.CommandContext(context.Background(), "go", "mod", "download")
	download.Stderr = os.Stderr
	if err := errors.Join(assetsErr, binaryErr, download.Run()); err != nil {
		return err
	}
	args := append([]string{"unshare", "--net"}, os.Args...)
	if os.Geteuid() != 0 {
		// This is how anyone else becomes root of a user namespace.
		args = append([]string{"buildah", "unshare", "--"}, args...)
	}
	cmd := exec.CommandContext(context.Background(), args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), isolated+"=1", "KUBEBUILDER_ASSETS="+assets, "CONVAUDIT_BINARY="+binary)
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("running the tests in a network namespace: %w", err)
	}
	return nil
}

func setUpLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	device, deviceErr := unix.NewIfreq("lo")
	alias, aliasErr := unix.NewIfreq("lo:pod")
	if err := errors.Join(deviceErr, aliasErr); err != nil {
		return err
	}
	device.SetUint16(unix.IFF_UP)
	return errors.Join(
		unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, device),
		alias.SetInet4Addr(net.ParseIP(podIP).To4()),
		unix.IoctlIfreq(socket, unix.SIOCSIFADDR, alias),
	)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, try func() error) {
	t.Helper()
	must(t, testenv.Eventually(t.Context(), func(context.Context) error { return try() }))
}
