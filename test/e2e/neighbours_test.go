package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/convaudit/convaudit/internal/scan"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

// zonesCase derives a zone from the regions that it knows, and invents one for any other.
func zonesCase(name string, regions ...string) Case {
	c := Case{Name: name, Release: twins(Fields{"size": Int, "region": String, "zone": String}, func(d Doc) {
		if region := d.Text("spec.region"); d.Get("spec.zone") == nil && strings.HasPrefix(region, "eu") {
			d.Set("spec.zone", region+"a")
		} else if d.Get("spec.zone") == nil {
			d.Set("spec.zone", "default")
		}
	}, nil)}
	var harmed []string
	for i, region := range regions {
		object, content := fmt.Sprint("n", i), `spec: {size: 1}`
		if region != "" {
			content = `spec: {size: 1, region: ` + region + `}`
		}
		if c.History = append(c.History, create("v2", object, content)); !strings.HasPrefix(region, "eu") {
			harmed = append(harmed, "default/"+object)
		}
	}
	c.Want = []Finding{Warning(invented, "spec.zone").On(harmed...)}
	return c
}

func TestTwentyScansAgree(t *testing.T) {
	t.Parallel()
	for _, c := range []Case{
		zonesCase("a neighbour is set or not", "eu-1", "", "eu-2", "", "", "eu-3"),
		zonesCase("a neighbour has one text or another", "eu-1", "mars", "eu-2", "eu-3", "venus", "eu-4"),
		zonesCase("the odd ones come late", append(slices.Repeat([]string{"eu-1"}, 200), "", "eu-2", "")...),
	} {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			in := install(t, env, c)
			first := scanWith(t, in, scan.Request{ShowValues: true})
			verify(t, in, first)
			for range 19 {
				if again := scanWith(t, in, scan.Request{ShowValues: true}); Encode(again) != Encode(first) {
					t.Fatalf("one scan gives %s\nand another %s", Encode(first), Encode(again))
				}
			}
			must(t, in.BearOut(t.Context(), first.Findings))
		})
	}
}

func TestValuesThatDependOnTheirNeighbours(t *testing.T) {
	listener := Fields{"name": String, "port": Int, "tls": Bool}
	portNeedsTLS := func(d Doc) {
		if d.Get("tls") != true {
			d.Delete("port")
		}
	}
	zones, oneZone := ListOf(String), ListOf(String)
	oneZone.MaxItems = new(int64(1))
	oneOf := func(list Schema, pick func([]any) any) Release {
		return pair(Fields{"zones": list}, Fields{"zone": String}, UpDown(
			func(d Doc) {
				if zones, _ := d.Delete("spec.zones").([]any); len(zones) > 0 {
					d.Set("spec.zone", pick(zones))
				}
			},
			chain(move("spec.zone", "spec.zones"), rewrite("spec.zones", func(zone string) any { return []any{zone} }))))
	}
	first, last := func(items []any) any { return items[0] }, func(items []any) any { return items[len(items)-1] }
	west, twoZones := create("v1", "a", `spec: {zones: [west]}`), Patch("person", "v1", "a", `spec: {zones: [west, east]}`)

	secured := Fields{"size": Int, "tls": Object(Fields{"secret": String})}
	needsTLS := func(d Doc) { _ = d.Get("spec.tls").(map[string]any) }
	const withTLS = `spec: {size: 1, tls: {secret: web}}`
	withoutTLS := func(version string) Step { return Patch("person", version, "a", `spec: {tls: null}`) }
	run(t, Case{
		Name: "a port is dropped unless tls is set", Release: twins(listener, func(d Doc) { portNeedsTLS(Doc(d["spec"].(map[string]any))) }, nil),
		History: []Step{serverApply("v1", "a", `spec: {name: a, port: 443, tls: true}`), serverApply("v1", "b", `spec: {name: b, port: 443}`)},
		Want:    []Finding{Error(lost, "spec.port").On("default/b")},
		Proof:   []Step{Has("v1", "a", "spec.port", "443"), Lacks("v1", "b", "spec.port")},
	}, Case{
		Name: "the same in the second item of a list", Release: twins(Fields{"listeners": KeyedList("name", listener)}, inItems("spec.listeners", portNeedsTLS), nil),
		History: []Step{serverApply("v1", "a", `spec: {listeners: [{name: a, port: 443, tls: true}, {name: b, port: 80}]}`)},
		Want:    []Finding{Error(lost, "spec.listeners[*].port")},
		Proof:   []Step{Lacks("v1", "a", "spec.listeners.1.port")},
	}, Case{
		Name: "an edit is undone in one mode only",
		Release: twins(Fields{"size": Int, "mode": Enum("Auto", "Manual")}, func(d Doc) {
			if saved := d.Unstash(); saved.Text("spec.mode") == "Manual" {
				d.Copy(saved, "spec.size")
			}
		}, Doc.Stash),
		History: []Step{create("v2", "a", `spec: {size: 1, mode: Auto}`), create("v2", "b", `spec: {size: 1, mode: Manual}`)},
		Want:    []Finding{Warning(ignored, "spec.size").On("default/b")},
		Proof:   []Step{Patch("person", "v1", "b", `spec: {size: 2}`), Has("v1", "b", "spec.size", "1")},
	}, Case{
		Name: "a second item is dropped", Release: oneOf(zones, first), History: []Step{west},
		Want:  []Finding{Warning(lost, "spec.zones")},
		Proof: []Step{twoZones, Has("v1", "a", "spec.zones", `[west]`)},
	}, Case{
		Name: "a second item replaces the first", Release: oneOf(zones, last), History: []Step{west},
		Want:  []Finding{Warning(lost, "spec.zones")},
		Proof: []Step{twoZones, Has("v1", "a", "spec.zones", `[east]`)},
	}, Case{
		Name: "healthy: a second item is not allowed", Release: oneOf(oneZone, first), History: []Step{west},
		Proof: []Step{Refused("at most 1", twoZones)},
	}, Case{
		Name: "an absent struct is refused going up", Release: pair(secured, secured, strictly(UpDown(needsTLS, nil))),
		History: []Step{create("v1", "a", withTLS)},
		Want:    []Finding{Warning(failed, "spec.tls")},
		Proof:   []Step{Refused("cannot convert", withoutTLS("v1"))},
	}, Case{
		Name: "an absent struct is a panic going down", Release: twins(secured, nil, needsTLS),
		History: []Step{create("v2", "a", withTLS)},
		Want:    []Finding{Warning(failed, "spec.tls")},
		Proof:   []Step{withoutTLS("v2"), Refused("conversion webhook", Lacks("v1", "a", "spec"))},
	}, Case{
		Name:    "healthy: the struct is required",
		Release: twins(Fields{"server": Object(secured).Requiring("tls")}, nil, rewrite("spec.server", func(server map[string]any) any { needsTLS(Doc{"spec": server}); return server })),
		History: []Step{create("v2", "a", `spec: {server: {size: 1, tls: {secret: web}}}`)},
		Proof:   []Step{Refused("Required", Patch("person", "v2", "a", `spec: {server: {tls: null}}`))},
	})
}
