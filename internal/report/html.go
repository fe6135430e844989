package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"

	"github.com/convaudit/convaudit/internal/audit"
)

var (
	//go:embed html/page.html.tmpl
	pageTemplate string
	//go:embed html/page.css
	pageStyle string
	//go:embed html/filter.js
	pageScript string
)

type htmlPage struct {
	View   view
	Style  template.CSS
	Script template.JS
	// ScriptHash names Script in the content security policy as the one script
	// that may run.
	ScriptHash string
}

// fieldMap is a kind's field-by-version map.
type fieldMap struct {
	Versions []string
	Rows     []fieldRow
}

type fieldRow struct {
	Path    string
	Objects int64
	// Fates has an entry for each version, which is empty if nothing is known.
	Fates []audit.Fate
	// Kept is true if the field is kept as it is at every version.
	Kept bool
}

func writeHTML(w io.Writer, r *audit.Report, opts Options) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"fieldMap": newFieldMap,
		"partial":  func(k *kindView) bool { return len(k.target.Skipped) > 0 },
		"join":     strings.Join,
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	// A browser hashes a script with its line ends normalized, and Git may have changed ours.
	script := strings.ReplaceAll(pageScript, "\r\n", "\n")
	hash := sha256.Sum256([]byte(script))
	return page.Execute(w, htmlPage{
		View:       newView(r, opts),
		Style:      template.CSS(pageStyle),
		Script:     template.JS(script),
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	})
}

func newFieldMap(k *kindView) fieldMap {
	var m fieldMap
	for _, version := range k.target.Versions {
		m.Versions = append(m.Versions, Printable(version))
	}
	for _, field := range k.target.Fields {
		row := fieldRow{Path: Printable(field.Path), Objects: field.Objects, Kept: true}
		for _, version := range k.target.Versions {
			row.Fates = append(row.Fates, field.Fates[version])
			row.Kept = row.Kept && field.Fates[version] == audit.FateKept
		}
		m.Rows = append(m.Rows, row)
	}
	return m
}
