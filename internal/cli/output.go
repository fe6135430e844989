package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/report"
	"github.com/convaudit/convaudit/internal/scan"
)

// exitStatusHelp describes the exit status of the commands that print a report.
const exitStatusHelp = `Exit status: 0 if clean, 1 if there are findings at --fail-on or above, and 2
if not everything could be checked. Findings are printed in every case.`

// failNever is the value of --fail-on under which no finding fails a command.
const failNever = "never"

// reportFlags say what a report holds, how it is printed, and when it fails
// the command.
type reportFlags struct {
	format     string
	checks     []string
	failOn     string
	showValues bool
}

func (f *reportFlags) addFlags(cmd *cobra.Command) {
	f.format, f.failOn = report.Text, string(v1alpha1.SeverityWarning)
	addChoiceFlag(cmd, &f.format, "output", "o", "Format of the report", report.Formats()...)
	addChoiceFlag(cmd, &f.failOn, "fail-on", "", "Least severity that makes the exit status 1",
		string(v1alpha1.SeverityError), string(v1alpha1.SeverityWarning), string(v1alpha1.SeverityInfo), failNever)
	cmd.Flags().StringSliceVar(&f.checks, "checks", nil, `Run only these checks (default: all; "explain" lists them)`)
	cmd.Flags().BoolVar(&f.showValues, "show-values", false, "Print field values before and after the damage; they may be sensitive")
}

// apply asks req for what the report needs.
func (f *reportFlags) apply(req *scan.Request) {
	for _, check := range f.checks {
		req.Checks = append(req.Checks, strings.ToLower(strings.TrimSpace(check)))
	}
	req.ShowValues = f.showValues
	req.FieldMap = f.format == report.HTML
}

// print writes the report to standard output. The error that it returns sets
// the exit status.
func (f *reportFlags) print(g *globals, r *audit.Report) error {
	failOn := v1alpha1.Severity(f.failOn)
	if f.failOn == failNever {
		failOn = ""
	}
	opts := report.Options{
		Color:        wantsColor(g.streams.Out),
		Width:        textWidth(g.streams.Out),
		FailOn:       failOn,
		KubectlFlags: g.kubectlFlags(),
	}
	if err := report.Write(g.streams.Out, f.format, r, opts); err != nil {
		return fmt.Errorf("writing the report: %w", err)
	}
	if !r.Complete {
		return exitIncomplete
	}
	for _, finding := range r.Findings {
		if opts.Fails(finding.Severity) {
			return exitFindings
		}
	}
	return nil
}
