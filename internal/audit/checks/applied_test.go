package checks_test

import (
	"testing"

	"github.com/convaudit/convaudit/internal/audit/checks"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

func TestApplied(t *testing.T) {
	timed := Fields{"minutes": Int, "seconds": Int}
	fold := func(d Doc) {
		if minutes, ok := d.Delete("spec.minutes").(int64); ok {
			d.Set("spec.seconds", 60*minutes)
		}
	}
	const unedited, edited = `{metadata: {generation: 1}, spec: {size: 3}}`, `{metadata: {generation: 2}, spec: {size: 3}}`
	lost := []string{"error FieldLost spec.color"}
	run(t, checks.Applied, map[string]scenario{
		"intact":             {v1: colored, object: red, applied: red},
		"pruned":             {v1: sized, object: edited, applied: red, want: lost},
		"converted away":     {v1: colored, up: drop("spec.color"), object: edited, applied: red, want: lost},
		"gone with no edit":  {v1: colored, object: unedited, applied: red, want: lost},
		"gone after an edit": {v1: colored, object: edited, applied: red, want: []string{"info FieldLost spec.color"}},
		"in its successor":   {v1: timed, up: fold, object: `{metadata: {generation: 1}, spec: {seconds: 120}}`, applied: `spec: {minutes: 2}`},
	})
}
