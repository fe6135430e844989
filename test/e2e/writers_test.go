package e2e

import (
	"context"
	"crypto/rand"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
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
		afterEachWriter("a person resets a field to its default", sized.With(Fields{"color": String.Defaulting("grey")}), red,
			patch("kubectl-edit", `spec: {color: null}`), `{size: 3, color: grey}`),
		afterEachWriter("a person removes a subtree", sized.With(Fields{"paint": Object(colored)}), `spec: {size: 3, paint: {size: 1, color: red}}`,
			patch("kubectl-edit", `spec: {paint: null}`), `{size: 3}`),
		afterEachWriter("a person removes a free-form key", Fields{"config": FreeForm}, `spec: {config: {level: debug, proxy: {port: 8080}}}`,
			patch("kubectl-edit", `spec: {config: {proxy: null}}`), `{config: {level: debug}}`),
		afterEachWriter("a person switches something on", Fields{"paused": Bool}, `spec: {paused: false}`,
			patch("kubectl-edit", `spec: {paused: true}`), `{paused: true}`),
		afterEachWriter("an autoscaler scales up from zero", Fields{"size": Int.Defaulting(1)}, `spec: {size: 0}`,
			patch("autoscaler", `spec: {size: 4}`), `{size: 4}`),
		afterEachWriter("an autoscaler reaches the value of a sibling", Fields{"size": Int, "min": Int, "max": Int}, `spec: {size: 2, min: 2, max: 5}`,
			patch("autoscaler", `spec: {size: 5}`), `{size: 5, min: 2, max: 5}`),
		afterEachWriter("a person picks another option", Fields{"volume": Object(Fields{"emptyDir": Object(nil), "path": String})}, `spec: {volume: {emptyDir: {}}}`,
			patch("kubectl-edit", `spec: {volume: {emptyDir: null, path: /data}}`), `{volume: {path: /data}}`),
		afterEachWriter("a person edits an atomic list", Fields{"subnets": ListOf(Object(subnet))}, subnets,
			patch("kubectl-edit", `spec: {subnets: [{cidr: 10.0.7.0/24}]}`), `{subnets: [{cidr: 10.0.7.0/24}]}`),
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
	embedded := FreeForm
	embedded.XEmbeddedResource = true
	ports := KeyedList("number", Fields{"number": Int, "protocol": String.Defaulting("TCP")})
	ports.XListMapKeys = []string{"number", "protocol"}
	const workload = `
spec:
  ports: [{number: 53}, {number: 53, protocol: UDP}]
  manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, creationTimestamp: null, labels: {}}, data: {ratio: 1.0}}`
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
		Case{
			Name:    "a converter that stamps each conversion",
			Release: twins(colored, func(d Doc) { d.TakeAnnotation("example.com/trace") }, func(d Doc) { d.Annotate("example.com/trace", rand.Text()) }),
			History: []Step{Apply("v1", "a", red), serverApply("v2", "b", red)}, Proof: proof,
		},
		Case{
			Name: "an embedded resource and a list with a defaulted key", Release: twins(Fields{"manifest": embedded, "ports": ports}, nil, nil),
			History: []Step{Apply("v1", "a", workload), serverApply("v2", "b", workload)}, Proof: proof,
		},
		Case{
			Name: "a manifest with status", Release: renamed,
			History: []Step{Apply("v1", "a", `{spec: {size: 3}, status: {phase: Ready}}`), serverApply("v2", "b", `{spec: {size: 3}, status: {phase: Ready}}`)}, Proof: proof,
		},
		Case{
			Name: "applied at one version and then at the other", Release: renamed,
			History: append(slices.Clone(both), Apply("v2", "a", `spec: {hue: tan}`), serverApply("v1", "b", `spec: {color: tan}`)), Proof: proof,
		},
		Case{
			Name: "a renamed field edited at the other version", Release: renamed,
			History: append(slices.Clone(both), Patch("person", "v2", "a", `spec: {hue: null}`), Patch("person", "v1", "b", `spec: {color: tan}`)), Proof: proof,
		},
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

func TestControllerMovesAValue(t *testing.T) {
	target := Fields{"name": String, "endpoint": String, "gateway": String}
	moves := func(name string, release Release, content, from, to, path string) Case {
		return Case{
			Name: name, Release: release,
			History: []Step{Apply("v1", "a", content), Update("controller", "v1", "a", move(from, to))},
			Want:    []Finding{Warning(moved, path).By("controller")},
			Proof:   []Step{Lacks("v1", "a", from), Has("v1", "a", to, "vpce-1")},
		}
	}
	const routes = `spec: {routes: [{name: public, gateway: igw-1}, {name: private, endpoint: vpce-1}]}`
	run(t,
		moves("at the top", single(target), `spec: {name: private, endpoint: vpce-1}`, "spec.endpoint", "spec.gateway", "spec.endpoint"),
		moves("in a keyed list", single(Fields{"routes": KeyedList("name", target)}), routes,
			"spec.routes.1.endpoint", "spec.routes.1.gateway", "spec.routes[*].endpoint"),
		moves("in a map", single(Fields{"routes": MapOf(Object(target))}), `spec: {routes: {private: {endpoint: vpce-1}}}`,
			"spec.routes.private.endpoint", "spec.routes.private.gateway", "spec.routes.*.endpoint"),
		moves("with two versions", twins(Fields{"routes": ListOf(Object(target))}, nil, nil), routes,
			"spec.routes.1.endpoint", "spec.routes.1.gateway", "spec.routes[*].endpoint"),
	)
}
