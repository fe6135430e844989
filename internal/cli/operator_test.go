package cli

import (
	"io"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"
)

// test/operator runs the command against a cluster.
func TestOperatorRefusesBadFlags(t *testing.T) {
	for flag, value := range map[string]string{
		"--shard-selector":    "size in large",
		"--concurrent-audits": "0",
		"--log-level":         "trace",
	} {
		g := newGlobals(genericiooptions.NewTestIOStreamsDiscard())
		// Should a flag get through, there is no cluster to run against.
		*g.configFlags.KubeConfig = "absent"
		cmd := newOperatorCommand(g)
		cmd.SetOut(io.Discard)
		cmd.SetErr(io.Discard)
		cmd.SetArgs([]string{flag, value})
		if err := cmd.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%s %q: want an error that names the flag, got %v", flag, value, err)
		}
	}
}
