package checks

import (
	"context"
	"strings"
	"testing"
)

func TestAPanicIsACheckThatDidNotRun(t *testing.T) {
	check := &Check{Kind: func(context.Context, *Pass) error { panic("a field's value") }}
	if _, err := check.Run(t.Context(), nil, nil); err == nil || strings.Contains(err.Error(), "value") {
		t.Errorf("got %v, want an error that does not quote the panic", err)
	}
}
