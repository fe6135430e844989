package checks_test

import (
	"testing"

	"github.com/convaudit/convaudit/internal/audit/checks"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

func TestValidation(t *testing.T) {
	run(t, checks.Validation, map[string]scenario{
		"valid":         {v1: sized.With(Fields{"color": Enum("red")}), v2: colored, object: red},
		"invalid at v1": {v1: sized.With(Fields{"color": Enum("blue")}), v2: colored, object: red, want: []string{"warning InvalidAtVersion spec.color"}},
	})
}
