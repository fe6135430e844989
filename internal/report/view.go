package report

import (
	"cmp"
	"slices"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
)

// view is a report arranged and put into words for the formats that people
// read. All its strings are Printable; each format adds its own escaping.
type view struct {
	Verdict verdict
	// Summary is one sentence with the totals.
	Summary string
	// Coverage is that of all kinds together, or "".
	Coverage string
	// Kinds are in order of their worst finding, and those with none come last.
	Kinds []*kindView
	Gaps  []gap
	// Notes include the ignore rules that matched nothing.
	Notes []string
}

type kindView struct {
	// Name is KIND.GROUP.
	Name string
	// About gives the versions and the number of objects.
	About    string
	Coverage string
	Findings []findingView
	target   audit.Target
}

type findingView struct {
	Severity v1alpha1.Severity
	Reason   string
	Path     string
	Message  string
	Remedy   string
	// Facts are the versions, objects, writers and values, where there are any.
	Facts []fact
	// Commands show the finding with kubectl.
	Commands []string
}

// fact is a labelled piece of data from the cluster.
type fact struct {
	Label, Text string
}

func newView(r *audit.Report, opts Options) view {
	v := view{Verdict: verdictOf(r), Summary: describeSummary(r), Coverage: describeCoverage(r.Targets...), Gaps: groupGaps(r.Targets)}
	byName := map[string]*kindView{}
	kindOf := func(t audit.Target) *kindView {
		name := kindName(t.Kind, t.Group)
		if byName[name] == nil {
			byName[name] = &kindView{Name: name, About: describeTarget(t.TargetResult), Coverage: describeCoverage(t), target: t}
			v.Kinds = append(v.Kinds, byName[name])
		}
		return byName[name]
	}
	for _, t := range r.Targets {
		kindOf(t)
	}
	// Findings come worst first, and so stay within each kind.
	for _, f := range r.Findings {
		k := kindOf(audit.Target{TargetResult: v1alpha1.TargetResult{Group: f.Group, Kind: f.Kind}})
		k.Findings = append(k.Findings, findingView{
			Severity: f.Severity,
			Reason:   Printable(string(f.Reason)),
			Path:     Printable(cmp.Or(f.Path, "(whole object)")),
			Message:  Printable(f.Message),
			Remedy:   Printable(f.Remedy),
			Facts:    describeFacts(f),
			Commands: kubectlCommands(f, k.target.TargetResult, opts.KubectlFlags),
		})
	}
	slices.SortStableFunc(v.Kinds, func(a, b *kindView) int { return cmp.Compare(b.worst().Rank(), a.worst().Rank()) })

	for _, note := range r.Notes {
		v.Notes = append(v.Notes, Printable(note))
	}
	for _, rule := range r.UnusedIgnores {
		v.Notes = append(v.Notes, describeUnusedIgnore(rule))
	}
	return v
}

// Passed returns the names of the kinds that were checked in full and have no finding.
func (v view) Passed() []string {
	var names []string
	for _, k := range v.Kinds {
		if k.passed() {
			names = append(names, k.Name)
		}
	}
	return names
}

func (k *kindView) passed() bool {
	return len(k.Findings) == 0 && len(k.target.Skipped) == 0
}

func (k *kindView) worst() v1alpha1.Severity {
	if len(k.Findings) == 0 {
		return ""
	}
	return k.Findings[0].Severity
}

// verdict is an audit's outcome in a word.
type verdict string

const (
	verdictClean      verdict = "Clean"
	verdictFindings   verdict = "Problems found"
	verdictIncomplete verdict = "Incomplete"
)

func verdictOf(r *audit.Report) verdict {
	switch {
	case !r.Complete:
		return verdictIncomplete
	case r.Summary.Errors+r.Summary.Warnings > 0:
		return verdictFindings
	}
	return verdictClean
}
