package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// completionTimeout keeps a shell from hanging on a cluster that is away.
const completionTimeout = 5 * time.Second

// completeTargets offers the cluster's CRDs. It is the ValidArgsFunction of
// the commands that take targets.
func (g *globals) completeTargets(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	scanner, err := g.scanner()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	kinds, err := scanner.Kinds(ctx)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var names []cobra.Completion
	for _, k := range kinds {
		if name := crdName(k); strings.HasPrefix(name, strings.ToLower(prefix)) && !slices.Contains(args, name) {
			names = append(names, cobra.CompletionWithDesc(name, k.Names.Kind))
		}
	}
	slices.Sort(names)
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeFlag offers fixed values for a flag of cmd.
func completeFlag(cmd *cobra.Command, name string, values ...string) {
	// Registering fails only for a flag that the program did not define.
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}
