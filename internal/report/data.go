package report

import (
	"encoding/json"
	"io"

	"sigs.k8s.io/yaml"

	"github.com/convaudit/convaudit/internal/audit"
)

func writeJSON(w io.Writer, r *audit.Report, _ Options) error {
	text, err := marshalReport(r)
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, text+"\n")
	return err
}

func writeYAML(w io.Writer, r *audit.Report, _ Options) error {
	text, err := marshalReport(r)
	if err != nil {
		return err
	}
	data, err := yaml.JSONToYAML([]byte(text))
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}

func marshalReport(r *audit.Report) (string, error) {
	// Lists are [] and never null, so that ".findings[]" always works in jq.
	lists := *r
	if lists.Targets == nil {
		lists.Targets = []audit.Target{}
	}
	if lists.Findings == nil {
		lists.Findings = []audit.Finding{}
	}
	data, err := json.MarshalIndent(lists, "", "  ")
	return PrintableJSON(string(data)), err
}
