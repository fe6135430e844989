package checks

import (
	"context"
	"strings"
	"testing"
)

func TestAPanicIsACheckThatDidNotRun(t *testing.T) {
	check := &Check{Kind: func(context.Context, *Kind) ([]Observation, error) {
		return nil, inParallel([]string{"a field's value"}, 1, func(value string) error { panic(value) })
	}}
	if _, err := check.Run(t.Context(), nil, nil); err == nil || strings.Contains(err.Error(), "value") {
		t.Errorf("got %v, want an error that does not quote the panic", err)
	}
}
