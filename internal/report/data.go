package report

import (
	"encoding/json"
	"fmt"
	"io"

	"sigs.k8s.io/yaml"

	"github.com/convaudit/convaudit/internal/audit"
)

func writeJSON(w io.Writer, r *audit.Report, _ Options) error {
	data, err := json.MarshalIndent(withLists(*r), "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, PrintableJSON(string(data))+"\n")
	return err
}

func writeYAML(w io.Writer, r *audit.Report, _ Options) error {
	data, err := json.Marshal(withLists(*r))
	if err != nil {
		return err
	}
	// The converter reads the JSON as YAML, which allows no raw control codes
	// and has no surrogate pairs.
	if data, err = yaml.JSONToYAML([]byte(escapeUnprintable(string(data), yamlEscape))); err != nil {
		return err
	}
	// It leaves some invisible characters raw, also in scalars that have no escapes.
	_, err = io.WriteString(w, PrintableLines(string(data)))
	return err
}

func yamlEscape(r rune) string { return fmt.Sprintf(`\U%08x`, r) }

// withLists makes absent lists empty, so that ".findings[]" always works in jq.
func withLists(r audit.Report) audit.Report {
	if r.Targets == nil {
		r.Targets = []audit.Target{}
	}
	if r.Findings == nil {
		r.Findings = []audit.Finding{}
	}
	return r
}
