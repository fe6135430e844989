package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/convaudit/convaudit/internal/audit"
)

// The byte budgets of the sections together keep a report below the 65,536
// characters that GitHub allows in a comment.
const (
	markdownFindingsBudget = 48_000
	markdownGapsBudget     = 8_000
	markdownNotesBudget    = 4_000
)

// markdownEscaper makes text inert in the middle of a line. The zero-width
// space keeps a forge from turning @name into a mention and #1 into a link.
var markdownEscaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`,
	"&", "&amp;", "<", "&lt;", ">", "&gt;", "://", `\://`, "www.", `www\.`, "@", "@&#8203;", "#", `\#&#8203;`,
)

func writeMarkdown(w io.Writer, r *audit.Report, opts Options) error {
	v := newView(r, opts)
	var gaps, findings, notes []string
	for _, g := range v.Gaps {
		gaps = append(gaps, fmt.Sprintf("- %s (%s): %s\n",
			codeSpan(someKinds(g.Kinds)), markdownEscaper.Replace(g.Checks), markdownEscaper.Replace(g.Because)))
	}
	// Grouping by kind would let one kind's info push another's errors out of the budget.
	for rank := 3; rank >= 0; rank-- {
		for _, k := range v.Kinds {
			for _, f := range k.Findings {
				if f.Severity.Rank() == rank {
					findings = append(findings, markdownFinding(k.Name, f))
				}
			}
		}
	}
	for _, note := range v.Notes {
		notes = append(notes, "- Note: "+markdownEscaper.Replace(note)+"\n")
	}
	if passed := v.Passed(); len(passed) > 0 {
		notes = append(notes, "- No findings: "+codeSpan(someKinds(passed))+"\n")
	}
	summary := v.Summary
	if v.Coverage != "" {
		summary += " Coverage: " + v.Coverage + "."
	}
	_, err := fmt.Fprintf(w, "## convaudit: %s\n\n%s\n%s%s%s", v.Verdict, summary,
		markdownSection("Not checked", gaps, markdownGapsBudget),
		markdownSection("Findings", findings, markdownFindingsBudget),
		markdownSection("Also", notes, markdownNotesBudget))
	return err
}

// markdownSection returns as many of the entries as fit the budget, under a title.
func markdownSection(title string, entries []string, budget int) string {
	if len(entries) == 0 {
		return ""
	}
	var b strings.Builder
	fmt.Fprintf(&b, "\n### %s\n\n", title)
	for i, entry := range entries {
		if b.Len()+len(entry) > budget {
			fmt.Fprintf(&b, "\n**%d more left out to fit a comment.** The other formats list them all.\n", len(entries)-i)
			break
		}
		b.WriteString(entry)
	}
	return b.String()
}

// markdownFinding starts each line with text of its own, so that text from the
// cluster can open no list, heading or fence.
func markdownFinding(kind string, f findingView) string {
	var b strings.Builder
	fmt.Fprintf(&b, "#### %s: %s at %s in %s\n\n", f.Severity, markdownEscaper.Replace(f.Reason), codeSpan(f.Path), codeSpan(kind))
	fmt.Fprintf(&b, "- **What:** %s\n", markdownEscaper.Replace(f.Message))
	for _, fact := range f.Facts {
		fmt.Fprintf(&b, "- **%s:** %s\n", fact.Label, codeSpan(fact.Text))
	}
	fmt.Fprintf(&b, "- **Remedy:** %s\n\n", markdownEscaper.Replace(f.Remedy))
	if len(f.Commands) > 0 {
		fmt.Fprintf(&b, "```sh\n%s\n```\n\n", strings.Join(f.Commands, "\n"))
	}
	return b.String()
}

// codeSpan returns a line of text as inline code, fenced with more backticks
// than stand together in it.
func codeSpan(s string) string {
	longest, run := 0, 0
	for _, r := range s {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	if longest > 0 {
		s = " " + s + " "
	}
	fence := strings.Repeat("`", longest+1)
	return fence + s + fence
}
