package checks_test

import (
	"testing"

	"github.com/convaudit/convaudit/internal/audit/checks"
)

func TestBaseline(t *testing.T) {
	const earlier = `{metadata: {generation: 1}, spec: {size: 3, color: red}}`
	run(t, checks.Baseline, map[string]scenario{
		"gone with no edit":  {v1: colored, earlier: earlier, object: `{metadata: {generation: 1}, spec: {size: 3}}`, want: []string{"error FieldLost spec.color"}},
		"gone after an edit": {v1: colored, earlier: earlier, object: `{metadata: {generation: 2}, spec: {size: 3}}`},
	})
}
