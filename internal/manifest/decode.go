package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// MaxFileSize is the most that is read of one file; an API server takes 3 MiB
// in a request. Nesting is limited by the parsers, which are the server's own,
// to 10,000 levels.
const MaxFileSize = 128 << 20

// ErrTooLarge is the error for a file of more than MaxFileSize bytes.
var ErrTooLarge = fmt.Errorf("larger than the limit of %d MiB for one file", MaxFileSize>>20)

// kustomizeGroup is the group of files that look like objects, but never
// reach a cluster.
const kustomizeGroup = "kustomize.config.k8s.io/"

// decode reads a stream of YAML or JSON documents with the calls that kubectl
// uses. kubectl's resource.Builder itself would refuse a chart's values and
// fetch URLs.
func decode(source string, r io.Reader) ([]Document, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	if len(data) > MaxFileSize {
		return nil, fmt.Errorf("%s: %w", source, ErrTooLarge)
	}
	text := transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	decoder := utilyaml.NewYAMLOrJSONDecoder(text, 4096)

	var docs []Document
	for n := 1; ; n++ {
		objects, err := decodeNext(decoder)
		if errors.Is(err, io.EOF) {
			return docs, nil
		}
		if err != nil {
			// The parser counts lines from the start of the document.
			return nil, fmt.Errorf("%s: document %d: %w", source, n, err)
		}
		for _, object := range objects {
			docs = append(docs, Document{Source: source, Object: object})
		}
	}
}

func decodeNext(decoder *utilyaml.YAMLOrJSONDecoder) ([]*unstructured.Unstructured, error) {
	var raw json.RawMessage
	if err := decoder.Decode(&raw); err != nil || len(raw) == 0 {
		return nil, err
	}
	// Unlike encoding/json, this keeps whole numbers as int64.
	var value any
	if err := utiljson.Unmarshal(raw, &value); err != nil {
		return nil, err
	}
	return appendObjects(nil, value)
}

// appendObjects appends the objects that value is, or lists.
func appendObjects(objects []*unstructured.Unstructured, value any) ([]*unstructured.Unstructured, error) {
	if items, ok := value.([]any); ok {
		for _, item := range items {
			var err error
			if objects, err = appendObjects(objects, item); err != nil {
				return nil, err
			}
		}
		return objects, nil
	}
	content, _ := value.(map[string]any)
	object := &unstructured.Unstructured{Object: content}
	apiVersion, kind := object.GetAPIVersion(), object.GetKind()
	switch {
	case strings.HasSuffix(kind, "List") && object.IsList():
		return appendObjects(objects, listItems(object))
	case apiVersion != "" && kind != "" && !strings.HasPrefix(apiVersion, kustomizeGroup):
		return append(objects, object), nil
	// Passing over an object with a mistyped header would pass it unchecked.
	case apiVersion == "" && kind != "" && object.GetName() != "":
		return nil, fmt.Errorf("%s %q has no apiVersion", kind, object.GetName())
	case apiVersion != "" && kind == "" && object.GetName() != "":
		return nil, fmt.Errorf("object %q has no kind", object.GetName())
	}
	return objects, nil
}

// listItems returns a list's items. In a typed list, as an API server returns
// it, they have no kind of their own and are given the list's.
func listItems(list *unstructured.Unstructured) []any {
	items, _ := list.Object["items"].([]any)
	for _, item := range items {
		if content, ok := item.(map[string]any); ok && content["kind"] == nil && content["apiVersion"] == nil {
			content["apiVersion"], content["kind"] = list.GetAPIVersion(), strings.TrimSuffix(list.GetKind(), "List")
		}
	}
	return items
}
