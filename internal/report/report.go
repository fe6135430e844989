// Package report writes an audit's result for people and for programs.
//
// Names, paths and messages come from the cluster, where anyone who may create
// an object chooses them. Every format escapes them so that they stay text.
package report

import (
	"bufio"
	"fmt"
	"io"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
)

// The names of the formats.
const (
	Text     = "text"
	JSON     = "json"
	YAML     = "yaml"
	JUnit    = "junit"
	Markdown = "markdown"
	HTML     = "html"
)

var formats = []struct {
	name  string
	write func(io.Writer, *audit.Report, Options) error
}{
	{Text, writeText},
	{JSON, writeJSON},
	{YAML, writeYAML},
	{JUnit, writeJUnit},
	{Markdown, writeMarkdown},
	{HTML, writeHTML},
}

// Formats returns the names of the formats.
func Formats() []string {
	var names []string
	for _, f := range formats {
		names = append(names, f.name)
	}
	return names
}

// Options adapt a report to its reader. The zero value is usable.
type Options struct {
	// Color colours the text format.
	Color bool
	// Width is the column at which the text format wraps prose; 0 is never.
	Width int
	// FailOn is the least severity that is a failure; empty is none.
	FailOn v1alpha1.Severity
	// KubectlFlags go into each suggested kubectl command.
	KubectlFlags []string
}

// Fails reports whether a finding of the given severity is a failure.
func (o Options) Fails(s v1alpha1.Severity) bool {
	return o.FailOn != "" && s.Rank() >= o.FailOn.Rank()
}

// Write writes r in the named format.
func Write(w io.Writer, format string, r *audit.Report, opts Options) error {
	for _, f := range formats {
		if f.name != format {
			continue
		}
		buffered := bufio.NewWriter(w)
		if err := f.write(buffered, r, opts); err != nil {
			return err
		}
		return buffered.Flush()
	}
	return fmt.Errorf("unknown format %q", format)
}
