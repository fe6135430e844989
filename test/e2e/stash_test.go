package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"strings"
	"testing"

	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
	"github.com/convaudit/convaudit/test/testenv"
)

func TestFaultyStash(t *testing.T) {
	stashColor := chain(Doc.Stash, drop("spec.color"))
	discardStash := func(d Doc) { d.Unstash() }

	port := Fields{"name": String, "number": Int}
	byPosition := func(list func(Fields) Schema) Release {
		return pair(Fields{"ports": list(port)}, Fields{"ports": list(port.With(Fields{"protocol": String}))}, UpDown(
			func(d Doc) {
				saved := d.Unstash().Items("spec.ports")
				for i, item := range d.Items("spec.ports") {
					if i < len(saved) {
						item.Copy(saved[i], "protocol")
					}
				}
			},
			chain(Doc.Stash, inItems("spec.ports", drop("protocol")))))
	}
	wrongItem := func(name string, list func(Fields) Schema) Case {
		return Case{
			Name: "restored by position/" + name, Release: byPosition(list),
			History: []Step{Apply("v2", "a", `spec: {ports: [{name: dns, number: 53, protocol: UDP}, {name: web, number: 80, protocol: TCP}]}`)},
			Want:    []Finding{Warning(ignored, "spec.ports").Or(moved).Below()},
			Proof: []Step{
				Patch("person", "v1", "a", `spec: {ports: [{name: web, number: 80}]}`),
				Has("v2", "a", "spec.ports", `[{name: web, number: 80, protocol: UDP}]`),
			},
		}
	}

	run(t,
		Case{
			Name: "never restored", Release: pair(sized, colored, UpDown(discardStash, stashColor)),
			History: []Step{Apply("v2", "a", red)},
			Want:    []Finding{Warning(lost, "spec.color")},
			Proof:   wiped("spec.color", "red"),
		},
		Case{
			Name: "never restored nor removed", Release: pair(sized, colored, UpDown(nil, stashColor)),
			History: []Step{create("v2", "a", red)},
			Want:    []Finding{Warning(lost, "spec.color")},
			Proof:   wiped("spec.color", "red"),
		},
		Case{
			Name: "never restored from older storage", Release: storing("v1", pair(sized, colored, UpDown(discardStash, stashColor))),
			History: []Step{serverApply("v2", "a", red)},
			Want:    []Finding{Error(lost, "spec.color")},
			Proof:   []Step{Lacks("v2", "a", "spec.color")},
		},
		wrongItem("atomic list", func(item Fields) Schema { return ListOf(Object(item)) }),
		wrongItem("keyed list", func(item Fields) Schema { return KeyedList("name", item) }),
		Case{
			Name:    "overrides an edit of spec",
			Release: pair(sized, colored, UpDown(func(d Doc) { saved := d.Unstash(); d.Copy(saved, "spec.color"); d.Copy(saved, "spec.size") }, stashColor)),
			History: []Step{create("v2", "a", red)},
			Want:    []Finding{Warning(ignored, "spec.size")},
			Proof:   []Step{Patch("person", "v1", "a", `spec: {size: 9}`), Has("v1", "a", "spec.size", "3")},
		},
		Case{
			Name: "covers a blank in a declared field", Release: twins(colored, restore("spec.color"), stashColor),
			History: []Step{create("v2", "a", red)},
			Want:    []Finding{Alarm(lost, "spec.color")},
			Proof:   []Step{Has("v2", "a", "spec.color", "red"), Lacks("v1", "a", "spec.color")},
		},
		Case{
			Name:    "a stash in older storage overrides edits",
			Release: storing("v1", pair(sized, colored, UpDown(func(d Doc) { s := d.Unstash(); d.Copy(s, "spec.color"); d.Copy(s, "spec.size") }, chain(Doc.Stash, drop("spec.color"))))),
			History: []Step{create("v2", "a", red)},
			Want:    []Finding{Alarm(ignored, "spec.size")},
			Proof:   []Step{Patch("person", "v1", "a", `spec: {size: 9}`), Has("v2", "a", "spec.size", "3")},
		},
	)
}

func TestWorkingStashesAreHealthy(t *testing.T) {
	stashAs := func(encode, decode func(string) string) testenv.Converter {
		const key = "example.com/color"
		return UpDown(
			func(d Doc) {
				if saved := d.TakeAnnotation(key); saved != "" {
					d.Set("spec.color", decode(saved))
				}
			},
			func(d Doc) {
				if color, ok := d.Delete("spec.color").(string); ok {
					d.Annotate(key, encode(color))
				}
			})
	}
	pack := func(text string) string {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		orPanic(io.WriteString(w, text))
		orPanic(0, w.Close())
		return base64.StdEncoding.EncodeToString(packed.Bytes())
	}
	unpack := func(text string) string {
		r := orPanic(gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(text))))
		return string(orPanic(io.ReadAll(r)))
	}
	newerColor := func(name string, convert testenv.Converter) faithful {
		return faithful{name: name, v1: sized, v2: colored, convert: strictly(convert), older: `{size: 3}`, newer: `{size: 4, color: red}`}
	}
	port := Fields{"name": String, "number": Int}
	restoreByName := func(d Doc) {
		for _, saved := range d.Unstash().Items("spec.ports") {
			for _, item := range d.Items("spec.ports") {
				if item["name"] == saved["name"] {
					item.Copy(saved, "protocol")
				}
			}
		}
	}
	runFaithful(t,
		newerColor("the whole object as JSON", UpDown(restore("spec.color"), chain(Doc.Stash, drop("spec.color")))),
		newerColor("one field as text", stashAs(strings.Clone, strings.Clone)),
		newerColor("compressed", stashAs(pack, unpack)),
		faithful{
			name: "of a field that only the older version has", v1: colored, v2: sized,
			convert: UpDown(chain(Doc.Stash, drop("spec.color")), restore("spec.color")),
			older:   `{size: 3, color: red}`, newer: `{size: 4}`,
		},
		faithful{
			name: "restored by key", v1: Fields{"ports": KeyedList("name", port)}, v2: Fields{"ports": KeyedList("name", port.With(Fields{"protocol": String}))},
			convert: UpDown(restoreByName, chain(Doc.Stash, inItems("spec.ports", drop("protocol")))),
			older:   `{ports: [{name: web, number: 80}]}`,
			newer:   `{ports: [{name: dns, number: 53, protocol: UDP}, {name: web, number: 80, protocol: TCP}]}`,
		},
		faithful{
			name: "the rest of a list of which the older version shows one", v1: Fields{"zone": String}, v2: Fields{"zones": ListOf(String)},
			convert: UpDown(
				func(d Doc) {
					saved, _ := d.Unstash().Get("spec.zones").([]any)
					if zone := d.Delete("spec.zone"); zone != nil {
						d.Set("spec.zones", append([]any{zone}, saved[min(1, len(saved)):]...))
					}
				},
				chain(Doc.Stash, func(d Doc) {
					if zones, _ := d.Delete("spec.zones").([]any); len(zones) > 0 {
						d.Set("spec.zone", zones[0])
					}
				})),
			older: `{zone: a}`, newer: `{zones: [b, c, d]}`,
		},
		faithful{
			name: "an enum member that the older version approximates", v1: Fields{"tier": Enum("basic", "premium")}, v2: Fields{"tier": Enum("basic", "premium", "ultra")},
			convert: UpDown(
				func(d Doc) {
					if d.Unstash().Text("spec.tier") == "ultra" && d.Text("spec.tier") == "premium" {
						d.Set("spec.tier", "ultra")
					}
				},
				chain(Doc.Stash, rewrite("spec.tier", func(tier string) any { return strings.Replace(tier, "ultra", "premium", 1) }))),
			older: `{tier: basic}`, newer: `{tier: ultra}`,
		},
		faithful{
			name: "of a field with a default", v1: sized, v2: sized.With(Fields{"color": String.Defaulting("grey")}),
			convert: UpDown(restore("spec.color"), chain(Doc.Stash, drop("spec.color"))),
			older:   `{size: 3}`, newer: `{size: 4, color: red}`,
		},
	)
}
