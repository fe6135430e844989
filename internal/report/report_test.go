package report

import (
	"bytes"
	"encoding/xml"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
	"sigs.k8s.io/yaml"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
)

func TestText(t *testing.T) {
	forbidden := func(crd string) v1alpha1.Skip { return v1alpha1.Skip{Check: "all", Because: "you may not list " + crd} }
	r := sample(3)
	r.Findings = slices.Delete(r.Findings, 1, 2)
	r.Complete, r.Summary.Warnings, r.Summary.Ignored = false, 0, 1
	r.Findings[0].Values = []audit.Values{{Object: r.Findings[0].Objects[0], Path: "spec.field0", Before: false}}
	r.Findings[1].Objects, r.Findings[1].ObjectCount, r.Findings[1].Writers = nil, 0, nil
	r.Targets = append(r.Targets, target("A", forbidden("as.example.com")), target("B", forbidden("bs.example.com")),
		target("C", v1alpha1.Skip{Check: "edit", Because: "down"}, v1alpha1.Skip{Check: "roundtrip", Because: "down"}))
	r.UnusedIgnores = []v1alpha1.IgnoreRule{{Path: "spec.old", Because: "deprecated"}}
	const want = `Widget.example.com: 12 objects at v1, v2 (storage)

  ERROR FieldLost spec.field0
    A write at v1 destroys this field.
    Versions: v1, v2
    Objects:  5 (prod/a, prod/b and 3 more)
    Writers:  old-controller
    Checks:   roundtrip
    Value:    prod/a spec.field0: false -> (absent)
    Remedy:   Make the converter carry the field both ways.
    See it:   kubectl get widgets.v1.example.com a -n prod -o 'jsonpath-as-json={.spec.field0}'
              kubectl get widgets.v2.example.com a -n prod -o 'jsonpath-as-json={.spec.field0}'

Gadget.example.com: 12 objects at v1, v2 (storage)

  INFO FieldLost spec.field2
    A write at v1 destroys this field.
    Versions: v1, v2
    Checks:   roundtrip
    Remedy:   Make the converter carry the field both ways.
    See it:   kubectl explain gadgets.spec.field2 --api-version=example.com/v1
              kubectl explain gadgets.spec.field2 --api-version=example.com/v2

No findings
  Quiet.example.com

Not checked
  A.example.com, B.example.com (all checks)
    you may not list <CRD>
  C.example.com (checks edit, roundtrip)
    down

Notes
  - The ignore rule {path: spec.old} matched nothing. It was added because: deprecated

Incomplete: 1 error, 0 warnings, 1 info, 1 ignored in 36 objects of 6 kinds; 3 kinds not fully checked.
`
	if diff := cmp.Diff(want, render(t, Text, r)); diff != "" {
		t.Errorf("text (-want +got):\n%s", diff)
	}
}

func TestTextStacksOnlyInfos(t *testing.T) {
	out := render(t, Text, sample(6))
	if !strings.Contains(out, "  INFO FieldLost spec.field2\n  INFO FieldLost spec.field5\n    A write") || strings.Count(out, "Remedy:") != 5 {
		t.Errorf("want two errors, two warnings and one stack of infos:\n%s", out)
	}
}

func TestTextOnATerminal(t *testing.T) {
	var b strings.Builder
	if err := Write(&b, Text, sample(1), Options{Color: true, Width: 50}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"\x1b[1;31mERROR", "carry the field\n              both ways.", "-n prod -o 'jsonpath"} {
		if !strings.Contains(b.String(), want) {
			t.Errorf("no %q in:\n%s", want, b.String())
		}
	}
}

func TestIncompleteIsNeverClean(t *testing.T) {
	r := &audit.Report{Targets: []audit.Target{target("Widget", v1alpha1.Skip{Check: "edit", Because: "the webhook is down"})}}
	for _, format := range []string{Text, JUnit, Markdown, HTML} {
		out := strings.Replace(render(t, format, r), pageStyle, "", 1)
		if regexp.MustCompile(`(?i)clean|no findings`).MatchString(out) || !strings.Contains(out, "Incomplete") || !strings.Contains(out, "the webhook is down") {
			t.Errorf("%s:\n%s", format, out)
		}
	}
}

func TestNoFormatHasControlCodes(t *testing.T) {
	for _, format := range Formats() {
		if out := render(t, format, hostileReport()); strings.ContainsAny(out, "\x1b\u009b\u202e\r") {
			t.Errorf("%s: %q", format, out)
		}
	}
}

func TestDataFormatsReadBack(t *testing.T) {
	want := hostileReport()
	want.Targets[0].Fields = nil
	for _, format := range []string{JSON, YAML} {
		var got audit.Report
		if err := yaml.UnmarshalStrict([]byte(render(t, format, want)), &got); err != nil {
			t.Fatalf("%s: %v", format, err)
		}
		if diff := cmp.Diff(want, &got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", format, diff)
		}
		if out := render(t, format, &audit.Report{}); strings.Contains(out, "null") {
			t.Errorf("an empty list is null:\n%s", out)
		}
	}
}

// TestYAMLKeepsEmoji covers a character that is escaped as a surrogate pair, which YAML does not have.
func TestYAMLKeepsEmoji(t *testing.T) {
	want := &audit.Report{Notes: []string{"\U0001F3F4\U000E0067\U000E007F"}}
	var got audit.Report
	if err := yaml.Unmarshal([]byte(render(t, YAML, want)), &got); err != nil || !slices.Equal(got.Notes, want.Notes) {
		t.Errorf("notes = %q, %v", got.Notes, err)
	}
}

func TestJUnit(t *testing.T) {
	tests := map[string]struct {
		report *audit.Report
		want   junitCounts
	}{
		"clean":           {sample(0), junitCounts{Tests: 4}},
		"info is a pass":  {sample(3), junitCounts{Tests: 5, Failures: 2}},
		"hostile, a skip": {hostileReport(), junitCounts{Tests: 3, Failures: 1, Errors: 1, Skipped: 1}},
	}
	for name, tc := range tests {
		var got junitSuites
		if err := xml.Unmarshal([]byte(render(t, JUnit, tc.report)), &got); err != nil || got.junitCounts != tc.want {
			t.Errorf("%s: counts = %+v, %v; want %+v", name, got.junitCounts, err, tc.want)
		}
	}
}

func TestMarkdownStaysText(t *testing.T) {
	var page bytes.Buffer
	markdown := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	if err := markdown.Convert([]byte(render(t, Markdown, hostileReport())), &page); err != nil {
		t.Fatal(err)
	}
	for _, tag := range regexp.MustCompile(`<(\w+)`).FindAllStringSubmatch(page.String(), -1) {
		if !slices.Contains([]string{"h2", "h3", "h4", "p", "ul", "li", "strong", "code", "pre"}, tag[1]) {
			t.Errorf("the element %s got through:\n%s", tag[1], &page)
		}
	}
	prose := regexp.MustCompile(`(?s)<code.*?</code>`).ReplaceAllString(page.String(), "")
	if strings.Contains(prose, "@team") || strings.Contains(prose, "<strong>b") || !strings.Contains(prose, "**b** [l](u) `c`") {
		t.Errorf("prose was interpreted:\n%s", prose)
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	out := render(t, Markdown, sample(3000))
	if len(out) > 65536 || !strings.Contains(out, "1000 errors") || !strings.Contains(out, "more left out") || strings.Contains(out, "#### warning") {
		t.Errorf("%d bytes; want at most 65536, with exact totals, errors alone, and word of the rest", len(out))
	}
}

func TestCommandsStayWords(t *testing.T) {
	r := hostileReport()
	commands := kubectlCommands(r.Findings[0], r.Targets[0].TargetResult, []string{"--context=a b"})
	got, err := exec.CommandContext(t.Context(), "sh", "-c", `kubectl() { printf '%s\n' "$@"; }; `+commands[0]).Output()
	if err != nil {
		t.Fatal(err)
	}
	word := Printable(hostile)
	want := []string{"get", Printable(r.Targets[0].Resource) + "." + word + ".example.com", word, "-n", word, "-o", "jsonpath-as-json={.x}", "--context=a b", ""}
	if diff := cmp.Diff(want, strings.Split(string(got), "\n")); diff != "" {
		t.Errorf("arguments (-want +got):\n%s", diff)
	}
}

func BenchmarkFormats(b *testing.B) {
	r := sample(5000)
	for _, format := range Formats() {
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				render(b, format, r)
			}
		})
	}
}
