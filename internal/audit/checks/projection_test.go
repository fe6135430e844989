package checks_test

import (
	"testing"

	"github.com/convaudit/convaudit/internal/audit/checks"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

func TestProjection(t *testing.T) {
	run(t, checks.Projection, map[string]scenario{
		"stashed where it has no place": {v1: sized, v2: colored, up: restore("spec.color"), down: stashColor, object: red},
		"stashed where it has one":      {v1: colored, up: restore("spec.color"), down: stashColor, object: red, want: []string{"warning FieldLost spec.color"}},
		"shown under another name": {
			v1: colored.With(Fields{"hue": String}), v2: colored, object: red,
			up: func(d Doc) { d.Move("spec.hue", "spec.color") }, down: func(d Doc) { d.Move("spec.color", "spec.hue") },
		},
	})
}
