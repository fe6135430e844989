package e2e

import (
	"context"
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

var (
	sized   = Fields{"size": Int}
	colored = sized.With(Fields{"color": String})
)

const red = `spec: {size: 3, color: red}`

// wiped shows that a write at v1 destroys a field of the object "a".
func wiped(path, value string) []Step {
	return []Step{Has("v2", "a", path, value), Touch("old-controller", "v1", "a"), Lacks("v2", "a", path)}
}

func TestConverterForgetsAField(t *testing.T) {
	item := Fields{"name": String, "color": String}
	places := []struct {
		name           string
		spec           Fields
		content        string
		forget         func(Doc)
		path, instance string
	}{
		{"top", colored, red, drop("spec.color"), "spec.color", "spec.color"},
		{
			"atomic list", Fields{"parts": ListOf(Object(item))}, `spec: {parts: [{name: lid}, {name: box, color: red}]}`,
			inItems("spec.parts", drop("color")), "spec.parts[*].color", "spec.parts.1.color",
		},
		{
			"keyed list", Fields{"parts": KeyedList("name", item)}, `spec: {parts: [{name: lid}, {name: box, color: red}]}`,
			inItems("spec.parts", drop("color")), "spec.parts[*].color", "spec.parts.1.color",
		},
		{
			"map", Fields{"parts": MapOf(Object(item))}, `spec: {parts: {top: {name: lid}, base: {name: box, color: red}}}`,
			inItems("spec.parts", drop("color")), "spec.parts.*.color", "spec.parts.base.color",
		},
	}
	var table []Case
	for _, p := range places {
		ways := writers
		if p.name == "atomic list" {
			// managedFields says nothing of the inside of an atomic list.
			ways = map[string]writer{"client-side": Apply}
		}
		for way, write := range ways {
			table = append(table, Case{
				Name:    p.name + "/going up/" + way,
				Release: twins(p.spec, p.forget, nil),
				History: []Step{write("v1", "a", p.content)},
				Want:    []Finding{Error(lost, p.path).On("default/a")},
				Proof:   []Step{Lacks("v1", "a", p.instance), Lacks("v2", "a", p.instance)},
			})
		}
		table = append(table, Case{
			Name:    p.name + "/going down",
			Release: twins(p.spec, nil, p.forget),
			History: []Step{create("v2", "a", p.content)},
			Want:    []Finding{Warning(lost, p.path).On("default/a")},
			Proof:   wiped(p.instance, "red"),
		})
	}
	run(t, table...)
}

func TestForgottenFieldVariants(t *testing.T) {
	part := Fields{"parts": ListOf(Object(Fields{"name": String, "color": String}))}
	type withoutColor struct {
		Size int64 `json:"size,omitempty"`
	}
	forgetful := twins(colored, nil, drop("spec.color"))
	oldReviews := forgetful
	oldReviews.ReviewVersion = "v1beta1"
	atRisk := []Finding{Warning(lost, "spec.color")}
	run(t,
		Case{
			Name: "typed converter", Release: twins(colored, nil, Through[withoutColor]()),
			History: []Step{Apply("v2", "a", red)}, Want: atRisk, Proof: wiped("spec.color", "red"),
		},
		Case{
			Name: "ConversionReview v1beta1", Release: oldReviews,
			History: []Step{serverApply("v2", "a", red)}, Want: atRisk, Proof: wiped("spec.color", "red"),
		},
		Case{
			Name: "cluster-scoped", ClusterScoped: true, Release: forgetful,
			History: []Step{Apply("v2", "a", red), Apply("v2", "b", `spec: {size: 1}`)},
			Want:    []Finding{Warning(lost, "spec.color").On("a")},
			Proof:   wiped("spec.color", "red"),
		},
		Case{
			Name: "namespaces that sort otherwise by storage key", Release: forgetful,
			History: []Step{
				create("v2", "a/x", red), create("v2", "a-b/x", `spec: {size: 4}`),
				create("v2", "a/y", `spec: {size: 5}`), create("v2", "a-b/y", red), create("v2", "a0/x", `spec: {size: 6}`),
			},
			Want:  []Finding{Warning(lost, "spec.color").On("a/x", "a-b/y")},
			Proof: []Step{Touch("old-controller", "v1", "a-b/y"), Lacks("v2", "a-b/y", "spec.color")},
		},
		Case{
			Name: "one version of three",
			Release: Release{
				Versions: []Version{{Name: "v1", Spec: colored}, {Name: "v2", Spec: colored}, {Name: "v3", Spec: colored}},
				Convert: func(obj map[string]any, _, to string) error {
					if to == "v2" {
						Doc(obj).Delete("spec.color")
					}
					return nil
				},
			},
			History: []Step{Apply("v3", "a", red)},
			Want:    atRisk,
			Proof: []Step{
				Touch("old-controller", "v1", "a"), Has("v3", "a", "spec.color", "red"),
				Touch("old-controller", "v2", "a"), Lacks("v3", "a", "spec.color"),
			},
		},
		Case{
			Name:    "an equal value stands elsewhere",
			Release: twins(colored.With(Fields{"trim": String}), drop("spec.color"), nil),
			History: []Step{Apply("v1", "a", `spec: {color: red, trim: red}`)},
			Want:    []Finding{Error(lost, "spec.color")},
			Proof:   []Step{Has("v2", "a", "spec", `{trim: red}`)},
		},
		Case{
			Name:    "a whole subtree is one finding",
			Release: twins(sized.With(Fields{"paint": Object(Fields{"color": String, "coats": Int})}), nil, drop("spec.paint")),
			History: []Step{Apply("v2", "a", `spec: {size: 3, paint: {color: red, coats: 2}}`)},
			Want:    []Finding{Warning(lost, "spec.paint")},
			Proof:   wiped("spec.paint", `{color: red, coats: 2}`),
		},
		Case{
			Name: "only the first item of a list", Release: twins(part, nil, rewrite("spec.parts", func(items []any) any { return items[:min(1, len(items))] })),
			History: []Step{create("v2", "a", `spec: {parts: [{name: lid}, {name: box}]}`)},
			Want:    []Finding{Warning(lost, "spec.parts").Or(changed).Below()},
			Proof:   wiped("spec.parts.1", `{name: box}`),
		},
		Case{
			Name: "a list of many becomes one value",
			Release: pair(Fields{"zone": String}, Fields{"zones": ListOf(String)}, UpDown(
				chain(move("spec.zone", "spec.zones"), rewrite("spec.zones", func(zone string) any { return []any{zone} })),
				func(d Doc) {
					if zones, _ := d.Delete("spec.zones").([]any); len(zones) > 0 {
						d.Set("spec.zone", zones[0])
					}
				})),
			History: []Step{Apply("v2", "a", `spec: {zones: [west, east]}`), Apply("v2", "b", `spec: {zones: [west]}`)},
			Want:    []Finding{Warning(lost, "spec.zones").Or(changed).Below().On("default/a")},
			Proof:   wiped("spec.zones.1", `east`),
		},
		Case{
			Name: "renamed going down only", Release: pair(colored, sized.With(Fields{"hue": String}), UpDown(drop("spec.color"), move("spec.hue", "spec.color"))),
			History: []Step{Apply("v2", "a", `spec: {size: 3, hue: red}`)},
			Want:    []Finding{Warning(lost, "spec.hue")},
			Proof:   wiped("spec.hue", "red"),
		},
		Case{
			Name: "the converter drops labels", Release: twins(colored, nil, drop("metadata.labels.team")),
			History: []Step{Apply("v2", "a", `{metadata: {labels: {team: storage, tier: gold}}, spec: {size: 3}}`)},
			Want:    []Finding{Warning(lost, "metadata.labels").Below()},
			Proof:   wiped("metadata.labels.team", "storage"),
		},
		Case{
			Name: "removed from atomic list items", Release: single(part),
			History: []Step{Apply("v1", "a", `spec: {parts: [{name: lid, color: red}]}`), Upgrade(single(Fields{"parts": ListOf(Object(Fields{"name": String}))}))},
			Want:    []Finding{Error(lost, "spec.parts[*].color")},
			Proof:   []Step{Has("v1", "a", "spec.parts", `[{name: lid}]`)},
		},
		Case{
			Name: "an upgrade stores a version without the field", Release: single(colored),
			History: []Step{Apply("v1", "a", red), Upgrade(pair(colored, sized, UpDown(drop("spec.color"), nil)))},
			Want:    []Finding{Error(lost, "spec.color")},
			Proof:   []Step{Lacks("v2", "a", "spec.color")},
		},
		Case{
			Name: "a converter mended after the loss", Release: twins(colored, drop("spec.color"), nil),
			History: []Step{serverApply("v1", "a", red), Apply("v1", "b", red), Upgrade(twins(colored, nil, nil))},
			Want:    []Finding{Error(lost, "spec.color").On("default/a", "default/b")},
			Proof:   []Step{Lacks("v1", "a", "spec.color"), Lacks("v1", "b", "spec.color")},
		},
	)
}

func TestLossOnTheWayIntoOlderStorage(t *testing.T) {
	run(t, forEachWriter(func(write writer) []Case {
		gone := func(name string, release Release) Case {
			return Case{
				Name: name, Release: storing("v1", release),
				History: []Step{write("v2", "a", red)},
				Want:    []Finding{Error(lost, "spec.color").On("default/a")},
				Proof:   []Step{Has("v2", "a", "spec", `{size: 3}`)},
			}
		}
		return []Case{
			gone("storage has no such field", pair(sized, colored, UpDown(nil, drop("spec.color")))),
			gone("the converter forgets it", twins(colored, nil, drop("spec.color"))),
		}
	})...)
}

func TestNewerFieldWithoutAStash(t *testing.T) {
	release := pair(sized, colored, UpDown(nil, drop("spec.color")))
	table := forEachWriter(func(write writer) []Case {
		return []Case{{
			Name: "at risk", Release: release,
			History: []Step{write("v2", "a", red)},
			Want:    []Finding{Warning(lost, "spec.color")},
			Proof:   wiped("spec.color", "red"),
		}, {
			Name: "wiped by a finalizer", Release: release,
			History: []Step{write("v2", "a", red), Patch("old-controller", "v1", "a", `metadata: {finalizers: [example.com/cleanup]}`)},
			Want:    []Finding{Error(lost, "spec.color")},
			Proof:   []Step{Lacks("v2", "a", "spec.color"), Patch("old-controller", "v1", "a", `metadata: {finalizers: null}`)},
		}, {
			Name: "wiped by a status update", Release: release,
			History: []Step{write("v2", "a", red), Patch("old-controller", "v1", "a", `status: {phase: Ready}`)},
			Want:    []Finding{Error(lost, "spec.color")},
			Proof:   []Step{Lacks("v2", "a", "spec.color"), Has("v2", "a", "metadata.generation", "1")},
		}}
	})
	run(t, append(table,
		Case{
			Name: "at risk from a known writer", Release: release,
			History: []Step{create("v2", "a", `spec: {size: 3}`), Touch("old-controller", "v1", "a"), Patch("person", "v2", "a", red)},
			Want:    []Finding{Error(lost, "spec.color").By("old-controller")},
			Proof:   wiped("spec.color", "red"),
		},
		Case{
			Name: "in status",
			Release: Release{
				Versions: []Version{{Name: "v1", Spec: sized, Status: sized}, {Name: "v2", Spec: sized, Status: colored}},
				Convert:  UpDown(nil, drop("status.color")),
			},
			History: []Step{create("v2", "a", `spec: {size: 3}`), Patch("controller", "v2", "a", `status: {size: 3, color: red}`)},
			Want:    []Finding{Warning(lost, "status.color")},
			Proof:   wiped("status.color", "red"),
		},
	)...)
}

// populate creates objects named by their number, across namespaces whose order
// in storage is not their order by name.
func populate(version string, count int, content func(i int) string) Step {
	return func(ctx context.Context, in *Installed) error {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(16)
		namespaces := []string{"a", "a-b", "a0"}
		for _, namespace := range namespaces {
			if err := in.Env.EnsureNamespace(ctx, namespace); err != nil {
				return err
			}
		}
		for i := range count {
			group.Go(func() error {
				object := fmt.Sprintf("%s/n%d", namespaces[i%len(namespaces)], i)
				_, err := in.Client(version, object).Create(ctx, in.Manifest(version, object, content(i)), metav1.CreateOptions{FieldManager: "installer"})
				return err
			})
		}
		return group.Wait()
	}
}

func TestOneObjectAmongThousands(t *testing.T) {
	// All objects have the same shape: only one value sets the faulty one apart.
	forgetMauve := func(d Doc) {
		if d.Text("spec.color") == "mauve" {
			d.Delete("spec.color")
		}
	}
	run(t, Case{
		Name: "a value that the converter does not know", Release: twins(colored, nil, forgetMauve),
		History: []Step{
			populate("v2", 2000, func(i int) string { return fmt.Sprintf(`spec: {size: %d, color: red}`, i) }),
			Patch("installer", "v2", "a/n1401", `spec: {color: mauve}`),
		},
		Want:  []Finding{Warning(lost, "spec.color").On("a/n1401")},
		Proof: []Step{Touch("old-controller", "v1", "a/n1401"), Lacks("v2", "a/n1401", "spec.color")},
	})
}
