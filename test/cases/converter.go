package cases

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/version"

	"github.com/convaudit/convaudit/test/testenv"
)

// UpDown returns a converter that calls up on the way to a newer version and
// down on the way to an older one. Either may be nil. Fields that they leave
// alone pass through.
func UpDown(up, down func(Doc)) testenv.Converter {
	return func(obj map[string]any, from, to string) error {
		convert := down
		if version.CompareKubeAwareVersionStrings(to, from) > 0 {
			convert = up
		}
		if convert != nil {
			convert(obj)
		}
		return nil
	}
}

// Rename returns a converter for a field that has moved.
func Rename(older, newer string) testenv.Converter {
	return UpDown(func(d Doc) { d.Move(older, newer) }, func(d Doc) { d.Move(newer, older) })
}

// Retype returns an edit that passes spec through Go types, as typed clients and
// converters do: with their omitempty tags, zero values and canonical forms.
func Retype[From, To any](convert func(From) To) func(Doc) {
	return func(d Doc) {
		var from From
		if err := json.Unmarshal([]byte(Encode(d["spec"])), &from); err != nil {
			// The HTTP server turns this into a failed request, as a typed webhook's decoder would.
			panic(err)
		}
		d["spec"] = Parse(Encode(convert(from)))
	}
}

// Through is Retype for one type.
func Through[T any]() func(Doc) { return Retype(func(spec T) T { return spec }) }
