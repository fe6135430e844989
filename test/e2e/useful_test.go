package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/internal/scan"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

// The cases here hold a finding to what the evidence supports, and to words that help.

// says fails unless the report has a finding at a path with some severity, whose message has all the words.
func says(t *testing.T, report *audit.Report, severity v1alpha1.Severity, path string, words ...string) audit.Finding {
	t.Helper()
	for _, f := range report.Findings {
		if f.Severity == severity && f.Path == path && !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(f.Message, word) }) {
			return f
		}
	}
	t.Fatalf("no %s at %s says %q: %s", severity, path, words, Encode(findingsOf(report)))
	return audit.Finding{}
}

func TestSeverityFollowsTheWriters(t *testing.T) {
	narrow := pair(sized.With(Fields{"color": Enum("blue")}), colored, UpDown(nil, nil))
	poisoned := twins(colored, nil, nil)
	poisoned.Convert = func(obj map[string]any, _, _ string) error {
		if Doc(obj).Text("spec.color") == "red" {
			return errors.New("no red")
		}
		return nil
	}
	frozen := pair(sized, sized, UpDown(restore("spec.size"), Doc.Stash))
	object, other := create("v2", "a", red), create("v1", "b", `spec: {size: 1}`)
	status := Patch("controller", "v1", "a", `status: {phase: Ready}`)
	with := func(name string, release Release, want Finding, history ...Step) Case {
		return Case{Name: name, Release: release, History: history, Want: []Finding{want}}
	}
	small := create("v2", "a", `spec: {size: 3}`)
	run(t,
		with("invalid where nobody writes", narrow, Warning(invalid, "spec.color"), object),
		with("invalid where only the status is written", narrow, Warning(invalid, "spec.color"), object, status),
		with("invalid where somebody writes", narrow, Error(invalid, "spec.color").By("installer").On("default/a"), object, other),
		with("unreadable where nobody writes", poisoned, Warning(failed, ""), object, create("v2", "b", `spec: {size: 1}`)),
		with("unreadable where somebody writes", poisoned, Error(failed, "").By("installer").On("default/a"), other, object),
		with("edits are undone where only the status is written", frozen, Warning(ignored, "spec.size"), small, status),
		with("edits are undone where only a label is written", frozen, Warning(ignored, "spec.size"), small, Touch("controller", "v1", "a")),
		with("edits are undone where the spec is written", frozen, Error(ignored, "spec.size").By("installer"), small, other),
	)
}

func TestAMapThatBecomesAtomic(t *testing.T) {
	granular, atomic := MapOf(String), MapOf(String)
	atomic.XMapType = new("atomic")
	const both = `spec: {size: 1, tags: {a: x, b: z}}`
	spec := func(tags Schema) Fields { return sized.With(Fields{"tags": tags}) }
	removed := []Step{Apply("v1", "a", both), Patch("person", "v1", "a", `spec: {tags: {b: null}}`), Upgrade(single(spec(atomic)))}
	run(t,
		Case{Name: "healthy: a key was removed before", Release: single(spec(granular)), History: removed},
		Case{Name: "healthy: and the object written since", Release: single(spec(granular)), History: append(slices.Clone(removed), Patch("person", "v1", "a", `spec: {size: 2}`))},
		Case{
			Name: "the converter drops a key", Release: twins(spec(atomic), drop("spec.tags.b"), nil),
			History: []Step{Apply("v1", "a", both), Patch("person", "v1", "a", `spec: {size: 2}`)},
			Want:    []Finding{Error(lost, "spec.tags").Below()}, Proof: []Step{Lacks("v1", "a", "spec.tags.b")},
		},
	)
}

func TestARuleForbidsWhatTheStashCarries(t *testing.T) {
	job := Object(Fields{"mode": Enum("Once", "Cron"), "schedule": String})
	stashing := func(name string, v1 Schema, want ...Finding) Case {
		return Case{
			Name: name, Want: want, History: []Step{create("v2", "a", `spec: {job: {mode: Once, schedule: daily}}`)},
			Release: pair(Fields{"job": v1}, Fields{"job": job}, UpDown(func(d Doc) {
				if saved := d.Unstash(); d.Text("spec.job.mode") == "Once" && d.Get("spec.job.schedule") == nil {
					d.Copy(saved, "spec.job.schedule")
				}
			}, func(d Doc) {
				if d.Text("spec.job.mode") == "Once" {
					chain(Doc.Stash, drop("spec.job.schedule"))(d)
				}
			})),
			Proof: []Step{Lacks("v1", "a", "spec.job.schedule"), survives("v2", "v1", "a")},
		}
	}
	run(t,
		stashing("healthy: a rule forbids it", job.Satisfying("self.mode == 'Cron' || !has(self.schedule)")),
		stashing("nothing forbids it", job, Warning(lost, "spec.job.schedule")))
}

func TestADocumentInAString(t *testing.T) {
	type typed struct {
		Name    string         `json:"name,omitempty"`
		Debug   bool           `json:"debug,omitempty"`
		Plugins []string       `json:"plugins,omitempty"`
		Extra   map[string]any `json:"extra,omitempty"`
	}
	rewritten := func(name, config string, edit func(Doc), want ...Finding) Case {
		return Case{
			Name: name, Want: want, History: []Step{Apply("v1", "a", Encode(Doc{"spec": Doc{"config": config}}))},
			Release: twins(Fields{"config": String}, rewrite("spec.config", func(text string) any {
				var parsed map[string]any
				if yaml.Unmarshal([]byte(text), &parsed) != nil {
					return text
				}
				holder := Doc{"spec": parsed}
				edit(holder)
				return string(orPanic(yaml.Marshal(holder["spec"])))
			}), nil),
			Proof: []Step{Has("v1", "a", "spec.config", `"name: web\n"`)},
		}
	}
	run(t,
		rewritten("healthy: an empty list is left out", "plugins: []\nname: web\n", drop("spec.plugins")),
		rewritten("healthy: a Go type leaves out its zeros", "name: web\ndebug: false\nextra: {}\n", Through[typed]()),
		rewritten("a list is left out", "plugins: [a]\nname: web\n", drop("spec.plugins"), Error(changed, "spec.config")),
		rewritten("an empty option is left out of free-form content", "name: web\ngrpc: {}\n", drop("spec.grpc"), Error(changed, "spec.config")),
	)
}

func TestOnlyTheLostMembersAreNamed(t *testing.T) {
	whole := Fields{"box": Object(Fields{"keep": String, "a": String, "b": String})}
	kept := Fields{"box": Object(Fields{"keep": String})}
	forget := chain(drop("spec.box.a"), drop("spec.box.b"))
	const content = `spec: {box: {a: x, b: z}}`
	members := []Finding{Alarm(lost, "spec.box.a"), Alarm(lost, "spec.box.b")}
	run(t, forEachWriter(func(write writer) []Case {
		gone := []Step{Touch("old", "v1", "a"), Lacks("v2", "a", "spec.box.a"), Patch("old", "v1", "a", `spec: {box: {keep: k}}`), Has("v2", "a", "spec.box.keep", "k")}
		return []Case{
			{Name: "on the way in", Release: pair(whole, kept, UpDown(forget, nil)), History: []Step{write("v1", "a", content)}, Want: members, Proof: gone},
			{Name: "with the emptied struct", Release: pair(whole, kept, UpDown(chain(forget, dropEmpty("spec.box")), nil)), History: []Step{write("v1", "a", content)}, Want: members, Proof: gone},
			{Name: "at risk", Release: pair(kept, whole, UpDown(nil, forget)), History: []Step{write("v2", "a", content)}, Want: members, Proof: gone},
			{Name: "forgotten", Release: twins(whole, nil, forget), History: []Step{write("v2", "a", content)}, Want: members, Proof: gone},
			{Name: "pruned", Release: single(whole), History: []Step{write("v1", "a", content), Upgrade(single(kept))}, Want: members},
			{Name: "the whole struct", Release: twins(whole, nil, drop("spec.box")), History: []Step{write("v2", "a", content)}, Want: []Finding{Alarm(lost, "spec.box")}},
		}
	})...)
}

func TestOneFaultIsToldOnce(t *testing.T) {
	t.Parallel()
	t.Run("a shared type", func(t *testing.T) {
		t.Parallel()
		v1, v2, spec := Fields{}, Fields{}, Doc{}
		for letter := 'a'; letter <= 'z'; letter++ {
			name := string(letter) + "Ref"
			v1[name], v2[name], spec[name] = Object(Fields{"name": String}), Object(Fields{"name": String, "namespace": String}), Doc{"name": "n", "namespace": "other"}
		}
		in := install(t, env, Case{
			Name: "shared", Release: pair(v1, v2, UpDown(nil, inItems("spec", drop("namespace")))),
			History: []Step{create("v2", "a", Encode(Doc{"spec": spec}))}, Want: []Finding{Warning(lost, "spec.aRef.namespace")},
		})
		if f := says(t, verifyWithProofs(t, in), v1alpha1.SeverityWarning, "spec.aRef.namespace", "25 more places"); len(f.AlsoAt) != 25 || f.AlsoAt[24] != "spec.zRef.namespace" {
			t.Errorf("the other places are %q", f.AlsoAt)
		}
		// A rule for one place hides no other.
		in.Want = []Finding{Warning(lost, "spec.bRef.namespace")}
		verify(t, in, scanWith(t, in, scan.Request{Ignore: []v1alpha1.IgnoreRule{{Path: "spec.aRef", Because: "unused"}}}))
		must(t, in.Do(t.Context(), wiped("spec.zRef.namespace", "other")...))
	})
	t.Run("keys of their own", func(t *testing.T) {
		t.Parallel()
		declared := Object(Fields{"level": Int})
		open := declared
		open.XPreserveUnknownFields = new(true)
		in := install(t, env, Case{
			Name: "keys", Release: single(Fields{"config": open}), Want: []Finding{Error(lost, "spec.config.*")},
			History: []Step{
				populate("v1", 26, func(i int) string {
					return fmt.Sprintf(`spec: {config: {level: 1, first%[1]c: x, team%[1]cx: x, other%[1]cy: x}}`, 'A'+i)
				}),
				Upgrade(single(Fields{"config": declared})),
			},
		})
		if f := verifyWithProofs(t, in).Findings[0]; f.ObjectCount != 26 || strings.Contains(Encode(f.Finding), "team") {
			t.Errorf("want all objects and no key: %s", Describe(f.Finding))
		}
	})
}

func TestAListRestoredWholeHasMovedNothing(t *testing.T) {
	port := Fields{"name": String, "number": Int}
	network := func(item Fields) Fields { return Fields{"network": Object(Fields{"ports": ListOf(Object(item))})} }
	run(t, Case{
		Name:    "frozen",
		Release: pair(network(port), network(port.With(Fields{"protocol": String})), UpDown(restore("spec.network"), chain(Doc.Stash, inItems("spec.network.ports", drop("protocol"))))),
		History: []Step{create("v2", "a", `spec: {network: {ports: [{name: dns, number: 53, protocol: UDP}, {name: web, number: 80, protocol: TCP}]}}`)},
		Want:    []Finding{Warning(ignored, "spec.network").Below()},
		Proof: []Step{
			Patch("person", "v1", "a", `spec: {network: {ports: [{name: web, number: 80}, {name: dns, number: 53}]}}`),
			Has("v2", "a", "spec.network.ports.0", `{name: dns, number: 53, protocol: UDP}`),
		},
	})
}

func TestMessages(t *testing.T) {
	t.Parallel()
	t.Run("a null that kubectl leaves out", func(t *testing.T) {
		t.Parallel()
		in := install(t, env, Case{Name: "null", Release: twins(Fields{"config": FreeForm}, nil, nil), History: []Step{
			Apply("v1", "a", `spec: {config: {grpc: null, level: 1}}`), Lacks("v1", "a", "spec.config.grpc"),
		}})
		says(t, verifyWithProofs(t, in), v1alpha1.SeverityInfo, "spec.config.*", "null", "client-side apply")
	})
	t.Run("the rule that is broken", func(t *testing.T) {
		t.Parallel()
		loose := Object(Fields{"min": Int, "max": Int})
		strict := loose
		strict.XValidations = apiextensionsv1.ValidationRules{
			{Rule: "self.min > 0"},
			{Rule: "self.min <= self.max", Message: "max is too small", MessageExpression: "self.min == 4711 ? 'min is 4711' : 'other'"},
		}
		in := install(t, env, Case{
			Name: "rule", Release: pair(Fields{"range": strict}, Fields{"range": loose}, UpDown(nil, nil)),
			History: []Step{create("v2", "a", `spec: {range: {min: 4711, max: 1}}`)}, Want: []Finding{Warning(invalid, "spec.range")},
		})
		if f := says(t, verifyWithProofs(t, in), v1alpha1.SeverityWarning, "spec.range", "self.min <= self.max", "max is too small"); strings.Contains(f.Message, "4711") {
			t.Errorf("the message has a value: %s", f.Message)
		}
	})
	t.Run("a field that nobody uses", func(t *testing.T) {
		t.Parallel()
		embedded := Fields{"config": Object(Fields{"apiVersion": String, "kind": String, "name": String})}
		in := install(t, env, Case{
			Name: "unused", Release: twins(embedded, chain(drop("spec.config.apiVersion"), drop("spec.config.kind")), nil),
			History: []Step{Apply("v1", "a", `spec: {config: {name: x}}`)},
		})
		says(t, verifyWithProofs(t, in), v1alpha1.SeverityInfo, "spec.config.kind")
		must(t, in.Do(t.Context(), Apply("v1", "a", `spec: {config: {name: x, kind: Config}}`), Lacks("v1", "a", "spec.config.kind")))
		in.Want = []Finding{Error(lost, "spec.config.kind")}
		verifyWithProofs(t, in)
	})
	t.Run("a member that nobody uses", func(t *testing.T) {
		t.Parallel()
		in := install(t, env, Case{
			Name:    "member",
			Release: pair(Fields{"tier": Enum("basic", "gold")}, Fields{"tier": Enum("basic", "gold", "ultra")}, UpDown(nil, replacing("spec.tier", "ultra", "gold"))),
			History: []Step{create("v2", "a", `spec: {tier: basic}`)},
		})
		says(t, verifyWithProofs(t, in), v1alpha1.SeverityInfo, "spec.tier", `"ultra"`)
		must(t, in.Do(t.Context(), Patch("person", "v2", "a", `spec: {tier: ultra}`), Touch("old", "v1", "a"), Has("v2", "a", "spec.tier", "gold")))
	})
	t.Run("the remedy starts with what can be done today", func(t *testing.T) {
		t.Parallel()
		f := says(t, verifyWithProofs(t, install(t, env, atRiskCase("remedy"))), v1alpha1.SeverityWarning, "spec.color")
		if today, author, _ := strings.Cut(f.Remedy, "For the CRD's author:"); !strings.Contains(today, "Move the writers of v1 to v2") || !strings.Contains(author, "stash") {
			t.Errorf("the remedy is %q", f.Remedy)
		}
	})
}

func TestAListThatComesBackInAnyOrder(t *testing.T) {
	t.Parallel()
	// Like a Go map, it swaps the first two items once in eight times.
	var calls atomic.Int64
	shuffle := rewrite("spec.hosts", func(hosts []any) any {
		if len(hosts) > 1 && calls.Add(1)%8 == 0 {
			hosts[0], hosts[1] = hosts[1], hosts[0]
		}
		return hosts
	})
	spec := Fields{"hosts": ListOf(Object(Fields{"name": String, "port": Int}))}
	const content = `spec: {hosts: [{name: a, port: 1}, {name: b, port: 2}]}`
	c := Case{Name: "any order", Release: pair(spec, spec.With(colored), UpDown(chain(shuffle, restore("spec.color")), chain(Doc.Stash, shuffle, drop("spec.color"))))}
	for i := range 6 {
		c.History = append(c.History, Apply("v1", fmt.Sprint("old", i), content), create("v2", fmt.Sprint("new", i), content))
	}
	in := install(t, env, c)
	for range 10 {
		report := scanWith(t, in, scan.Request{})
		verify(t, in, report)
		says(t, report, v1alpha1.SeverityInfo, "spec.hosts", "any order")
	}
}

func TestAListThatIsRegrouped(t *testing.T) {
	rules := Fields{"rules": ListOf(Object(Fields{"host": String, "ports": String}))}
	merging := func(name string, join func(first, second string) string, merged string, want ...Finding) Case {
		return Case{
			Name: name, Want: want, History: []Step{create("v2", "a", `spec: {rules: [{host: a, ports: "80"}, {host: a, ports: "443"}]}`)},
			Release: twins(rules, nil, rewrite("spec.rules", func(items []any) any {
				var out []any
				for _, item := range items {
					if last := len(out) - 1; last >= 0 && out[last].(map[string]any)["host"] == item.(map[string]any)["host"] {
						Doc(out[last].(map[string]any)).Set("ports", join(Doc(out[last].(map[string]any)).Text("ports"), Doc(item.(map[string]any)).Text("ports")))
					} else {
						out = append(out, item)
					}
				}
				return out
			})),
			Proof: []Step{Touch("old", "v1", "a"), Has("v2", "a", "spec.rules", `[{host: a, ports: "`+merged+`"}]`)},
		}
	}
	run(t,
		merging("healthy: every value is kept", func(first, second string) string { return first + "," + second }, "80,443"),
		merging("the first wins", func(first, _ string) string { return first }, "80", Warning(lost, "spec.rules").Below()))
}
