// Package cli is the command line: one file for each command, and one for
// each group of flags that commands share.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"

	"github.com/convaudit/convaudit/internal/report"
)

// exitStatus is an error that only sets the exit status, because the command
// has already said all there is to say.
type exitStatus int //nolint:errname // It is a status first.

//nolint:errname // They are statuses first.
const (
	exitFindings   exitStatus = 1
	exitIncomplete exitStatus = 2
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs the command that os.Args names and returns its exit status.
func Main() int {
	// client-go logs failures that it also returns or retries. The operator
	// replaces this logger with its own.
	klog.SetLogger(logr.Discard())

	// The first signal lets a command report what it has; a second one kills it.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	root := NewCommand(genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr})
	// kubectl finds a plugin, and the program that completes its arguments, by name.
	switch strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") {
	case "kubectl-convaudit":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl convaudit"}
	case "kubectl_complete-convaudit":
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	}

	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	// An error can quote the cluster or a file.
	root.PrintErrln("error:", report.PrintableLines(strings.TrimSpace(err.Error())))
	return int(exitIncomplete)
}
