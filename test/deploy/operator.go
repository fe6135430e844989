package deploy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/convaudit/convaudit/test/testenv"
)

// Operator is a running "convaudit operator".
type Operator struct {
	// MetricsAddress and ProbeAddress are on loopback.
	MetricsAddress, ProbeAddress string

	in      *Installation
	command Command
	logPath string
	process *os.Process
	exited  chan struct{}
	exitErr error
}

// Command returns the command that runs the operator. The context never ends.
type Command func(context.Context) *exec.Cmd

// Start runs the operator as its ServiceAccount, with the Deployment's arguments
// and environment and then flags, and waits for its readiness probe.
func (in *Installation) Start(ctx context.Context, flags ...string) (*Operator, error) {
	metrics, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	probe, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	// Of a repeated flag the last one counts, which moves the listeners to loopback.
	args := slices.Concat(in.Pod.Spec.Containers[0].Args, []string{
		"--kubeconfig=" + in.Kubeconfig, "--metrics-bind-address=" + metrics, "--health-probe-bind-address=" + probe,
	}, flags)
	return in.StartWith(ctx, metrics, probe, func(ctx context.Context) *exec.Cmd {
		cmd := exec.CommandContext(ctx, in.binary, args...)
		cmd.Env = in.Environ()
		return cmd
	})
}

// StartWith is Start for a command of the caller's that listens on these addresses.
func (in *Installation) StartWith(ctx context.Context, metricsAddress, probeAddress string, command Command) (*Operator, error) {
	o := &Operator{MetricsAddress: metricsAddress, ProbeAddress: probeAddress, in: in, command: command}
	return o, o.Restart(ctx)
}

// Environ returns the variables that the Deployment sets.
func (in *Installation) Environ() []string {
	vars := []string{}
	for _, v := range in.Pod.Spec.Containers[0].Env {
		if v.ValueFrom != nil && v.ValueFrom.FieldRef.FieldPath == "metadata.namespace" {
			v.Value = Namespace
		}
		vars = append(vars, v.Name+"="+v.Value)
	}
	return vars
}

// Restart starts an operator that has exited again, at the same addresses.
func (o *Operator) Restart(ctx context.Context) error {
	log, err := os.CreateTemp(o.in.Env.Dir, "operator-*.log")
	if err != nil {
		return err
	}
	defer log.Close()

	cmd := o.command(context.WithoutCancel(ctx))
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	o.logPath, o.process, o.exited = log.Name(), cmd.Process, make(chan struct{})

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		o.exitErr = cmd.Wait()
		close(o.exited)
		cancel()
	}()
	if err := testenv.Eventually(ctx, func(ctx context.Context) error {
		// Making up a certificate can take longer than getting ready.
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", o.MetricsAddress)
		if err != nil {
			return err
		}
		return errors.Join(conn.Close(), o.Probe(ctx, o.in.Pod.Spec.Containers[0].ReadinessProbe.HTTPGet.Path))
	}); err != nil {
		o.Kill()
		return fmt.Errorf("the operator did not get ready: %w\n%s", err, o.Log())
	}
	return nil
}

// Probe calls one of the health endpoints.
func (o *Operator) Probe(ctx context.Context, path string) error {
	_, err := Get(ctx, "http://"+o.ProbeAddress+path, "")
	return err
}

// Metrics returns the samples of convaudit's own metrics, one to a line.
func (o *Operator) Metrics(ctx context.Context) ([]string, error) {
	body, err := Get(ctx, "https://"+o.MetricsAddress+"/metrics", o.in.ScraperToken)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(strings.Split(body, "\n"), func(line string) bool { return !strings.HasPrefix(line, "convaudit_") }), nil
}

// Log returns what the latest process has written so far.
func (o *Operator) Log() string {
	data, err := os.ReadFile(o.logPath)
	if err != nil {
		return err.Error()
	}
	return string(data)
}

// Stop sends SIGTERM, as the kubelet does, and returns what Wait does.
func (o *Operator) Stop(ctx context.Context) error {
	if err := o.process.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return o.Wait(ctx)
}

// Kill ends the process with no chance to clean up.
func (o *Operator) Kill() {
	_ = o.process.Kill() // It may have exited already.
	<-o.exited
}

// Wait returns when the process has exited, with an error unless its status was 0.
func (o *Operator) Wait(ctx context.Context) error {
	select {
	case <-o.exited:
		return o.exitErr
	case <-ctx.Done():
		return fmt.Errorf("the operator is still running: %w", ctx.Err())
	}
}

// StatusError is a response other than 200.
type StatusError int

func (s StatusError) Error() string { return fmt.Sprintf("HTTP status %d", int(s)) }

// The operator makes up its certificate at each start, so nothing can verify it.
var httpClient = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}

// Get fetches a URL, with a bearer token unless that is empty.
func Get(ctx context.Context, url, token string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := httpClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%w: %s", StatusError(resp.StatusCode), body)
	}
	return string(body), err
}

// FreeAddress returns a loopback address on which nothing listens.
func FreeAddress() (string, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
