package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/convaudit/convaudit/internal/scan"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

func TestConvertedObjectBreaksItsSchema(t *testing.T) {
	// breaks is an object that v1 shows, and would refuse to create.
	breaks := func(name string, v1, v2 Schema, value, path, refusal string) Case {
		content := "spec: {paint: " + value + "}"
		return Case{
			Name: name, Release: pair(Fields{"paint": v1}, Fields{"paint": v2}, UpDown(nil, nil)),
			History: []Step{create("v2", "a", content)},
			Want:    []Finding{Warning(invalid, path).On("default/a")},
			Proof:   []Step{Has("v1", "a", "spec.paint", value), Refused(refusal, create("v1", "copy", content))},
		}
	}
	coats := Object(Fields{"min": Int, "max": Int})
	run(t,
		breaks("enum", Enum("matte", "gloss"), Enum("matte", "gloss", "satin"), "satin", "spec.paint", "Unsupported value"),
		breaks("pattern", String.Matching("^[a-z]+$"), String, "RAL-3020", "spec.paint", "should match"),
		breaks("required", coats.Requiring("max"), coats, "{min: 1}", "spec.paint.max", "Required value"),
		breaks("CEL rule", coats.Satisfying("self.min <= self.max"), coats, "{min: 3, max: 1}", "spec.paint", "failed rule"),
		breaks("set", SetOf(String), ListOf(String), "[red, red]", "spec.paint", "Duplicate value"),
	)
}

func TestStrategyNoneServesTwoShapes(t *testing.T) {
	run(t,
		Case{
			Name:    "two names",
			Release: pair(colored, sized.With(Fields{"colour": String}), nil),
			History: []Step{Apply("v1", "b", red), Apply("v2", "a", `spec: {size: 3, colour: red}`)},
			Want:    []Finding{Error(lost, "spec.color").On("default/b"), Alarm(lost, "spec.colour").On("default/a")},
			Proof:   append(wiped("spec.colour", "red"), Lacks("v1", "b", "spec.color")),
		},
		Case{
			Name:    "two types",
			Release: pair(Fields{"size": String}, sized, nil),
			History: []Step{create("v2", "a", `spec: {size: 3}`)},
			Want:    []Finding{Warning(invalid, "spec.size")},
			Proof:   []Step{Has("v1", "a", "spec.size", "3"), Refused("must be of type string", create("v1", "copy", `spec: {size: 3}`))},
		},
	)
}

func TestOneObjectFailsToConvert(t *testing.T) {
	t.Parallel()
	// Each converter also forgets the color, which shows that the other objects are audited.
	noted := colored.With(Fields{"notes": String})
	table := []Case{{
		Name: "rejected",
		Release: pair(noted, noted, func(obj map[string]any, from, to string) error {
			if to == "v1" && Doc(obj).Text("spec.notes") == "fragile" {
				return errors.New("v1 cannot express this")
			}
			return UpDown(nil, drop("spec.color"))(obj, from, to)
		}),
		History: []Step{create("v2", "m", `spec: {notes: fragile}`)},
		Want:    []Finding{Warning(failed, "").On("default/m")},
		Proof:   []Step{Refused("v1 cannot express this", List("v1")), Refused("v1 cannot express this", Lacks("v1", "m", "spec"))},
	}, {
		Name:    "stash too large",
		Release: pair(colored, noted, UpDown(restore("spec.notes"), chain(Doc.Stash, drop("spec.notes"), drop("spec.color")))),
		History: []Step{create("v2", "m", `spec: {notes: `+strings.Repeat("x", 300<<10)+`}`)},
		Want:    []Finding{Warning(failed, "metadata.annotations").On("default/m")},
		Proof:   []Step{Refused("Too long", List("v1")), Refused("Too long", Lacks("v1", "m", "spec"))},
	}}
	for _, c := range table {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			c.History = append(c.History, create("v2", "a", red), create("v2", "z", red))
			c.Want = append(c.Want, Warning(lost, "spec.color").On("default/a", "default/z"))
			in := install(t, env, c)
			report := scanCases(t, env.Config, scan.Options{}, in)
			verifyFindings(t, in, report)
			if got := targetOf(t, in, report).Objects; got != 3 {
				t.Errorf("audited %d objects, want 3", got)
			}
			must(t, in.Do(t.Context(), append(in.Proof, wiped("spec.color", "red")...)...))
		})
	}
}
