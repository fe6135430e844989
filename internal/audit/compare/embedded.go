package compare

import (
	"errors"
	"io"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/convaudit/convaudit/internal/document"
)

// This file is for JSON and YAML that is held in a string.

// sameDocuments reports whether two strings hold the same JSON or YAML. A member
// that is an empty list says the same as none.
func sameDocuments(a, b string) bool {
	return sameWithout(a, b, func(member any) bool {
		items, isList := member.([]any)
		return isList && len(items) == 0
	})
}

// SameButForZeros reports whether two values are documents that differ only in members that are empty.
func SameButForZeros(a, b any) bool {
	x, _ := a.(string)
	y, _ := b.(string)
	return sameWithout(x, y, Zero)
}

func sameWithout(a, b string, ignored func(member any) bool) bool {
	x := Documents(a)
	return len(x) > 0 && Identical(without(x, ignored), without(Documents(b), ignored))
}

// without removes members from a value, in place and from the leaves up.
func without(value any, ignored func(member any) bool) any {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, member any) bool { return ignored(without(member, ignored)) })
	case []any:
		for _, item := range value {
			without(item, ignored)
		}
	}
	return value
}

// Documents parses a text. It returns nil unless that holds only objects and
// lists: nearly any prose is valid YAML for a string.
func Documents(text string) []any {
	if !strings.ContainsAny(text, "{[\n") && !strings.Contains(text, ": ") {
		return nil
	}
	var values []any
	decoder := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(text))
	for {
		var raw runtime.RawExtension
		err := decoder.Decode(&raw)
		if errors.Is(err, io.EOF) {
			return values
		}
		if err != nil {
			return nil
		}
		if raw.Raw == nil {
			continue
		}
		value, err := document.Unmarshal(raw.Raw)
		if err != nil || Scalar(value) {
			return nil
		}
		values = append(values, value)
	}
}
