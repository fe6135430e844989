package checks_test

import (
	"testing"

	"github.com/convaudit/convaudit/internal/audit/checks"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

func TestConversion(t *testing.T) {
	rename := func(d Doc) { d.Set("metadata.name", "other") }
	run(t, checks.Conversion, map[string]scenario{
		"converts":   {v1: colored, object: red},
		"unreadable": {v1: colored, down: rename, object: red, want: []string{"warning ConversionFailed"}},
		"unwritable": {v1: colored, up: rename, object: red, want: []string{"warning ConversionFailed"}},
	})
}
