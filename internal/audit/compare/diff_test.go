package compare_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/schema"
	"github.com/convaudit/convaudit/internal/schematest"
)

func describe(diffs []compare.Difference) []string {
	var out []string
	for _, d := range diffs {
		line := []string{"removed", "changed", "reordered", "added"}[d.Change] + " " + d.Path.Pattern()
		if d.MovedTo != "" {
			line += " to " + d.MovedTo
		}
		out = append(out, line)
	}
	return out
}

func TestDiff(t *testing.T) {
	const (
		text     = `{type: string}`
		number   = `{type: number}`
		either   = `{x-kubernetes-int-or-string: true}`
		freeForm = `{type: object, x-kubernetes-preserve-unknown-fields: true}`
		item     = `{type: object, properties: {name: {type: string}, a: {type: string}, b: {type: string}}}`
		list     = `{type: array, items: ` + item + `}`
		keyed    = `{type: array, items: ` + item + `, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name]}`
		volume   = `{type: object, properties: {name: {type: string}, memory: ` + item + `, disk: ` + item + `}}`
	)
	changed, removed := []string{"changed spec.x"}, []string{"removed spec.x"}
	for name, tc := range map[string]struct {
		// schema, a and b are those of spec.x. An empty value is absent.
		schema, a, b string
		want         []string
	}{
		"integer and float":             {number, `2`, `2.0`, nil},
		"integers past a float64":       {number, `9007199254740993`, `9007199254740992`, changed},
		"quantities":                    {text, `1000m`, `"1"`, nil},
		"other quantities":              {text, `1Gi`, `1G`, changed},
		"releases are not quantities":   {text, `"1.10"`, `"1.1"`, changed},
		"a huge exponent":               {either, `"1e999999999"`, `"2e999999999"`, changed},
		"int or string":                 {either, `80`, `"80"`, nil},
		"durations":                     {text, `5m`, `5m0s`, nil},
		"other durations":               {text, `1500ms`, `1s`, changed},
		"timestamps":                    {text, `"2026-01-01T01:00:00+01:00"`, `"2026-01-01T00:00:00Z"`, nil},
		"documents":                     {text, `'{"a": 1, "b": [2]}'`, `"b:\n- 2\na: 1\n"`, nil},
		"a later document differs":      {text, `"a: 1\n---\nb: 1\n"`, `"a: 1\n---\nb: 2\n"`, changed},
		"prose":                         {text, `"one\ntwo"`, `"one two"`, changed},
		"letter case":                   {text, `Web`, `web`, changed},
		"zero and absent":               {number, `0`, ``, nil},
		"zero against a default":        {`{type: integer, default: 1}`, `0`, ``, removed},
		"the default and absent":        {`{type: integer, default: 1}`, `1`, ``, nil},
		"a value and a blank":           {text, `a`, `""`, removed},
		"an empty struct":               {item, `{name: ""}`, ``, nil},
		"the highest node":              {item, `{a: x, b: z}`, ``, removed},
		"an empty selector":             {`{type: object, properties: {matchLabels: {type: object, additionalProperties: {type: string}}}}`, `{}`, ``, removed},
		"an option that is picked":      {volume, `{name: v, memory: {}}`, `{name: v}`, []string{"removed spec.x.memory"}},
		"a Go duration that is not set": {text, ``, `0s`, nil},
		"an option that is not":         {volume, `{memory: {}, disk: {a: x}}`, `{disk: {a: x}}`, nil},
		"a null in free-form content":   {freeForm, `{keep: 1, drop: null}`, `{keep: 1}`, []string{"removed spec.x.drop"}},
		"a field in its old spelling":   {item, `{name: p, TLS-Mode: x}`, `{name: p}`, []string{"removed spec.x.TLS-Mode"}},
		"a null timestamp":              {freeForm, `{metadata: {creationTimestamp: null}}`, `{metadata: {}}`, nil},
		"an empty map entry":            {`{type: object, additionalProperties: {type: string}}`, `{secret: ""}`, `{}`, []string{"removed spec.x.*"}},
		"a set has no order":            {`{type: array, items: {type: string}, x-kubernetes-list-type: set}`, `[a, b]`, `[b, a]`, nil},
		"a list has":                    {`{type: array, items: {type: string}}`, `[a, b, c]`, `[c, a, b]`, []string{"reordered spec.x"}},
		"keyed items move":              {keyed, `[{name: p, a: x}, {name: q}]`, `[{name: q}, {name: p}]`, []string{"removed spec.x[*].a"}},
		"an item is dropped":            {list, `[{a: p}, {a: q}, {a: r}]`, `[{a: p}, {a: r}]`, []string{"removed spec.x[*]"}},
		"a loss makes twins":            {list, `[{a: p, b: x}, {a: p}]`, `[{a: p}, {a: p}]`, []string{"removed spec.x[*].b"}},
		"a value moves to its sibling":  {list, `[{name: p, a: x}]`, `[{name: p, b: x}]`, []string{"removed spec.x[*].a to b"}},
		"a value appears":               {text, ``, `a`, []string{"added spec.x"}},
	} {
		t.Run(name, func(t *testing.T) {
			v := schematest.Version(t, `{type: object, properties: {x: `+tc.schema+`}}`)
			object := func(value string) map[string]any {
				if value == "" {
					return schematest.Object(t, `{}`)
				}
				return schematest.Object(t, `{x: `+value+`}`)
			}
			if diff := cmp.Diff(tc.want, describe(compare.Diff(object(tc.a), object(tc.b), v.Schema))); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

const routes = `{type: object, properties: {routes: {type: array, items: {type: object, properties: {to: {type: string}, via: {type: string}, id: {type: integer}}}}}}`

func TestMissingAllowsWhatOthersAdd(t *testing.T) {
	v := schematest.Version(t, routes)
	applied := schematest.Object(t, `{routes: [{to: a}, {to: b, via: x}]}`)
	live := schematest.Object(t, `{routes: [{to: local, id: 1}, {to: a, id: 2}, {to: b, id: 3}]}`)
	diffs := compare.Missing(applied, live, v.Schema)
	if len(diffs) != 1 || diffs[0].Path.String() != "spec.routes[1].via" || diffs[0].Path.InSecond().String() != "spec.routes[2].via" {
		t.Errorf("got %+v, want only the second item's via, which is the third item now", diffs)
	}
}

func longList(n int, r *rand.Rand) map[string]any {
	items := make([]any, n)
	for i := range items {
		items[i] = map[string]any{"to": fmt.Sprint("net-", i), "via": fmt.Sprint("gateway-", r.IntN(3))}
	}
	return map[string]any{"spec": map[string]any{"routes": items}}
}

// However a list's items are filled in and added to, the one loss is found.
func TestMissingFindsOneLossInAnyList(t *testing.T) {
	v := schematest.Version(t, routes)
	r := rand.New(rand.NewPCG(1, 2))
	list := schema.Path{}.Field("spec").Field("routes")
	for range 200 {
		n := 1 + r.IntN(60)
		applied := longList(n, r)
		lost := list.Item(r.IntN(n)).Field("via")
		live := lost.Remove(applied)
		for i := range n {
			live = list.Item(i).Field("id").Set(live, int64(i+1))
		}
		for range r.IntN(3) {
			live = list.Item(-1).Set(live, map[string]any{"to": "added"})
		}
		if diffs := compare.Missing(applied, live, v.Schema); len(diffs) != 1 || diffs[0].Path.String() != lost.String() {
			t.Fatalf("got %v, want %s alone", describe(diffs), lost)
		}
	}
}

func BenchmarkShuffledList(b *testing.B) {
	v := schematest.Version(b, routes)
	for _, n := range []int{1000, 10000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			r := rand.New(rand.NewPCG(1, 2))
			before, after := longList(n, r), longList(n, r)
			items := after["spec"].(map[string]any)["routes"].([]any)
			r.Shuffle(n, func(i, j int) { items[i], items[j] = items[j], items[i] })
			for b.Loop() {
				compare.Diff(before, after, v.Schema)
			}
		})
	}
}
