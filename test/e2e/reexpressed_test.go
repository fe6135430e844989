package e2e

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	. "github.com/convaudit/convaudit/test/cases" //nolint:revive,staticcheck // The tables are written in its vocabulary.
	"github.com/convaudit/convaudit/test/testenv"
)

// faithful is a converter that loses nothing, with a spec to write at each version.
type faithful struct {
	name         string
	v1, v2       Fields
	convert      testenv.Converter
	older, newer string
	// olderReads and newerReads are their canonical forms, where those differ.
	olderReads, newerReads string
}

// runFaithful writes each spec in each way, and has some objects written again
// at the other version. It does so with either version as the storage version.
func runFaithful(t *testing.T, table ...faithful) {
	t.Helper()
	var all []Case
	for _, f := range table {
		var c Case
		for way, write := range writers {
			older, newer := "a/"+way, "a-b/"+way
			c.History = append(c.History, write("v1", older, "spec: "+f.older), write("v2", newer, "spec: "+f.newer))
			if way != "created" {
				c.History = append(c.History, Patch("controller", "v2", older, `status: {phase: Ready}`), Touch("old-controller", "v1", newer))
			}
			c.Proof = append(c.Proof,
				Touch("prover", "v2", older), Has("v1", older, "spec", cmp.Or(f.olderReads, f.older)),
				Touch("prover", "v1", newer), Has("v2", newer, "spec", cmp.Or(f.newerReads, f.newer)))
		}
		for _, storage := range []string{"v1", "v2"} {
			c.Name, c.Release = f.name+"/storing "+storage, storing(storage, pair(f.v1, f.v2, f.convert))
			all = append(all, c)
		}
	}
	run(t, all...)
}

// strictly turns a panic of a converter into its refusal.
func strictly(convert testenv.Converter) testenv.Converter {
	return func(obj map[string]any, from, to string) (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("cannot convert: %v", cause)
			}
		}()
		return convert(obj, from, to)
	}
}

func orPanic[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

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
		},
	)
}

func TestValuesInAnotherFormAreHealthy(t *testing.T) {
	respell := func(spellings map[string]string) func(Doc) {
		return rewrite("spec.pull", func(policy string) any { return spellings[policy] })
	}
	not := func(path string) func(Doc) { return rewrite(path, func(b bool) any { return !b }) }
	parse := rewrite("spec.config", func(text string) any { return Parse(text).(map[string]any) })
	type typed struct {
		CPU      *resource.Quantity `json:"cpu,omitempty"`
		Timeout  *metav1.Duration   `json:"timeout,omitempty"`
		Since    *metav1.Time       `json:"since,omitempty"`
		Paused   bool               `json:"paused,omitempty"`
		Priority int64              `json:"priority"`
		Serial   int64              `json:"serial,omitempty"`
		Tags     []string           `json:"tags"`
	}
	typedFields := Fields{"cpu": IntOrString, "timeout": String, "since": Time, "paused": Bool, "priority": Int, "serial": Int, "tags": ListOf(String)}
	const uncanonical = `{cpu: 1000m, timeout: 5m, since: "2026-06-01T02:00:00+02:00", paused: false, serial: 9007199254740993, tags: []}`
	const canonical = `{cpu: "1", timeout: 5m0s, since: "2026-06-01T00:00:00Z", priority: 0, serial: 9007199254740993, tags: []}`
	sortTags := rewrite("spec.tags", func(tags []any) any {
		return slices.SortedFunc(slices.Values(tags), func(a, b any) int { return strings.Compare(a.(string), b.(string)) })
	})

	runFaithful(t,
		faithful{
			name: "a duration as seconds", v1: Fields{"timeout": String}, v2: Fields{"timeoutSeconds": Int},
			convert: strictly(UpDown(
				chain(rewrite("spec.timeout", func(text string) any { return int64(orPanic(time.ParseDuration(text)).Seconds()) }),
					move("spec.timeout", "spec.timeoutSeconds")),
				chain(rewrite("spec.timeoutSeconds", func(n int64) any { return (time.Duration(n) * time.Second).String() }),
					move("spec.timeoutSeconds", "spec.timeout")))),
			older: `{timeout: 5m0s}`, newer: `{timeoutSeconds: 90}`,
		},
		faithful{
			name: "an enum respelled", v1: Fields{"pull": Enum("always", "if-missing")}, v2: Fields{"pull": Enum("Always", "IfNotPresent")},
			convert: UpDown(
				respell(map[string]string{"always": "Always", "if-missing": "IfNotPresent"}),
				respell(map[string]string{"Always": "always", "IfNotPresent": "if-missing"})),
			older: `{pull: if-missing}`, newer: `{pull: Always}`,
		},
		faithful{
			name: "a boolean inverted", v1: Fields{"disabled": Bool}, v2: Fields{"enabled": Bool},
			convert: UpDown(
				chain(not("spec.disabled"), move("spec.disabled", "spec.enabled")),
				chain(not("spec.enabled"), move("spec.enabled", "spec.disabled"))),
			older: `{disabled: true}`, newer: `{enabled: true}`,
		},
		faithful{
			name: "a document as a JSON string", v1: Fields{"config": String}, v2: Fields{"config": FreeForm},
			convert: strictly(UpDown(parse, rewrite("spec.config", func(config map[string]any) any { return Encode(config) }))),
			older:   `{config: '{ "workers": 4, "log": {"level": "debug"} }'}`, newer: `{config: {workers: 2, peers: [a, b]}}`,
			olderReads: `{config: '{"log":{"level":"debug"},"workers":4}'}`,
		},
		faithful{
			name: "a document as a YAML string", v1: Fields{"config": String}, v2: Fields{"config": FreeForm},
			convert: strictly(UpDown(parse, rewrite("spec.config", func(config map[string]any) any { return string(orPanic(yaml.Marshal(config))) }))),
			older:   `{config: "workers: 4\nlog: {level: debug}\n"}`, newer: `{config: {workers: 2, peers: [a, b]}}`,
			olderReads: `{config: "log:\n  level: debug\nworkers: 4\n"}`,
		},
		faithful{
			name: "Go types", v1: typedFields, v2: typedFields, convert: strictly(UpDown(Through[typed](), Through[typed]())),
			older: uncanonical, newer: uncanonical, olderReads: canonical, newerReads: canonical,
		},
		faithful{
			name: "a set sorted", v1: Fields{"tags": SetOf(String)}, v2: Fields{"tags": SetOf(String)}, convert: UpDown(sortTags, sortTags),
			older: `{tags: [web, blue, eu]}`, newer: `{tags: [zone, app]}`,
			olderReads: `{tags: [blue, eu, web]}`, newerReads: `{tags: [app, zone]}`,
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
