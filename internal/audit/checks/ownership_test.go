package checks_test

import (
	"testing"

	"github.com/convaudit/convaudit/internal/audit/checks"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

func TestOwnership(t *testing.T) {
	const ownsColor, colorless = `{"f:spec": {"f:color": {}}}`, `spec: {size: 3}`
	omitEmpty := func(d Doc) {
		if d.Get("spec.color") == "" {
			d.Delete("spec.color")
		}
	}
	lost := []string{"error FieldLost spec.color"}
	run(t, checks.Ownership, map[string]scenario{
		"there":                 {v1: colored, object: red, owned: ownsColor},
		"cannot be stored":      {v1: colored, up: drop("spec.color"), object: colorless, owned: ownsColor, want: lost},
		"would have been kept":  {v1: colored, object: colorless, owned: ownsColor, want: lost},
		"may have been a blank": {v1: colored, up: omitEmpty, object: colorless, owned: ownsColor},
	})
}
