package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/report"
	"github.com/convaudit/convaudit/internal/scan"
)

func newSnapshotCommand(g *globals) *cobra.Command {
	var scope scopeFlags
	var path string
	cmd := &cobra.Command{
		Use:   "snapshot [TARGET...] --to FILE",
		Short: "Save the objects before an upgrade, for scan and recover --baseline",
		Long: `Save every object at every served version, so that "scan --baseline" can show
what an upgrade changed and "recover --baseline" can put it back.

The file holds field values, which may be sensitive. Only its owner can read
it, and it appears whole or not at all.

Exit status: 0 if everything was saved, and 2 if not. An incomplete snapshot is
written only where there is no file yet.`,
		Example:           `  convaudit snapshot '*.example.com' --to before.zip`,
		ValidArgsFunction: g.completeTargets,
		RunE: func(cmd *cobra.Command, args []string) error {
			if path == "" || path == "-" {
				return errors.New("give the file to write with --to")
			}
			var saved *audit.Report
			err := scope.run(cmd.Context(), g, args, func(ctx context.Context, scanner *scan.Scanner, req scan.Request) (err error) {
				saved, err = scanner.Snapshot(ctx, req, path)
				return err
			})
			if saved != nil {
				report.WriteGaps(g.streams.ErrOut, "Not saved in full", saved)
			}
			if err != nil {
				return err
			}
			fmt.Fprintf(g.streams.Out, "Saved %d objects to %s. It holds their field values.\n", saved.Summary.Objects, report.Printable(path))
			if !saved.Complete {
				return exitIncomplete
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&path, "to", "", "File to write")
	scope.addFlags(g, cmd)
	return cmd
}
