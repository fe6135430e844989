package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/convaudit/convaudit/internal/audit"
)

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases  []junitCase `xml:"testcase"`
	Output string      `xml:"system-out,omitempty"`
}

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	Failure *junitResult `xml:"failure"`
	Error   *junitResult `xml:"error"`
	Skipped *junitResult `xml:"skipped"`
	Output  string       `xml:"system-out,omitempty"`
}

type junitResult struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// writeJUnit writes a suite for each kind, with a case for each finding and
// each gap, and a last suite for the audit as a whole.
func writeJUnit(w io.Writer, r *audit.Report, opts Options) error {
	v := newView(r, opts)
	all := junitSuites{Name: "convaudit"}
	for _, k := range v.Kinds {
		all.add(junitSuite{Name: k.Name, Cases: junitCases(k, opts)})
	}
	// CI systems show skipped cases as a pass, so an incomplete audit needs an error.
	complete := junitCase{Name: "everything was checked", Class: "convaudit"}
	if !r.Complete {
		complete.Error = &junitResult{Message: v.Summary, Type: string(verdictIncomplete)}
	}
	all.add(junitSuite{Name: "convaudit", Cases: []junitCase{complete}, Output: strings.Join(v.Notes, "\n")})

	data, err := xml.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	return err
}

func junitCases(k *kindView, opts Options) []junitCase {
	if k.passed() {
		return []junitCase{{Name: "no findings", Class: k.Name, Output: strings.TrimSpace(k.About + "\n" + k.Coverage)}}
	}
	var cases []junitCase
	// CI systems merge cases of one name.
	seen := map[string]int{}
	newCase := func(name string) junitCase {
		if seen[name]++; seen[name] > 1 {
			name = fmt.Sprintf("%s (%d)", name, seen[name])
		}
		return junitCase{Name: name, Class: k.Name}
	}
	for _, f := range k.Findings {
		lines := []string{fmt.Sprintf("%s: %s", f.Severity, f.Message)}
		for _, fact := range f.Facts {
			lines = append(lines, fact.Label+": "+fact.Text)
		}
		lines = append(lines, "Remedy: "+f.Remedy)
		text := strings.Join(append(lines, f.Commands...), "\n")

		c := newCase(f.Reason + " " + f.Path)
		if opts.Fails(f.Severity) {
			c.Failure = &junitResult{Message: f.Message, Type: f.Reason, Text: text}
		} else {
			c.Output = text
		}
		cases = append(cases, c)
	}
	for _, g := range gapsOf(k.target.TargetResult) {
		c := newCase(g.Checks)
		c.Skipped = &junitResult{Message: g.Because}
		cases = append(cases, c)
	}
	return cases
}

func (all *junitSuites) add(suite junitSuite) {
	for _, c := range suite.Cases {
		suite.count(c)
		all.count(c)
	}
	all.Suites = append(all.Suites, suite)
}

func (n *junitCounts) count(c junitCase) {
	n.Tests++
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}
