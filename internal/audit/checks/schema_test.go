package checks_test

import (
	"testing"

	"github.com/convaudit/convaudit/internal/audit/checks"
)

func TestSchema(t *testing.T) {
	run(t, checks.Schema, map[string]scenario{
		"a selectable field":                      {v1: colored, object: red, selectable: ".spec.color"},
		"a selectable field that is not declared": {v1: colored, object: red, selectable: ".spec.hue", want: []string{"info UndeclaredPath spec.hue"}},
		"stashed":     {v1: sized, v2: colored, up: restore("spec.color"), down: stashColor, object: `spec: {size: 1}`},
		"not stashed": {v1: sized, v2: colored, down: drop("spec.color"), object: `spec: {size: 1}`, want: []string{"info FieldLost spec.color"}},
	})
}
