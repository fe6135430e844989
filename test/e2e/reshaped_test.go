package e2e

import (
	"maps"
	"net"
	"slices"
	"strconv"
	"testing"

	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

func TestReshapedFieldsAreHealthy(t *testing.T) {
	split := func(d Doc) {
		if address, ok := d.Delete("spec.address").(string); ok {
			host, port, err := net.SplitHostPort(address)
			d.Set("spec.host", orPanic(host, err))
			d.Set("spec.port", orPanic(strconv.ParseInt(port, 10, 64)))
		}
	}
	join := func(d Doc) {
		if host, port := d.Delete("spec.host"), d.Delete("spec.port"); host != nil || port != nil {
			d.Set("spec.address", net.JoinHostPort(host.(string), strconv.FormatInt(port.(int64), 10)))
		}
	}
	address, hostAndPort := Fields{"address": String}, Fields{"host": String, "port": Int}
	toList := rewrite("spec.env", func(env map[string]any) any {
		items := []any{}
		for _, name := range slices.Sorted(maps.Keys(env)) {
			items = append(items, map[string]any{"name": name, "value": env[name]})
		}
		return items
	})
	toMap := rewrite("spec.env", func(items []any) any {
		env := map[string]any{}
		for _, item := range items {
			variable := Doc(item.(map[string]any))
			env[variable.Text("name")] = variable.Text("value")
		}
		return env
	})
	disk := Object(Fields{"device": String, "size": Int})
	oneDisk := ListOf(disk)
	oneDisk.MaxItems = new(int64(1))
	swap := func(d Doc) {
		d.Move("spec.left", "spec.spare")
		d.Move("spec.right", "spec.left")
		d.Move("spec.spare", "spec.right")
	}
	sides := Fields{"left": String, "right": String}

	runFaithful(t,
		faithful{
			name: "renamed", v1: colored, v2: sized.With(Fields{"hue": String}), convert: Rename("spec.color", "spec.hue"),
			older: `{size: 3, color: red}`, newer: `{size: 4, hue: blue}`,
		},
		faithful{
			name:    "renamed in list items",
			v1:      Fields{"parts": KeyedList("name", Fields{"name": String, "color": String})},
			v2:      Fields{"parts": KeyedList("name", Fields{"name": String, "hue": String})},
			convert: UpDown(inItems("spec.parts", move("color", "hue")), inItems("spec.parts", move("hue", "color"))),
			older:   `{parts: [{name: lid, color: red}, {name: box, color: tan}]}`, newer: `{parts: [{name: lid, hue: blue}, {name: box}]}`,
		},
		faithful{
			name: "two names swapped", v1: sides, v2: sides, convert: UpDown(swap, swap),
			older: `{left: port, right: starboard}`, newer: `{left: west, right: east}`,
		},
		faithful{
			name: "nested", v1: colored, v2: sized.With(Fields{"paint": Object(Fields{"color": String})}),
			convert: UpDown(move("spec.color", "spec.paint.color"), chain(move("spec.paint.color", "spec.color"), drop("spec.paint"))),
			older:   `{size: 3, color: red}`, newer: `{size: 4, paint: {color: blue}}`,
		},
		faithful{
			name: "split", v1: address, v2: hostAndPort, convert: strictly(UpDown(split, join)),
			older: `{address: "db.example.com:5432"}`, newer: `{host: cache.example.com, port: 6379}`,
		},
		faithful{
			name: "merged", v1: hostAndPort, v2: address, convert: strictly(UpDown(join, split)),
			older: `{host: cache.example.com, port: 6379}`, newer: `{address: "db.example.com:5432"}`,
		},
		faithful{
			name: "a map becomes a keyed list",
			v1:   Fields{"env": MapOf(String)}, v2: Fields{"env": KeyedList("name", Fields{"name": String, "value": String})},
			convert: UpDown(toList, toMap),
			older:   `{env: {TZ: UTC, LANG: C}}`, newer: `{env: [{name: LANG, value: C}, {name: TZ, value: CET}]}`,
		},
		faithful{
			name: "a list of one becomes an object", v1: Fields{"disk": oneDisk}, v2: Fields{"disk": disk},
			convert: UpDown(
				func(d Doc) {
					if disks, _ := d.Delete("spec.disk").([]any); len(disks) > 0 {
						d.Set("spec.disk", disks[0])
					}
				},
				rewrite("spec.disk", func(disk map[string]any) any { return []any{disk} })),
			older: `{disk: [{device: sda, size: 20}]}`, newer: `{disk: {device: sdb, size: 40}}`,
			want: []Finding{Warning(ignored, "spec.disk").On("a-b/server-side")},
		},
		faithful{
			name: "a discriminator becomes a choice", v1: Fields{"type": Enum("memory", "disk")},
			v2: Fields{"memory": Object(nil), "disk": Object(nil)},
			convert: UpDown(
				func(d Doc) {
					if choice, ok := d.Delete("spec.type").(string); ok {
						d.Set("spec."+choice, map[string]any{})
					}
				},
				func(d Doc) {
					for _, choice := range []string{"memory", "disk"} {
						if d.Delete("spec."+choice) != nil {
							d.Set("spec.type", choice)
						}
					}
				}),
			older: `{type: memory}`, newer: `{disk: {}}`,
		},
		faithful{
			name: "names become objects", v1: Fields{"secrets": ListOf(String)}, v2: Fields{"secrets": ListOf(Object(Fields{"name": String}))},
			convert: UpDown(
				rewrite("spec.secrets", func(items []any) any {
					for i, name := range items {
						items[i] = Doc{"name": name}
					}
					return items
				}),
				rewrite("spec.secrets", func(items []any) any {
					for i, item := range items {
						items[i] = Doc(item.(map[string]any)).Text("name")
					}
					return items
				})),
			older: `{secrets: [b, a]}`, newer: `{secrets: [{name: d}, {name: c}]}`,
		},
		faithful{
			name: "a list's key is renamed", v1: Fields{"ports": KeyedList("name", Fields{"name": String, "number": Int})}, v2: Fields{"ports": KeyedList("id", Fields{"id": String, "number": Int})},
			convert: UpDown(inItems("spec.ports", move("name", "id")), inItems("spec.ports", move("id", "name"))),
			older:   `{ports: [{name: web, number: 80}, {name: dns, number: 53}]}`, newer: `{ports: [{id: ssh, number: 22}, {id: ntp, number: 123}]}`,
		},
		faithful{
			name: "a field moves to a label", v1: colored, v2: sized,
			convert: UpDown(move("spec.color", "metadata.labels.color"), move("metadata.labels.color", "spec.color")),
			older:   `{size: 3, color: red}`, newer: `{size: 4}`,
		},
		faithful{
			name: "a renamed field with one default", v1: sized.With(Fields{"color": String.Defaulting("grey")}), v2: sized.With(Fields{"hue": String.Defaulting("grey")}),
			convert: Rename("spec.color", "spec.hue"),
			older:   `{size: 3}`, olderReads: `{size: 3, color: grey}`, newer: `{size: 4, hue: red}`,
		},
	)
}

func TestRedundantFieldsAreHealthy(t *testing.T) {
	fold := func(d Doc) {
		if deprecated := d.Delete("spec.serviceAccount"); deprecated != nil && d.Get("spec.serviceAccountName") == nil {
			d.Set("spec.serviceAccountName", deprecated)
		}
	}
	successor := Fields{"serviceAccountName": String}
	members := Fields{"members": ListOf(String)}
	count := func(d Doc) {
		if list, ok := d.Get("spec.members").([]any); ok {
			d.Set("spec.count", len(list))
		}
	}
	history := func(older, newer string) []Step {
		return []Step{
			Apply("v1", "a", older), serverApply("v1", "b", older), create("v1", "c", older),
			Apply("v2", "d", newer), Touch("old-controller", "v1", "d"),
		}
	}
	run(t,
		Case{
			Name:    "a deprecated field folded into its successor",
			Release: pair(successor.With(Fields{"serviceAccount": String}), successor, UpDown(fold, nil)),
			History: history(`spec: {serviceAccount: builder}`, `spec: {serviceAccountName: deployer}`),
			Proof:   []Step{Has("v1", "a", "spec", `{serviceAccountName: builder}`)},
		},
		Case{
			Name:    "a field of the older version derived from others",
			Release: pair(members.With(Fields{"count": Int}), members, UpDown(drop("spec.count"), count)),
			History: history(`spec: {members: [a, b], count: 2}`, `spec: {members: [a, b, c]}`),
			Proof:   []Step{Has("v1", "a", "spec.count", "2"), Has("v1", "d", "spec.count", "3")},
		},
		Case{
			Name:    "a field of the storage version derived from others",
			Release: pair(members, members.With(Fields{"count": Int}), UpDown(count, drop("spec.count"))),
			History: history(`spec: {members: [a, b]}`, `spec: {members: [a, b, c], count: 3}`),
			Proof:   []Step{Has("v2", "a", "spec.count", "2"), Has("v2", "d", "spec.count", "3")},
		},
	)
}
