package e2e

import (
	"cmp"
	"fmt"
	"testing"

	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
	"github.com/convaudit/convaudit/test/testenv"
)

// faithful is a converter that loses nothing, with a spec to write at each version.
type faithful struct {
	name         string
	v1, v2       Fields
	convert      testenv.Converter
	older, newer string
	// olderReads and newerReads are their canonical forms, where those differ.
	olderReads, newerReads string
	// want is for what the mix of managers does, whatever the converter.
	want []Finding
}

// runFaithful writes each spec in each way, and has some objects written again
// at the other version. It does so with either version as the storage version.
func runFaithful(t *testing.T, table ...faithful) {
	t.Helper()
	var all []Case
	for _, f := range table {
		c := Case{Want: f.want}
		for way, write := range writers {
			older, newer := "a/"+way, "a-b/"+way
			c.History = append(c.History, write("v1", older, "spec: "+f.older), write("v2", newer, "spec: "+f.newer))
			if way != "created" {
				c.History = append(c.History, Patch("controller", "v2", older, `status: {phase: Ready}`), Touch("old-controller", "v1", newer))
			}
			c.Proof = append(c.Proof,
				Touch("prover", "v2", older), Has("v1", older, "spec", cmp.Or(f.olderReads, f.older)),
				Touch("prover", "v1", newer), Has("v2", newer, "spec", cmp.Or(f.newerReads, f.newer)))
		}
		for _, storage := range []string{"v1", "v2"} {
			c.Name, c.Release = f.name+"/storing "+storage, storing(storage, pair(f.v1, f.v2, f.convert))
			all = append(all, c)
		}
	}
	run(t, all...)
}

// strictly turns a panic of a converter into its refusal.
func strictly(convert testenv.Converter) testenv.Converter {
	return func(obj map[string]any, from, to string) (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("cannot convert: %v", cause)
			}
		}()
		return convert(obj, from, to)
	}
}

func orPanic[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
