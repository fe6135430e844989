package convert

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/convaudit/convaudit/internal/document"
)

func widget(apiVersion string, metadata map[string]any) document.Content {
	return document.Content{"apiVersion": apiVersion, "kind": "Widget", "metadata": metadata}
}

func TestAccept(t *testing.T) {
	original := widget("g/v1", map[string]any{"name": "a", "finalizers": []any{"f"}, "labels": map[string]any{"a": "b"}})
	annotated := func(value any) map[string]any {
		return map[string]any{"name": "a", "annotations": map[string]any{"k": value}}
	}

	got, err := accept(original, widget("g/v2", annotated("v")), "g/v2")
	want := widget("g/v2", map[string]any{"name": "a", "finalizers": []any{"f"}, "annotations": map[string]any{"k": "v"}})
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("only labels and annotations may change: %v (-want +got):\n%s", err, diff)
	}
	for name, converted := range map[string]document.Content{
		"another version":       widget("g/v1", annotated("v")),
		"another name":          widget("g/v2", map[string]any{"name": "b"}),
		"no metadata":           {"apiVersion": "g/v2", "kind": "Widget"},
		"a number":              widget("g/v2", annotated(int64(1))),
		"too large annotations": widget("g/v2", annotated(strings.Repeat("x", 256<<10))),
	} {
		if _, err := accept(original, converted, "g/v2"); !errors.As(err, new(*RejectedError)) {
			t.Errorf("%s: got %v, want a rejection", name, err)
		}
	}
}

// Whatever a webhook sends, it yields no more objects than were asked for, and
// each that is accepted is still the same object.
func FuzzReply(f *testing.F) {
	f.Add([]byte(`{"response":{"uid":"u","result":{"status":"Success"},"convertedObjects":[{"apiVersion":"g/v2","kind":"Widget","metadata":{"name":"a"}}]}}`))
	f.Add([]byte(`{"response":{"convertedObjects":[null,{"apiVersion":[],"kind":{},"metadata":{"labels":[1]}},{}]}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		r, _ := decodeReply(body, 2)
		if len(r.objects) > 2 {
			t.Fatalf("got %d objects", len(r.objects))
		}
		for _, object := range r.objects {
			got, err := accept(widget("g/v1", map[string]any{"name": "a"}), object, "g/v2")
			if err == nil && (got.Meta("name") != "a" || got.Version() != "v2") {
				t.Errorf("accepted %v", got)
			}
		}
	})
}
