package e2e

import (
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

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
		faithful{
			name: "a unit changed in place", v1: Fields{"timeout": Int}, v2: Fields{"timeout": String},
			convert: strictly(UpDown(
				rewrite("spec.timeout", func(n int64) any { return (time.Duration(n) * time.Second).String() }),
				rewrite("spec.timeout", func(text string) any { return int64(orPanic(time.ParseDuration(text)).Seconds()) }))),
			older: `{timeout: 300}`, newer: `{timeout: 1m30s}`,
		},
		faithful{
			name: "a fraction as a percentage", v1: Fields{"share": Number}, v2: Fields{"share": Int},
			convert: UpDown(
				rewrite("spec.share", func(f float64) any { return int64(math.Round(f * 100)) }),
				rewrite("spec.share", func(n int64) any { return float64(n) / 100 })),
			older: `{share: 0.25}`, newer: `{share: 40}`,
		},
		faithful{
			name: "a number as a string", v1: Fields{"port": String}, v2: Fields{"port": Int},
			convert: strictly(UpDown(
				rewrite("spec.port", func(text string) any { return orPanic(strconv.ParseInt(text, 10, 64)) }),
				rewrite("spec.port", func(n int64) any { return fmt.Sprint(n) }))),
			older: `{port: "8080"}`, newer: `{port: 443}`,
		},
		faithful{
			name: "a list as comma-separated text", v1: Fields{"zones": String}, v2: Fields{"zones": ListOf(String)},
			convert: UpDown(
				rewrite("spec.zones", func(text string) any { return strings.Split(text, ",") }),
				rewrite("spec.zones", func(zones []any) any { return strings.ReplaceAll(strings.Trim(fmt.Sprint(zones), "[]"), " ", ",") })),
			older: `{zones: "b,a"}`, newer: `{zones: [d, c]}`,
		},
		faithful{
			name: "text as base64", v1: Fields{"script": String}, v2: Fields{"script": String},
			convert: strictly(UpDown(
				rewrite("spec.script", func(text string) any { return base64.StdEncoding.EncodeToString([]byte(text)) }),
				rewrite("spec.script", func(text string) any { return string(orPanic(base64.StdEncoding.DecodeString(text))) }))),
			older: `{script: reboot}`, newer: `{script: aGFsdA==}`,
		},
		faithful{
			name: "a boolean inverted/false on one side", v1: Fields{"disabled": Bool}, v2: Fields{"enabled": Bool.Defaulting(true)},
			convert: UpDown(
				func(d Doc) { d.Set("spec.enabled", d.Delete("spec.disabled") != true) },
				func(d Doc) {
					if d.Delete("spec.enabled") == false {
						d.Set("spec.disabled", true)
					}
				}),
			older: `{disabled: false}`, olderReads: `{}`, newer: `{enabled: false}`,
		},
		faithful{
			name: "a boolean becomes an enum", v1: Fields{"tls": Bool}, v2: Fields{"tls": Enum("On", "Off")},
			convert: UpDown(
				rewrite("spec.tls", func(on bool) any { return map[bool]string{true: "On", false: "Off"}[on] }),
				rewrite("spec.tls", func(mode string) any { return mode == "On" })),
			older: `{tls: false}`, newer: `{tls: "Off"}`,
		},
	)
}
