package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/scan"
)

func newScanCommand(g *globals) *cobra.Command {
	var (
		scope          scopeFlags
		output         reportFlags
		file, baseline string
	)
	cmd := &cobra.Command{
		Use:   "scan [TARGET...]",
		Short: "Audit custom resources once, and print what is lost or at risk",
		Long: `Audit every object of the targets at every served version. Nothing is written.
With no TARGET, scan audits every CRD, and names those that you may not read.

` + targetHelp + "\n\n" + exitStatusHelp,
		Example: `  # Every CRD, in all namespaces
  convaudit scan

  # The groups of one project in one namespace, as a web page
  convaudit scan '*.cluster.x-k8s.io' -n prod -o html > report.html

  # In CI, with the targets and ignore rules that the operator has
  convaudit scan -f audit.yaml -o junit > convaudit.xml`,
		ValidArgsFunction: g.completeTargets,
		RunE: func(cmd *cobra.Command, args []string) error {
			var fromFile scan.Request
			if cmd.Flags().Changed("filename") {
				var err error
				if fromFile, err = readAuditFile(file, g.streams.In); err != nil {
					return err
				}
				if scope.allNamespaces {
					fromFile.Namespaces = nil
				}
				if !cmd.Flags().Changed("probes") {
					scope.probes = !fromFile.NoProbes
				}
			}
			var result *audit.Report
			err := scope.run(cmd.Context(), g, args, func(ctx context.Context, scanner *scan.Scanner, req scan.Request) (err error) {
				output.apply(&req)
				req.Baseline = baseline
				result, err = scanner.Scan(ctx, withDefaults(req, fromFile))
				return err
			})
			if err != nil {
				return err
			}
			return output.print(g, result)
		},
	}
	scope.addFlags(g, cmd)
	scope.addProbesFlag(cmd)
	output.addFlags(cmd)
	cmd.Flags().StringVarP(&file, "filename", "f", "", `File with a ConversionAudit to run, or "-" for standard input; arguments and flags override it`)
	cmd.Flags().StringVar(&baseline, "baseline", "", `File from "snapshot" to compare with; its kinds are the default targets`)
	return cmd
}
