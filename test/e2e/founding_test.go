package e2e

import (
	"testing"

	"github.com/convaudit/convaudit/internal/scan"
	"github.com/convaudit/convaudit/test/cases"
)

func TestFoundingCases(t *testing.T) {
	run(t, append(cases.Founding(), cases.Healthy())...)
}

func TestFindingsClearOnceMended(t *testing.T) {
	t.Parallel()
	for _, c := range cases.Founding() {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			in := install(t, env, c)
			must(t, in.Mend(t.Context()))
			in.Want = nil
			verify(t, in, scanCases(t, env.Config, scan.Options{}, in))
		})
	}
}
