package e2e

import (
	"cmp"
	"slices"
	"testing"

	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
	"github.com/convaudit/convaudit/test/testenv"
)

var threeVersions = []string{"v1", "v2", "v3"}

// ladder is a converter that passes through each version between two others.
func ladder(v1v2, v2v3 testenv.Converter) testenv.Converter {
	rungs := []testenv.Converter{v1v2, v2v3}
	return func(obj map[string]any, from, to string) error {
		at, goal := slices.Index(threeVersions, from), slices.Index(threeVersions, to)
		for at != goal {
			next := at + cmp.Compare(goal, at)
			if err := rungs[min(at, next)](obj, threeVersions[at], threeVersions[next]); err != nil {
				return err
			}
			at = next
		}
		return nil
	}
}

func TestThreeVersions(t *testing.T) {
	hued, tinted := sized.With(Fields{"hue": String}), sized.With(Fields{"tint": String})
	var table []Case
	for _, storage := range threeVersions {
		release := func(v1, v2, v3 Fields, convert testenv.Converter) Release {
			return Release{Storage: storage, Convert: convert, Versions: []Version{{Name: "v1", Spec: v1}, {Name: "v2", Spec: v2}, {Name: "v3", Spec: v3}}}
		}
		touchEverywhere := []Step{Touch("one", "v1", "a"), Touch("two", "v2", "a"), Touch("three", "v3", "a")}
		table = append(table, Case{
			Name:    "renamed twice/storing " + storage,
			Release: release(colored, hued, tinted, ladder(Rename("spec.color", "spec.hue"), Rename("spec.hue", "spec.tint"))),
			History: append([]Step{Apply("v1", "a", red), serverApply("v2", "b", `spec: {hue: tan}`), Apply("v3", "c", `spec: {tint: blue}`)}, touchEverywhere...),
			Proof:   []Step{Has("v3", "a", "spec", `{size: 3, tint: red}`)},
		}, Case{
			Name:    "stashed below the newest/storing " + storage,
			Release: release(sized, sized, colored, ladder(UpDown(nil, nil), UpDown(restore("spec.color"), chain(Doc.Stash, drop("spec.color"))))),
			History: append([]Step{Apply("v3", "a", red), serverApply("v1", "b", `spec: {size: 1}`)}, touchEverywhere...),
			Proof:   []Step{Has("v3", "a", "spec", `{size: 3, color: red}`)},
		}, Case{
			Name: "the oldest discards the stash/storing " + storage,
			Release: release(sized, sized, colored, ladder(
				UpDown(nil, func(d Doc) { d.Unstash() }), UpDown(restore("spec.color"), chain(Doc.Stash, drop("spec.color"))))),
			History: []Step{Apply("v3", "a", red)},
			Want:    []Finding{Alarm(lost, "spec.color").On("default/a")},
			Proof:   []Step{Touch("one", "v1", "a"), Lacks("v3", "a", "spec.color")},
		}, Case{
			Name:    "both older versions lack a field/storing " + storage,
			Release: release(sized, sized, colored, ladder(UpDown(nil, nil), UpDown(nil, drop("spec.color")))),
			History: []Step{serverApply("v3", "a", red)},
			Want:    []Finding{Alarm(lost, "spec.color").On("default/a")},
			Proof:   []Step{Touch("two", "v2", "a"), Lacks("v3", "a", "spec.color")},
		})
	}
	run(t, table...)
}
