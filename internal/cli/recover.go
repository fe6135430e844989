package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/recovery"
	"github.com/convaudit/convaudit/internal/report"
	"github.com/convaudit/convaudit/internal/scan"
)

func newRecoverCommand(g *globals) *cobra.Command {
	var scope scopeFlags
	var baseline string
	format := report.Text
	cmd := &cobra.Command{
		Use:   "recover [TARGET...]",
		Short: "Print patches that put lost values back",
		Long: `Print patches that put lost values back, from the applied manifest, a
converter's annotation or a snapshot. Nothing is applied. The output holds
field values, which may be sensitive.

Each patch has been tried in memory, and is offered only if its values would
stay. It fails rather than overwrite an edit made since; then run recover again.
Other losses are listed as unrecoverable, with what must be mended first.

Exit status: 0 if nothing is lost, 1 if something is, and 2 if not everything
could be checked.`,
		Example: `  convaudit recover widgets.example.com > restore.sh
  convaudit recover --baseline before.zip -o json`,
		ValidArgsFunction: g.completeTargets,
		RunE: func(cmd *cobra.Command, args []string) error {
			var plan *recovery.Plan
			var examined *audit.Report
			err := scope.run(cmd.Context(), g, args, func(ctx context.Context, scanner *scan.Scanner, req scan.Request) (err error) {
				req.Baseline = baseline
				plan, examined, err = scanner.Recover(ctx, req)
				return err
			})
			if err != nil {
				return err
			}
			if err := report.WritePlan(g.streams.Out, format, plan, report.Options{KubectlFlags: g.kubectlFlags()}); err != nil {
				return fmt.Errorf("writing the patches: %w", err)
			}
			report.WriteGaps(g.streams.ErrOut, "Not examined in full", examined)
			switch {
			case !examined.Complete:
				return exitIncomplete
			case len(plan.Patches)+len(plan.Unrecoverable) > 0:
				return exitFindings
			}
			return nil
		},
	}
	addChoiceFlag(cmd, &format, "output", "o", "Print kubectl commands (text) or the patches as data (json)", report.Text, report.JSON)
	cmd.Flags().StringVar(&baseline, "baseline", "", "Snapshot file from which to take lost values too")
	scope.addFlags(g, cmd)
	scope.addProbesFlag(cmd)
	return cmd
}
