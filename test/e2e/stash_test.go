package e2e

import (
	"testing"

	. "github.com/convaudit/convaudit/test/cases" //nolint:revive,staticcheck // The tables are written in its vocabulary.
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
	)
}
