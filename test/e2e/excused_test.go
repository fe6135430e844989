package e2e

import (
	"context"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/scan"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

// The cases here are faults that are easily taken for something harmless, each beside that something.

func described(s Schema, description string) Schema {
	s.Description = description
	return s
}

func replacing(path, old, replacement string) func(Doc) {
	return rewrite(path, func(text string) any { return strings.Replace(text, old, replacement, 1) })
}

func TestDeprecatedMembers(t *testing.T) {
	all := Enum("Retain", "Delete", "Recycle")
	becomes := func(name, description string, v2 Schema, member string, want ...Finding) Case {
		return Case{
			Name: name, Release: pair(Fields{"policy": described(all, description)}, Fields{"policy": v2}, UpDown(replacing("spec.policy", member, "Delete"), nil)),
			History: []Step{Apply("v1", "a", "spec: {policy: "+member+"}")}, Want: want,
			Proof: []Step{Has("v1", "a", "spec.policy", "Delete")},
		}
	}
	current := Enum("Retain", "Delete")
	unrecorded := func(c Case, member string) Case {
		c.History = []Step{serverApply("v1", "a", "spec: {policy: "+member+"}")}
		return c
	}
	run(t,
		unrecorded(becomes("with no record of the value", "Recycle is deprecated.", all, "Retain", Warning(changed, "spec.policy")), "Retain"),
		unrecorded(becomes("healthy: with no record of the value", "Recycle is deprecated: use Delete.", current, "Recycle"), "Recycle"),
		Case{
			Name:    "healthy: a member in another spelling",
			Release: pair(Fields{"policy": Enum("round_robin", "RoundRobin")}, Fields{"policy": Enum("RoundRobin")}, UpDown(replacing("spec.policy", "round_robin", "RoundRobin"), nil)),
			History: []Step{Apply("v1", "a", `spec: {policy: round_robin}`)}, Proof: []Step{Has("v1", "a", "spec.policy", "RoundRobin")},
		},
		becomes("another member is deprecated", "One of Retain, Delete and Recycle (deprecated).", current, "Retain", Error(changed, "spec.policy")),
		becomes("the member is the deprecated one's successor", "Recycle is deprecated, use Retain.", current, "Retain", Error(changed, "spec.policy")),
		becomes("the whole field is deprecated", "Deprecated: this field will go.", current, "Recycle", Error(changed, "spec.policy")),
		becomes("no successor is named", "Recycle is deprecated.", current, "Recycle", Warning(changed, "spec.policy")),
		becomes("another successor is named", "Recycle is deprecated. Use Retain.", current, "Recycle", Warning(changed, "spec.policy")),
		becomes("healthy: retired for its successor", "- Retain: keeps it\n- Recycle (deprecated): old name of Delete", current, "Recycle"),
	)
}

func TestAnExplicitZeroInAFieldThatIsNotCarried(t *testing.T) {
	flagged := sized.With(Fields{"public": Bool})
	nested := sized.With(Fields{"limits": Object(Fields{"retries": Int})})
	const off = `spec: {size: 3, public: false}`
	omitFalse := func(d Doc) {
		if d.Get("spec.public") == false {
			d.Delete("spec.public")
		}
	}
	gone := []Step{Lacks("v1", "a", "spec.public")}
	run(t,
		Case{
			Name: "applied", Release: pair(flagged, sized, UpDown(drop("spec.public"), nil)),
			History: []Step{Apply("v1", "a", off)}, Want: []Finding{Warning(lost, "spec.public").On("default/a")}, Proof: gone,
		},
		Case{
			Name: "applied on the server side", Release: pair(flagged, sized, UpDown(drop("spec.public"), nil)),
			History: []Step{serverApply("v1", "a", off)}, Want: []Finding{Warning(lost, "spec.public").On("default/a")}, Proof: gone,
		},
		Case{
			Name: "strategy None", Release: pair(flagged, sized, nil),
			History: []Step{Apply("v1", "a", off)}, Want: []Finding{Warning(lost, "spec.public")}, Proof: gone,
		},
		Case{
			Name: "pruned by an upgrade", Release: single(flagged),
			History: []Step{Apply("v1", "a", off), Upgrade(single(sized))}, Want: []Finding{Warning(lost, "spec.public")}, Proof: gone,
		},
		Case{
			Name: "a number, alone in its struct", Release: pair(nested, sized, UpDown(drop("spec.limits"), nil)),
			History: []Step{Apply("v1", "a", `spec: {size: 3, limits: {retries: 0}}`)},
			Want:    []Finding{Warning(lost, "spec.limits").Below()}, Proof: []Step{Lacks("v1", "a", "spec.limits")},
		},
		Case{
			Name: "at risk", Release: pair(sized, flagged, UpDown(nil, drop("spec.public"))),
			History: []Step{create("v2", "a", off)}, Want: []Finding{Warning(lost, "spec.public")}, Proof: wiped("spec.public", "false"),
		},
		Case{
			Name: "healthy: omitempty in a field that is carried", Release: twins(flagged, omitFalse, omitFalse),
			History: []Step{Apply("v1", "a", off), serverApply("v1", "b", off), create("v2", "c", off)}, Proof: gone,
		},
		Case{
			Name: "healthy: renamed, with omitempty", Release: pair(flagged, sized.With(Fields{"open": Bool}), UpDown(chain(omitFalse, move("spec.public", "spec.open")), move("spec.open", "spec.public"))),
			History: []Step{Apply("v1", "a", off), create("v2", "c", `spec: {open: false}`)}, Proof: gone,
		},
	)
}

func TestConverterChangesMetadata(t *testing.T) {
	const gold = `{metadata: {labels: {tier: gold}, annotations: {owner: gold}}, spec: {size: 1}}`
	demote := func(field string) func(Doc) { return replacing("metadata."+field, "gold", "tin") }
	stamp := func(version string) func(Doc) { return func(d Doc) { d.Set("metadata.labels.shownAt", version) } }
	run(t,
		Case{
			Name: "a label, on the way down", Release: twins(sized, nil, demote("labels.tier")),
			History: []Step{create("v2", "a", gold)}, Want: []Finding{Warning(changed, "metadata.labels.*")},
			Proof: []Step{Touch("old", "v1", "a"), Has("v2", "a", "metadata.labels.tier", "tin")},
		},
		Case{
			Name: "a label, on the way in", Release: twins(sized, demote("labels.tier"), nil),
			History: []Step{Apply("v1", "a", gold)}, Want: []Finding{Error(changed, "metadata.labels.*")},
			Proof: []Step{Has("v1", "a", "metadata.labels.tier", "tin")},
		},
		Case{
			Name: "a label is dropped on the way in", Release: twins(sized, drop("metadata.labels.tier"), nil),
			History: []Step{serverApply("v1", "a", gold), Apply("v1", "b", gold)}, Want: []Finding{Error(lost, "metadata.labels.*").On("default/a", "default/b")},
			Proof: []Step{Lacks("v1", "a", "metadata.labels.tier")},
		},
		Case{
			Name: "an annotation", Release: twins(sized, nil, demote("annotations.owner")),
			History: []Step{create("v2", "a", gold)}, Want: []Finding{Warning(changed, "metadata.annotations.*")},
			Proof: []Step{Touch("old", "v1", "a"), Has("v2", "a", "metadata.annotations.owner", "tin")},
		},
		Case{
			Name: "an annotation is dropped on the way in", Release: twins(sized, drop("metadata.annotations.owner"), nil),
			History: []Step{serverApply("v1", "a", gold), Apply("v1", "b", gold), create("v2", "c", gold)},
			Want:    []Finding{Error(lost, "metadata.annotations.*").On("default/a", "default/b", "default/c")},
			Proof:   []Step{Lacks("v1", "a", "metadata.annotations.owner"), Touch("old", "v1", "c"), Lacks("v2", "c", "metadata.annotations.owner")},
		},
		Case{
			Name: "healthy: an annotation becomes a field", Release: twins(colored, move("metadata.annotations.owner", "spec.color"), nil),
			History: []Step{serverApply("v1", "a", gold), Apply("v1", "b", gold)}, Proof: []Step{Has("v1", "a", "spec.color", "gold")},
		},
		Case{
			Name: "healthy: respelt in both directions", Release: twins(sized, replacing("metadata.labels.tier", "tin", "gold"), demote("labels.tier")),
			History: []Step{create("v2", "a", gold)}, Proof: []Step{Touch("old", "v1", "a"), Has("v2", "a", "metadata.labels.tier", "gold")},
		},
		Case{
			Name: "healthy: the converter's own label", Release: twins(sized, stamp("v2"), stamp("v1")),
			History: []Step{Apply("v1", "a", gold), create("v2", "b", gold)}, Proof: []Step{Has("v2", "a", "metadata.labels.tier", "gold")},
		},
		Case{
			Name: "healthy: a person changes a label", Release: twins(sized, nil, nil),
			History: []Step{Apply("v1", "a", gold), Patch("person", "v2", "a", `metadata: {labels: {tier: tin}, annotations: {owner: null}}`)},
		},
	)
}

// applyAs creates an object as a tool does that keeps a last-applied annotation like kubectl's.
func applyAs(manager, version, object, manifest, content string) Step {
	return func(ctx context.Context, in *Installed) error {
		obj := in.Manifest(version, object, content)
		obj.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: Encode(in.Manifest(version, object, manifest))})
		return Create(manager, version, object, Encode(obj))(ctx, in)
	}
}

func TestAnEarlierConverterChangedAValue(t *testing.T) {
	sound, faulty := twins(colored, nil, nil), twins(colored, replacing("spec.color", "red", "rust"), nil)
	rusted := []Step{Has("v1", "a", "spec.color", "rust")}
	run(t,
		Case{Name: "kubectl", Release: faulty, History: []Step{Apply("v1", "a", red), Upgrade(sound)}, Want: []Finding{Warning(changed, "spec.color")}, Proof: rusted},
		Case{
			Name: "another applier", Release: faulty, History: []Step{applyAs("deployer", "v1", "a", red, red), Upgrade(sound)},
			Want: []Finding{Warning(changed, "spec.color").By("deployer")}, Proof: rusted,
		},
		Case{
			Name: "healthy: edited, and then restored from a backup", Release: sound, Proof: rusted,
			History: []Step{applyAs("restorer", "v1", "a", red, `{metadata: {labels: {backup: nightly}}, spec: {size: 3, color: rust}}`)},
		},
		Case{
			Name: "healthy: edited, and then copied at another version", Release: sound, Proof: rusted,
			History: []Step{func(ctx context.Context, in *Installed) error {
				obj := in.Manifest("v2", "a", `spec: {size: 3, color: rust}`)
				obj.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: Encode(in.Manifest("v1", "a", red))})
				return create("v2", "a", Encode(obj))(ctx, in)
			}},
		},
	)
}

func TestAnEditOfANeighbourDropsAValue(t *testing.T) {
	listener := Fields{"port": Int, "tls": Bool}
	dropUnlessTLS := func(d Doc) {
		if d.Get("spec.tls") != true {
			d.Delete("spec.port")
		}
	}
	strategy := Fields{"type": Enum("Recreate", "Rolling"), "rolling": Object(Fields{"surge": Int})}
	run(t,
		Case{
			Name: "a switch", Release: twins(listener, dropUnlessTLS, nil), History: []Step{create("v2", "a", `spec: {port: 443, tls: true}`)},
			Want:  []Finding{Warning(lost, "spec.port")},
			Proof: []Step{Patch("person", "v1", "a", `spec: {tls: false}`), Lacks("v2", "a", "spec.port")},
		},
		Case{
			Name: "healthy: a union's member goes with its discriminator", History: []Step{create("v2", "a", `spec: {type: Rolling, rolling: {surge: 2}}`)},
			Release: twins(strategy, func(d Doc) {
				if d.Text("spec.type") != "Rolling" {
					d.Delete("spec.rolling")
				}
			}, nil),
		},
		Case{
			Name: "healthy: settings go with the struct that is their switch", History: []Step{create("v2", "a", `spec: {tls: {port: 443}}`)},
			Release: pair(listener, Fields{"tls": Object(Fields{"port": Int})}, UpDown(func(d Doc) {
				if port := d.Delete("spec.port"); d.Delete("spec.tls") == true {
					d.Set("spec.tls", map[string]any{"port": port})
				}
			}, func(d Doc) {
				if d.Get("spec.tls") != nil {
					d.Move("spec.tls.port", "spec.port")
					d.Set("spec.tls", true)
				}
			})),
		},
	)
}

func TestAConverterThatStoresAConstant(t *testing.T) {
	spec := Fields{"size": Int, "max": Int}
	setting := func(name string, value func(Doc) any, want ...Finding) Case {
		return Case{
			Name: name, Release: twins(spec, func(d Doc) { d.Set("spec.max", value(d)) }, nil), Want: want,
			History: []Step{serverApply("v1", "a", `spec: {size: 1, max: 5}`)}, Proof: []Step{Has("v1", "a", "spec.max", "1")},
		}
	}
	run(t,
		setting("a constant", func(Doc) any { return int64(1) }, Warning(lost, "spec.max")),
		setting("healthy: derived from another field", func(d Doc) any { return d.Get("spec.size") }))
}

func TestAFieldThatIsBlanked(t *testing.T) {
	blank := func(d Doc) { d.Set("spec.color", "") }
	blankIfUnset := func(d Doc) { d.Set("spec.color", d.Text("spec.color")) }
	run(t, append(forEachWriter(func(write writer) []Case {
		return []Case{{
			Name: "on the way in", Release: twins(colored, blank, nil), History: []Step{write("v1", "a", red)},
			Want: []Finding{Alarm(lost, "spec.color").On("default/a")}, Proof: []Step{Has("v1", "a", "spec.color", `""`)},
		}, {
			Name: "healthy: it was sent blank", Release: twins(colored, blankIfUnset, nil), History: []Step{write("v1", "a", `spec: {color: ""}`)},
		}}
	}), Case{
		Name: "by a later write", Release: pair(sized, colored, UpDown(blankIfUnset, drop("spec.color"))),
		History: []Step{serverApply("v2", "a", red), Touch("old", "v1", "a")},
		Want:    []Finding{Warning(lost, "spec.color")}, Proof: []Step{Has("v2", "a", "spec.color", `""`)},
	})...)
}

func TestAValueThatIsStoredAndNeverShown(t *testing.T) {
	run(t, Case{
		Name: "wiped by the next write", Release: pair(colored, sized.With(Fields{"hue": String}), UpDown(move("spec.color", "spec.hue"), drop("spec.hue"))),
		History: []Step{Apply("v1", "a", red), Has("v2", "a", "spec.hue", "red"), Touch("old", "v1", "a")},
		Want:    []Finding{Error(lost, "spec.color").On("default/a")}, Proof: []Step{Lacks("v2", "a", "spec.hue")},
	})
}

func TestAValueAtAVersionThatIsNotServed(t *testing.T) {
	t.Parallel()
	served := pair(colored, sized, nil)
	unserved := pair(colored, sized, nil)
	unserved.Versions[0].Unserved = true
	in := install(t, env, Case{Name: "unserved", Release: single(colored), History: []Step{serverApply("v1", "a", red), Upgrade(unserved)}})
	if f := says(t, scanWith(t, in, scan.Request{}), v1alpha1.SeverityError, "spec.color"); !strings.HasPrefix(f.Remedy, "First serve v1") {
		t.Errorf("the remedy is %q", f.Remedy)
	}
	must(t, in.Do(t.Context(), Upgrade(served), Has("v1", "a", "spec.color", "red")))
}

func TestAStaleListWithOneRareValue(t *testing.T) {
	t.Parallel()
	in := install(t, env, Case{
		Name: "rare", Release: twins(colored, nil, nil),
		History: []Step{populate("v2", 200, func(int) string { return red }), create("v2", "zz-rare", `spec: {size: 3, color: teal}`), List("v1")},
	})
	verifyWithProofs(t, in)
	in.Webhook.Swap(UpDown(nil, replacing("spec.color", "teal", "blue")))
	in.Want = []Finding{Warning(changed, "spec.color").On("default/zz-rare")}
	verifyWithProofs(t, in)
}
