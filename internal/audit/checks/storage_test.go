package checks_test

import (
	"testing"

	"github.com/convaudit/convaudit/internal/audit/checks"
)

func TestStorage(t *testing.T) {
	const stale = "info StaleVersion status.storedVersions"
	run(t, checks.Storage, map[string]scenario{
		"an old object that converts": {v1: colored, object: red, storedAt: "v1", want: []string{stale}},
		"an old object that does not": {v1: colored, up: drop("spec.color"), object: red, storedAt: "v1", want: []string{"warning FieldLost spec.color", stale}},
		"a field that passes through": {v1: sized, v2: colored, object: red, owned: `{}`, want: []string{"error StaleVersion metadata.managedFields"}},
		"the same before it is used":  {v1: sized, v2: colored, object: `spec: {size: 1}`, owned: `{}`, want: []string{"warning StaleVersion metadata.managedFields"}},
		"a field that is taken out":   {v1: sized, v2: colored, down: drop("spec.color"), object: red, owned: `{}`},
	})
}
