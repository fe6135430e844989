package checks_test

import (
	"cmp"
	"testing"

	"github.com/convaudit/convaudit/internal/audit/checks"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

func TestRoundTrip(t *testing.T) {
	zoned := Fields{"region": String, "zone": String}
	deriveZone := func(d Doc) { d.Set("spec.zone", cmp.Or(d.Text("spec.zone"), d.Text("spec.region"), "default")) }
	run(t, checks.RoundTrip, map[string]scenario{
		"faithful":                {v1: colored, object: red},
		"stashed":                 {v1: sized, v2: colored, up: restore("spec.color"), down: stashColor, object: red},
		"dropped":                 {v1: colored, down: drop("spec.color"), object: red, want: []string{"warning FieldLost spec.color"}},
		"dropped, with a writer":  {v1: colored, down: drop("spec.color"), object: red, owned: `{}`, want: []string{"error FieldLost spec.color"}},
		"derived":                 {v1: zoned, up: deriveZone, object: `spec: {region: west}`},
		"invented":                {v1: zoned, up: deriveZone, object: `spec: {}`, want: []string{"warning ValueInvented spec.zone"}},
		"a default of the writer": {v1: sized.With(Fields{"color": String.Defaulting("grey")}), v2: colored, object: `spec: {size: 1}`, want: []string{"warning ValueInvented spec.color"}},
	})
}
