package manifest

import (
	"bytes"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

const (
	yamlA = "apiVersion: v1\nkind: Thing\nmetadata:\n  name: a\n"
	yamlB = "apiVersion: v1\nkind: Thing\nmetadata:\n  name: bé\n"
	jsonA = `{"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "a"}}`
	jsonB = `{"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "bé"}}`
	both  = yamlA + "---\n" + yamlB
)

// forms are ways to write the Things "a" and "bé".
func forms(t testing.TB) map[string]string {
	utf16 := func(order unicode.Endianness, s string) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	crlf := strings.ReplaceAll(both, "\n", "\r\n")
	list := `{"apiVersion": "v1", "kind": "List", "items": [` + jsonA + "," + jsonB + "]}"
	return map[string]string{
		"plain":            both,
		"helm template":    "---\n# Source: x\n" + yamlA + "---\n# only a comment\n---\n---\n" + yamlB + "---\n",
		"no final newline": strings.TrimSpace(both),
		"CRLF":             crlf,
		"BOM":              "\ufeff" + both,
		"PowerShell":       utf16(unicode.LittleEndian, crlf),
		"UTF-16BE JSON":    utf16(unicode.BigEndian, list),
		"JSON stream":      jsonA + "\n" + jsonB,
		"JSON array":       "[" + jsonA + "," + jsonB + "]",
		"List":             list,
		"List in a List":   `{"apiVersion": "v1", "kind": "List", "items": [` + list + "]}",
		"typed list":       `{"apiVersion": "v1", "kind": "ThingList", "items": [{"metadata": {"name": "a"}}, {"metadata": {"name": "bé"}}]}`,
		"among others": "replicas: 1\n---\napiVersion: v2\nname: chart\n---\n- {op: remove, path: /a}\n---\nprose\n---\n" +
			"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n---\n" + both,
	}
}

func TestReadForms(t *testing.T) {
	for name, input := range forms(t) {
		t.Run(name, func(t *testing.T) {
			docs, err := Read([]string{Stdin}, strings.NewReader(input))
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, d := range docs {
				got = append(got, d.Object.GetKind()+"/"+d.Object.GetName())
			}
			if diff := cmp.Diff([]string{"Thing/a", "Thing/bé"}, got); diff != "" {
				t.Errorf("objects (-want +got):\n%s", diff)
			}
		})
	}
}

func TestReadKeepsLargeIntegers(t *testing.T) {
	docs, err := Read([]string{Stdin}, strings.NewReader(yamlA+"size: 9007199254740993\n"))
	if err != nil {
		t.Fatal(err)
	}
	if got := docs[0].Object.Object["size"]; got != int64(9007199254740993) {
		t.Errorf("size = %#v", got)
	}
}

func TestReadFolder(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"a.yaml": yamlA, "sub/b.YML": yamlB, "sub/deep/c.json": jsonA,
		"values.yaml": "a: 1", "README.md": "{", ".git/x.yaml": "{",
	} {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
	docs, err := Read([]string{"."}, nil)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, d := range docs {
		got = append(got, filepath.ToSlash(d.Source))
	}
	if diff := cmp.Diff([]string{"a.yaml", "sub/b.YML", "sub/deep/c.json"}, got); diff != "" {
		t.Errorf("sources (-want +got):\n%s", diff)
	}
}

func TestReadNamesFileAndCause(t *testing.T) {
	tests := map[string]struct{ input, want string }{
		"broken YAML":   {yamlA + "---\na: 1\n  b: 2\n", "document 2: error converting YAML to JSON: yaml: line 2"},
		"cut JSON":      {jsonA[:30], "document 1: unexpected EOF"},
		"no apiVersion": {"apiversion: v1\nkind: Thing\nmetadata: {name: a}", `Thing "a" has no apiVersion`},
		"no kind":       {"apiVersion: v1\nKind: Thing\nmetadata: {name: a}", `"a" has no kind`},
		"deep JSON":     {strings.Repeat(`{"a":`, 20_000), "exceeded max depth"},
		"deep YAML":     {"a: " + strings.Repeat("[", 20_000), "exceeded max depth"},
		"aliases": {"a: &a [0,0,0,0,0,0,0,0]\nb: &b [*a,*a,*a,*a,*a,*a,*a,*a]\nc: &c [*b,*b,*b,*b,*b,*b,*b,*b]\n" +
			"d: &d [*c,*c,*c,*c,*c,*c,*c,*c]\ne: [*d,*d,*d,*d,*d,*d,*d,*d]\n", "excessive aliasing"},
	}
	for name, tc := range tests {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "crds.yaml")
			if err := os.WriteFile(path, []byte(tc.input), 0o600); err != nil {
				t.Fatal(err)
			}
			_, err := Read([]string{path}, nil)
			if err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("error = %v, want the file's name and %q", err, tc.want)
			}
		})
	}
}

// endless is input that never ends.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestReadRefuses(t *testing.T) {
	if _, err := Read([]string{Stdin}, endless{}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("endless input: %v", err)
	}
	if _, err := Read([]string{filepath.Join(t.TempDir(), "none.yaml")}, nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: %v", err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a URL was fetched") }))
	defer server.Close()
	if _, err := Read([]string{server.URL + "/crds.yaml"}, nil); err == nil {
		t.Error("a URL was accepted")
	}
}

// FuzzRead holds that whatever is read is an object, which reads the same
// when it is written out again.
func FuzzRead(f *testing.F) {
	for _, input := range forms(f) {
		f.Add([]byte(input))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		docs, err := Read([]string{Stdin}, bytes.NewReader(input))
		if err != nil {
			return
		}
		for _, d := range docs {
			data, err := d.Object.MarshalJSON()
			if err != nil {
				t.Fatal(err)
			}
			again, err := Read([]string{Stdin}, bytes.NewReader(data))
			if err != nil || len(again) != 1 || again[0].Object.GetKind() != d.Object.GetKind() {
				t.Fatalf("%s reads back as %v, %v", data, again, err)
			}
		}
	})
}
