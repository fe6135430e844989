package checks_test

import (
	"testing"

	"github.com/convaudit/convaudit/internal/audit/checks"
)

func TestSchema(t *testing.T) {
	run(t, checks.Schema, map[string]scenario{
		"stashed":     {v1: sized, v2: colored, up: restore("spec.color"), down: stashColor, object: `spec: {size: 1}`},
		"not stashed": {v1: sized, v2: colored, down: drop("spec.color"), object: `spec: {size: 1}`, want: []string{"info FieldLost spec.color"}},
	})
}
