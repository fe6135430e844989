package e2e

import (
	"context"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/convaudit/convaudit/test/cases" //nolint:revive,staticcheck // The tables are written in its vocabulary.
)

// afterEachWriter returns a healthy case with one version and one with two. In
// each, every writer creates an object at v1, and then later happens to it.
func afterEachWriter(name string, spec Fields, content string, later func(object string) Step, want string) []Case {
	var c Case
	for way, write := range writers {
		c.History = append(c.History, write("v1", way, content), later(way))
		c.Proof = append(c.Proof, Has("v1", way, "spec", want))
	}
	one, two := c, c
	one.Name, one.Release = name+"/one version", single(spec)
	two.Name, two.Release = name+"/two versions", twins(spec, nil, nil)
	return []Case{one, two}
}

func TestLaterWritesAreHealthy(t *testing.T) {
	patch := func(manager, content string) func(string) Step {
		return func(object string) Step { return Patch(manager, "v1", object, content) }
	}
	type typed struct {
		CPU      resource.Quantity `json:"cpu"`
		Timeout  metav1.Duration   `json:"timeout"`
		Paused   bool              `json:"paused,omitempty"`
		Note     string            `json:"note,omitempty"`
		Tags     []string          `json:"tags,omitempty"`
		Priority int64             `json:"priority"`
	}
	typedFields := Fields{"cpu": IntOrString, "timeout": String, "paused": Bool, "note": String, "tags": ListOf(String), "priority": Int}
	subnet := Fields{"cidr": String, "id": String}
	const subnets = `spec: {subnets: [{cidr: 10.0.0.0/24}, {cidr: 10.0.1.0/24}]}`
	const filled = `{subnets: [{cidr: 10.0.9.0/24, id: s9}, {cidr: 10.0.0.0/24, id: s0}, {cidr: 10.0.1.0/24, id: s1}]}`

	run(t, slices.Concat(
		afterEachWriter("a typed client normalizes", typedFields, `spec: {cpu: 1000m, timeout: 5m, paused: false, note: "", tags: []}`,
			func(object string) Step { return Update("controller", "v1", object, Through[typed]()) },
			`{cpu: "1", timeout: 5m0s, priority: 0}`),
		afterEachWriter("defaults are filled in",
			Fields{"size": Int.Defaulting(1), "parts": ListOf(Object(Fields{"name": String, "color": String.Defaulting("grey")}))},
			`spec: {parts: [{name: lid}, {name: box, color: red}]}`, func(object string) Step { return Touch("controller", "v1", object) },
			`{size: 1, parts: [{name: lid, color: grey}, {name: box, color: red}]}`),
		afterEachWriter("a set is reordered", Fields{"tags": SetOf(String)}, `spec: {tags: [web, blue]}`,
			patch("controller", `spec: {tags: [blue, web]}`), `{tags: [blue, web]}`),
		afterEachWriter("an autoscaler changes a field", colored, red, patch("autoscaler", `spec: {size: 7}`), `{size: 7, color: red}`),
		afterEachWriter("an autoscaler scales to zero", colored, red, patch("autoscaler", `spec: {size: 0}`), `{size: 0, color: red}`),
		afterEachWriter("a person removes a field", colored, red, patch("kubectl-edit", `spec: {color: null}`), `{size: 3}`),
		afterEachWriter("a person removes a list item", Fields{"subnets": KeyedList("cidr", subnet)}, subnets,
			patch("kubectl-edit", `spec: {subnets: [{cidr: 10.0.1.0/24}]}`), `{subnets: [{cidr: 10.0.1.0/24}]}`),
		afterEachWriter("a controller fills in an atomic list", Fields{"subnets": ListOf(Object(subnet))}, subnets, patch("controller", "spec: "+filled), filled),
		afterEachWriter("a controller fills in a keyed list", Fields{"subnets": KeyedList("cidr", subnet)}, subnets, patch("controller", "spec: "+filled), filled),
		afterEachWriter("several appliers share a keyed list", Fields{"subnets": KeyedList("cidr", subnet)}, subnets,
			func(object string) Step {
				return ServerApply("other-team", "v1", object, `spec: {subnets: [{cidr: 10.0.1.0/24, id: s1}, {cidr: 10.0.2.0/24}]}`)
			},
			`{subnets: [{cidr: 10.0.0.0/24}, {cidr: 10.0.1.0/24, id: s1}, {cidr: 10.0.2.0/24}]}`),
	)...)
}

// survives shows that a write at another version leaves an object's spec as it is.
func survives(version, other, object string) Step {
	return func(ctx context.Context, in *Installed) error {
		before, err := in.Get(ctx, version, object)
		if err != nil {
			return err
		}
		return in.Do(ctx, Touch("prover", other, object), Has(version, object, "spec", Encode(before["spec"])))
	}
}

func TestPlainCRDsAreHealthy(t *testing.T) {
	template := Fields{"template": Object(Fields{"metadata": Object(Fields{"labels": MapOf(String)})})}
	const generated = `{metadata: {creationTimestamp: null}, spec: {template: {metadata: {creationTimestamp: null, labels: {app: web}}}}, status: {}}`
	renamed := pair(colored, sized.With(Fields{"hue": String}), Rename("spec.color", "spec.hue"))
	oldReviews := renamed
	oldReviews.ReviewVersion = "v1beta1"
	both := []Step{Apply("v1", "a", red), serverApply("v2", "b", `spec: {size: 1, hue: blue}`)}
	proof := []Step{survives("v1", "v2", "a"), survives("v2", "v1", "b")}
	run(t,
		Case{
			Name: "a manifest generated from Go types", Release: twins(template, nil, nil),
			History: []Step{Apply("v1", "a", generated), Apply("v2", "b", generated)}, Proof: proof,
		},
		Case{
			Name: "strategy None with one shape", Release: pair(colored, colored, nil),
			History: []Step{Apply("v1", "a", red), serverApply("v2", "b", red)}, Proof: proof,
		},
		Case{Name: "cluster-scoped", ClusterScoped: true, Release: renamed, History: both, Proof: proof},
		Case{Name: "ConversionReview v1beta1", Release: oldReviews, History: both, Proof: proof},
		Case{Name: "no objects", Release: renamed},
		Case{
			Name: "upgraded with objects left at the old storage version", Release: single(colored),
			History: []Step{both[0], Upgrade(renamed), both[1]}, Proof: proof,
		},
		Case{
			Name: "a newer field that no object uses", Release: pair(sized, colored, UpDown(nil, drop("spec.color"))),
			History: []Step{Apply("v1", "a", `spec: {size: 3}`), serverApply("v2", "b", `spec: {size: 1}`)}, Proof: proof,
		},
	)
}
