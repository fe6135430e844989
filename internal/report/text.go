package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/fatih/color"
	"github.com/mitchellh/go-wordwrap"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
)

// minWrapWidth is the narrowest column of prose that is worth wrapping.
const minWrapWidth = 30

var (
	severityColors = map[v1alpha1.Severity]color.Attribute{
		v1alpha1.SeverityError:   color.FgRed,
		v1alpha1.SeverityWarning: color.FgYellow,
		v1alpha1.SeverityInfo:    color.FgCyan,
	}
	verdictColors = map[verdict]color.Attribute{
		verdictClean:      color.FgGreen,
		verdictFindings:   color.FgRed,
		verdictIncomplete: color.FgYellow,
	}
)

// textPage collects the text format.
type textPage struct {
	strings.Builder
	opts Options
}

func writeText(w io.Writer, r *audit.Report, opts Options) error {
	v := newView(r, opts)
	p := &textPage{opts: opts}
	for _, k := range v.Kinds {
		if len(k.Findings) > 0 {
			p.kind(k)
		}
	}
	if passed := v.Passed(); len(passed) > 0 {
		p.line(p.paint("No findings", color.Bold))
		p.prose("  ", someKinds(passed))
		p.line("")
	}
	if len(v.Gaps) > 0 {
		p.line(p.paint("Not checked", color.Bold, color.FgYellow))
		for _, g := range v.Gaps {
			// Every kind is named: the reader has to know what is still unknown.
			p.prose("  ", strings.Join(g.Kinds, ", ")+" ("+g.Checks+")")
			p.prose("    ", g.Because)
		}
		p.line("")
	}
	if len(v.Notes) > 0 {
		p.line(p.paint("Notes", color.Bold))
		for _, note := range v.Notes {
			p.prose("  - ", note)
		}
		p.line("")
	}
	if v.Coverage != "" {
		p.prose("Coverage: ", v.Coverage+".")
	}
	p.line(p.paint(string(v.Verdict)+":", color.Bold, verdictColors[v.Verdict]) + " " + v.Summary)
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *textPage) kind(k *kindView) {
	p.line(p.paint(k.Name, color.Bold) + ": " + k.About)
	if k.Coverage != "" {
		p.prose("  ", k.Coverage)
	}
	p.line("")
	label := func(s string) string { return fmt.Sprintf("    %-10s", s) }
	for _, alike := range stackInfos(k.Findings) {
		for _, f := range alike {
			severity := p.paint(strings.ToUpper(string(f.Severity)), color.Bold, severityColors[f.Severity])
			p.line("  " + severity + " " + f.Reason + " " + p.paint(f.Path, color.Bold))
		}
		f := alike[0]
		p.prose("    ", f.Message)
		for _, fact := range f.Facts {
			p.prose(label(fact.Label+":"), fact.Text)
		}
		p.prose(label("Remedy:"), f.Remedy)
		// Commands are never wrapped, so that they can be copied.
		lead := label("See it:")
		for _, command := range f.Commands {
			p.line(lead + p.paint(command, color.Faint))
			lead = label("")
		}
		p.line("")
	}
}

// stackInfos puts together the infos that differ in their path alone. A large
// schema has dozens, which would push the errors off the screen.
func stackInfos(findings []findingView) [][]findingView {
	var stacks [][]findingView
	index := map[string]int{}
	for _, f := range findings {
		if f.Severity == v1alpha1.SeverityInfo {
			key := fmt.Sprintln(f.Reason, f.Message, f.Remedy, f.Facts)
			if i, ok := index[key]; ok {
				stacks[i] = append(stacks[i], f)
				continue
			}
			index[key] = len(stacks)
		}
		stacks = append(stacks, []findingView{f})
	}
	return stacks
}

func (p *textPage) line(s string) {
	p.WriteString(s + "\n")
}

// prose writes text after lead, wrapped with a hanging indent.
func (p *textPage) prose(lead, text string) {
	if width := p.opts.Width - len(lead); width >= minWrapWidth {
		text = strings.ReplaceAll(wordwrap.WrapString(text, uint(width)), "\n", "\n"+strings.Repeat(" ", len(lead)))
	}
	p.line(lead + text)
}

func (p *textPage) paint(s string, attributes ...color.Attribute) string {
	if !p.opts.Color {
		return s
	}
	c := color.New(attributes...)
	c.EnableColor()
	return c.Sprint(s)
}
