package cli_test

import (
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// TestInterrupt stops a scan that has finished one kind and waits for the
// webhook of the next.
func TestInterrupt(t *testing.T) {
	database := installed["Database"]
	called, release := make(chan struct{}, 1), make(chan struct{})
	database.Webhook.Swap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case called <- struct{}{}:
		default:
		}
		<-release
		database.Release.Convert.ServeHTTP(w, r)
	}))
	defer database.Webhook.Swap(database.Release.Convert)
	defer close(release)

	var output strings.Builder
	scan := exec.CommandContext(t.Context(), binary, "scan", "controlplanes", "databases", "--concurrency=1", "--kubeconfig", env.Kubeconfig)
	scan.Stdout, scan.Stderr = &output, &output
	must(t, scan.Start())
	ended := make(chan error, 1)
	go func() { ended <- scan.Wait() }()
	select {
	case err := <-ended:
		t.Fatalf("the scan ended by itself: %v\n%s", err, &output)
	case <-called:
	}
	must(t, scan.Process.Signal(os.Interrupt))
	<-ended

	status := scan.ProcessState.ExitCode()
	if status != 2 || !strings.Contains(output.String(), "FieldLost spec.rolloutStrategy") || !strings.Contains(output.String(), "Incomplete:") {
		t.Errorf("want exit status 2, the first kind's finding and word of the gap; got %d and:\n%s", status, &output)
	}
}

// TestSuggestedCommands pastes each command that a report suggests into a shell.
func TestSuggestedCommands(t *testing.T) {
	dir := t.TempDir()
	report, _ := shell(t, dir, append(userEnv(dir), "BINARY="+binary), `"$BINARY" scan '*.serving.example.com' routetables virtualnetworks`)
	var shown strings.Builder
	for line := range strings.Lines(report) {
		command := strings.TrimSpace(strings.Replace(line, "See it:", "", 1))
		if !strings.HasPrefix(command, "kubectl ") {
			continue
		}
		output, status := shell(t, dir, userEnv(dir), command)
		if status != 0 {
			t.Errorf("%s: exit status %d:\n%s", command, status, output)
		}
		shown.WriteString(output)
	}
	for _, want := range []string{"vpcEndpointID: vpce-0d4e5f", `"gatewayID": "vpce-0d4e5f"`, `"id": ""`} {
		if !strings.Contains(shown.String(), want) {
			t.Errorf("the commands do not show %s:\n%s", want, &shown)
		}
	}
}
