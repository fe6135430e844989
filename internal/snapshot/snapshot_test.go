package snapshot

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schematest"
)

// formatOne was written by the first release, and must open in every later one.
const formatOne = "testdata/format-1.zip"

func row(namespace, uid string) document.Row {
	return document.Row{Key: namespace + "/x", At: map[string]document.Content{"v1": {
		"apiVersion": "example.com/v1", "kind": "Widget",
		"metadata": map[string]any{"namespace": namespace, "name": "x", "uid": uid},
		"spec":     map[string]any{"size": int64(9007199254740993), "note": "line\nbreak"},
	}}}
}

var saved = []document.Row{row("a-b", "1"), row("a", "2"), row("c", "3")}

func write(t *testing.T, path string) {
	t.Helper()
	w, err := Create(path, "00000000-0000-4000-8000-000000000001", time.Date(2027, 1, 2, 8, 0, 0, 0, time.UTC))
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	crd := schematest.CRD(t, `{type: object, properties: {size: {type: integer}, note: {type: string}}}`)
	expired := errors.New("the list expired")
	if _, err := w.Add(crd, func(visit func(document.Row) error) error { return errors.Join(visit(saved[0]), expired) }); !errors.Is(err, expired) {
		t.Fatalf("got %v, want the source's error", err)
	}
	_, err = w.Add(crd, func(visit func(document.Row) error) error {
		return errors.Join(visit(saved[0]), visit(saved[1]), visit(saved[2]))
	})
	if err := errors.Join(err, w.Commit()); err != nil {
		t.Fatal(err)
	}
}

// contents returns the saved objects that a snapshot still knows.
func contents(path string, live ...document.Row) (found []document.Content, err error) {
	r, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for _, kind := range r.Kinds {
		if _, err := r.CRD(kind); err != nil {
			return nil, err
		}
		rows, err := r.Rows(kind)
		if err != nil {
			return nil, err
		}
		for _, row := range live {
			earlier, err := rows.Find(row)
			if err != nil {
				return nil, err
			}
			if earlier != nil {
				found = append(found, earlier.At["v1"])
			}
		}
		rows.Close()
	}
	return found, nil
}

func TestObjectsMatchByKeyAndUID(t *testing.T) {
	fresh := filepath.Join(t.TempDir(), "snapshot.zip")
	write(t, fresh)
	for _, path := range []string{fresh, formatOne} {
		got, err := contents(path, saved[0], row("a", "another"), row("b", "new"), saved[2], row("d", "new"))
		if diff := cmp.Diff([]document.Content{saved[0].At["v1"], saved[2].At["v1"]}, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", path, err, diff)
		}
	}
}

func temp(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "snapshot.zip")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestDamageNeverChangesTheObjects(t *testing.T) {
	whole, err := os.ReadFile(formatOne)
	if err != nil {
		t.Fatal(err)
	}
	want, _ := contents(formatOne, saved...)
	for at := 0; at < len(whole); at += 3 {
		if _, err := contents(temp(t, whole[:at]), saved...); err == nil {
			t.Errorf("a file cut at byte %d opens", at)
		}
		flipped := bytes.Clone(whole)
		flipped[at] ^= 0x10
		// Some bytes, such as a member's time, are of no consequence.
		if got, err := contents(temp(t, flipped), saved...); err == nil && !cmp.Equal(want, got) {
			t.Errorf("a wrong bit in byte %d gives other objects", at)
		}
	}
}

func archive(t *testing.T, manifest, objects string) string {
	t.Helper()
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for name, content := range map[string]string{manifestName: manifest, "crd": "{}", "objects": objects} {
		entry, err := w.Create(name)
		if err == nil {
			_, err = entry.Write([]byte(content))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return temp(t, data.Bytes())
}

const oneObject = `{"format":1,"kinds":[{"crdFile":"crd","objectsFile":"objects","objects":1}]}`

func TestRefusalsNameTheCause(t *testing.T) {
	for cause, path := range map[string]string{
		"format 2":         archive(t, `{"format":2,"kinds":"in another shape"}`, ""),
		"names no format":  archive(t, `{}`, ""),
		"the 1 objects":    archive(t, oneObject, ""),
		"limit of 128 MiB": archive(t, oneObject, strings.Repeat(" ", maxLineBytes+1)),
		"10000 deep":       archive(t, oneObject, `{"versions":{"v1":{"spec":`+strings.Repeat("[", document.MaxDepth)),
		"not a snapshot":   temp(t, []byte("kind: List")),
		"no such file":     filepath.Join(t.TempDir(), "absent"),
	} {
		if _, err := contents(path, saved...); err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want an error that names the file and says %q", err, cause)
		}
	}
}

// A line that parses is the same line when written and parsed again.
func FuzzRow(f *testing.F) {
	line, _ := document.Marshal(saved[0])
	f.Add(line)
	f.Add([]byte(`{"key":"k","versions":{"v1":null,"v2":{"metadata":null}},"later":[]}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		first, err := parseRow(line)
		if err != nil {
			return
		}
		again, err := document.Marshal(first)
		if err != nil {
			t.Fatal(err)
		}
		second, err := parseRow(again)
		if err != nil || first.Key != second.Key || len(first.At) != len(second.At) {
			t.Errorf("%q became %q: %v", line, again, err)
		}
	})
}
