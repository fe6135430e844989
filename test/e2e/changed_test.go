package e2e

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

func TestDefaultReplacesAnExplicitZero(t *testing.T) {
	type typed struct {
		Name    string `json:"name,omitempty"`
		Enabled bool   `json:"enabled,omitempty"`
		Retries int64  `json:"retries,omitempty"`
	}
	omitEmpty := Through[typed]()
	spec := Fields{"name": String, "enabled": Bool.Defaulting(true), "retries": Int.Defaulting(5)}
	const zeros = `spec: {name: quiet, enabled: false, retries: 0}`
	defaulted := func(version string) Step {
		return Has(version, "a", "spec", `{name: quiet, enabled: true, retries: 5}`)
	}
	warnings := []Finding{Warning(changed, "spec.enabled").Or(lost), Warning(changed, "spec.retries").Or(lost)}
	run(t,
		Case{
			Name: "in a converter/going up", Release: twins(spec, omitEmpty, nil),
			History: []Step{Apply("v1", "a", zeros)},
			Want:    []Finding{Alarm(changed, "spec.enabled").Or(lost), Alarm(changed, "spec.retries").Or(lost)},
			Proof:   []Step{defaulted("v1")},
		},
		Case{
			Name: "in a converter/going down", Release: twins(spec, nil, omitEmpty),
			History: []Step{serverApply("v2", "a", zeros)},
			Want:    warnings,
			Proof:   []Step{Has("v2", "a", "spec.enabled", "false"), Touch("old-controller", "v1", "a"), defaulted("v2")},
		},
		Case{
			Name: "in a controller", Release: single(spec),
			History: []Step{Apply("v1", "a", zeros), Update("controller", "v1", "a", omitEmpty)},
			Want:    []Finding{warnings[0].By("controller"), warnings[1].By("controller")},
			Proof:   []Step{defaulted("v1")},
		},
	)
}

func TestOneVersionInjectsItsDefault(t *testing.T) {
	defaulting := sized.With(Fields{"color": String.Defaulting("grey")})
	injected := func(name string, release Release, stored, other string) Case {
		return Case{
			Name: name, Release: release,
			History: []Step{Apply(stored, "a", `spec: {size: 3}`)},
			Want:    []Finding{Warning(invented, "spec.color")},
			Proof:   []Step{Lacks(other, "a", "spec.color"), Touch("controller", other, "a"), Has(stored, "a", "spec.color", "grey")},
		}
	}
	run(t,
		injected("the older", pair(defaulting, colored, UpDown(nil, nil)), "v2", "v1"),
		injected("the newer", storing("v1", pair(colored, defaulting, UpDown(nil, nil))), "v1", "v2"),
		Case{
			Name: "in the status", Release: Release{Versions: []Version{{Name: "v1", Spec: sized, Status: defaulting}, {Name: "v2", Spec: sized, Status: colored}}},
			History: []Step{create("v2", "a", `spec: {size: 3}`), Patch("controller", "v2", "a", `status: {size: 3}`)},
			Want:    []Finding{Warning(invented, "status.color")},
			Proof:   []Step{Patch("old", "v1", "a", `status: {size: 4}`), Has("v2", "a", "status.color", "grey")},
		},
		injected("strategy None", pair(defaulting, colored, nil), "v2", "v1"),
	)
}

func TestConverterChangesAValue(t *testing.T) {
	// alters is a value that a write at v1 turns from before into after.
	alters := func(name string, release Release, field, before, after string) Case {
		return Case{
			Name: name, Release: release,
			History: []Step{create("v2", "a", "spec: {"+field+": "+before+"}")},
			Want:    []Finding{Warning(changed, "spec."+field).Below()},
			Proof:   []Step{Has("v2", "a", "spec."+field, before), Touch("old-controller", "v1", "a"), Has("v2", "a", "spec."+field, after)},
		}
	}
	sorted := rewrite("spec.steps", func(steps []any) any {
		return slices.SortedFunc(slices.Values(steps), func(a, b any) int { return cmp.Compare(Encode(a), Encode(b)) })
	})
	toSeconds := chain(move("spec.millis", "spec.seconds"), rewrite("spec.seconds", func(n int64) any { return n / 1000 }))
	toMillis := chain(move("spec.seconds", "spec.millis"), rewrite("spec.millis", func(n int64) any { return n * 1000 }))
	seconds, millis := Fields{"seconds": Int}, Fields{"millis": Int}
	run(t,
		alters("precision of a fraction",
			twins(Fields{"ratio": Number}, nil, rewrite("spec.ratio", func(f float64) any { return float32(f) })),
			"ratio", "0.123456789012", "0.12345679"),
		alters("precision of a large integer",
			twins(Fields{"serial": Int}, nil, rewrite("spec.serial", func(n int64) any { return int64(float64(n)) })),
			"serial", "9007199254740993", "9007199254740992"),
		alters("a coarser unit", pair(seconds, millis, UpDown(toMillis, toSeconds)), "millis", "1500", "1000"),
		alters("a unit converted one way", pair(seconds, millis, UpDown(move("spec.seconds", "spec.millis"), toSeconds)), "millis", "30000", "30"),
		alters("the order of a list", twins(Fields{"steps": ListOf(String)}, nil, sorted), "steps", "[drain, upgrade, boot]", "[boot, drain, upgrade]"),
		Case{
			Name: "the order of a list/going up", Release: twins(Fields{"steps": ListOf(String)}, sorted, nil),
			History: []Step{Apply("v1", "a", `spec: {steps: [drain, upgrade, boot]}`)},
			Want:    []Finding{Error(changed, "spec.steps").Below()},
			Proof:   []Step{Has("v1", "a", "spec.steps", `[boot, drain, upgrade]`)},
		},
		Case{
			Name: "two fields crossed going up", Release: twins(Fields{"min": Int, "max": Int}, chain(move("spec.min", "spec.spare"), move("spec.max", "spec.min"), move("spec.spare", "spec.max")), nil),
			History: []Step{Apply("v1", "a", `spec: {min: 1, max: 9}`)},
			Want:    []Finding{Alarm(changed, "spec.min").Or(moved), Alarm(changed, "spec.max").Or(moved)},
			Proof:   []Step{Has("v1", "a", "spec", `{min: 9, max: 1}`)},
		},
		Case{
			Name: "an enum member without a counterpart",
			Release: pair(Fields{"tier": Enum("basic", "premium")}, Fields{"tier": Enum("basic", "premium", "ultra")},
				UpDown(nil, rewrite("spec.tier", func(tier string) any { return strings.Replace(tier, "ultra", "premium", 1) }))),
			History: []Step{create("v2", "a", `spec: {tier: ultra}`), create("v2", "b", `spec: {tier: basic}`)},
			Want:    []Finding{Warning(changed, "spec.tier").On("default/a")},
			Proof:   []Step{Touch("old-controller", "v1", "a"), Has("v2", "a", "spec.tier", "premium")},
		},
		Case{
			Name: "a time loses its fraction", Release: twins(Fields{"since": Time}, nil, rewrite("spec.since", func(text string) any { t, _ := time.Parse(time.RFC3339, text); return t.Format(time.RFC3339) })),
			History: []Step{create("v2", "a", `spec: {since: "2026-06-01T00:00:00.25Z"}`)},
			Want:    []Finding{Warning(changed, "spec.since")},
			Proof:   []Step{Touch("old-controller", "v1", "a"), Has("v2", "a", "spec.since", `"2026-06-01T00:00:00Z"`)},
		},
		Case{
			Name: "a version number loses its last zero", Release: twins(Fields{"version": String}, nil, rewrite("spec.version", func(text string) any {
				if f, err := strconv.ParseFloat(text, 64); err == nil {
					return fmt.Sprint(f)
				}
				return text
			})),
			History: []Step{create("v2", "a", `spec: {version: "1.30"}`)},
			Want:    []Finding{Warning(changed, "spec.version")},
			Proof:   []Step{Touch("old-controller", "v1", "a"), Has("v2", "a", "spec.version", `"1.3"`)},
		},
		Case{
			Name: "the converter invents a value", Release: twins(colored, func(d Doc) {
				if d.Get("spec.color") == nil {
					d.Set("spec.color", "grey")
				}
			}, nil),
			History: []Step{create("v2", "a", `spec: {size: 3}`)},
			Want:    []Finding{Warning(invented, "spec.color")},
			Proof:   []Step{Touch("old-controller", "v1", "a"), Has("v2", "a", "spec.color", "grey")},
		},
	)
}
