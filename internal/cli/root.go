package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

// NewCommand returns the root command with all its subcommands.
func NewCommand(streams genericiooptions.IOStreams) *cobra.Command {
	g := newGlobals(streams)
	root := &cobra.Command{
		Use:   "convaudit",
		Short: "Find the data that CRD version conversion loses",
		Long: `convaudit finds the data that conversion between the versions of a custom
resource has lost, and the data that the next write will lose. It only reads.

Start with "convaudit scan", which audits every CRD that you may read.`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee \"%s --help\"", err, cmd.CommandPath())
	})
	// kubectl's twenty connection flags would bury a command's own.
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(),
		"Global Flags:\n{{.InheritedFlags.FlagUsages | trimTrailingWhitespaces}}",
		`kubectl's connection flags (--kubeconfig, --context, ...) work too: "{{.Root.CommandPath}} --help" lists them.`, 1))
	g.configFlags.AddFlags(root.PersistentFlags())

	root.AddCommand(
		newScanCommand(g),
		newPreflightCommand(g),
		newSnapshotCommand(g),
		newRecoverCommand(g),
		newExplainCommand(),
		newInitCommand(g),
		newOperatorCommand(g),
		newVersionCommand(),
	)
	return root
}
