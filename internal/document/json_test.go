package document

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// The decoder must read any text just as the API server's does.
func FuzzUnmarshal(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,2.5,-0,1e3,9007199254740993,18446744073709551616],"b":{"c":null,"d":true}}`,
		`"\u00e9\ud83d\ude00\ud800"`, "\"\xff\"", `{"a":1,"a":2}`, `[]`, `1e999`, `{"a":1} x`, `{"a"`, ``, `[1,]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var want any
		wantErr := utiljson.Unmarshal(data, &want)
		got, err := Unmarshal(data)
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("got error %v, and the server's decoder %v", err, wantErr)
		}
		if diff := cmp.Diff(want, got); err == nil && diff != "" {
			t.Errorf("(-server +ours):\n%s", diff)
		}
	})
}

func TestDepthLimit(t *testing.T) {
	nested := func(depth int) []byte { return []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)) }
	if _, err := Unmarshal(nested(MaxDepth)); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := Unmarshal(nested(MaxDepth + 1)); err == nil {
		t.Error("past the limit: no error")
	}
}

func TestResourceSetsManagedFieldsAside(t *testing.T) {
	const text = `{"metadata":{"name":"a","managedFields":[{"manager":"m"}]},"spec":{"metadata":{"managedFields":1}}}`
	err := Decode([]byte(text), func(d *Decoder) error {
		got, managedFields, err := d.Resource()
		want := Content{"metadata": map[string]any{"name": "a"}, "spec": map[string]any{"metadata": map[string]any{"managedFields": int64(1)}}}
		if diff := cmp.Diff(want, got); diff != "" || string(managedFields) != `[{"manager":"m"}]` {
			t.Errorf("managedFields %s, content (-want +got):\n%s", managedFields, diff)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
