package e2e

import (
	"errors"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

// The cases here sit on either side of a line that a check has to draw.

func TestHealthyNearAFault(t *testing.T) {
	run(t, forEachWriter(func(write writer) []Case {
		return []Case{{
			Name: "deprecated field set along with its successor",
			Release: pair(Fields{"account": String, "accountName": String}, Fields{"accountName": String}, UpDown(func(d Doc) {
				if old := d.Delete("spec.account"); old != nil && d.Get("spec.accountName") == nil {
					d.Set("spec.accountName", old)
				}
			}, nil)),
			History: []Step{write("v1", "both", `spec: {account: x, accountName: x}`), write("v1", "old", `spec: {account: x}`)},
		}, {
			Name: "deprecated field folded in the stored version",
			Release: storing("v1", pair(Fields{"account": String, "accountName": String}, Fields{"accountName": String}, UpDown(func(d Doc) {
				if old := d.Delete("spec.account"); old != nil && d.Get("spec.accountName") == nil {
					d.Set("spec.accountName", old)
				}
			}, nil))),
			History: []Step{
				write("v1", "both", `spec: {account: x, accountName: x}`), write("v1", "old", `spec: {account: x}`),
				write("v1", "folded", `spec: {account: z}`), Touch("controller", "v2", "folded"),
			},
		}, {
			Name: "stored field derived on the way up",
			Release: pair(Fields{"hosts": ListOf(String)}, Fields{"hosts": ListOf(String), "count": Int}, UpDown(func(d Doc) {
				hosts, _ := d.Get("spec.hosts").([]any)
				d.Set("spec.count", int64(len(hosts)))
			}, drop("spec.count"))),
			History: []Step{write("v1", "a", `spec: {hosts: [a, b]}`), write("v2", "b", `spec: {hosts: [a, b, c]}`)},
		}, {
			Name: "member of a union converted only under its discriminator",
			Release: twins(Fields{"strategy": Object(Fields{"type": Enum("Recreate", "Rolling"), "rolling": Object(Fields{"surge": Int})})}, func(d Doc) {
				if d.Text("spec.strategy.type") != "Rolling" {
					d.Delete("spec.strategy.rolling")
				}
			}, nil),
			History: []Step{write("v1", "a", `spec: {strategy: {type: Recreate}}`)},
		}, {
			Name: "option picked by an empty object becomes an enum",
			Release: pair(Fields{"source": Object(Fields{"memory": Object(nil), "disk": Object(nil)})}, Fields{"medium": Enum("memory", "disk")},
				UpDown(func(d Doc) {
					source, _ := d.Delete("spec.source").(map[string]any)
					for _, medium := range []string{"memory", "disk"} {
						if source[medium] != nil {
							d.Set("spec.medium", medium)
						}
					}
				}, func(d Doc) {
					if medium, ok := d.Delete("spec.medium").(string); ok {
						d.Set("spec.source."+medium, map[string]any{})
					}
				})),
			History: []Step{write("v1", "a", `spec: {source: {memory: {}}}`), write("v2", "b", `spec: {medium: disk}`)},
		}, {
			Name: "first item shown as the primary one",
			Release: pair(Fields{"primary": String}, Fields{"hosts": ListOf(String)}, UpDown(func(d Doc) {
				hosts, _ := d.Unstash().Get("spec.hosts").([]any)
				if primary := d.Delete("spec.primary"); primary != nil {
					d.Set("spec.hosts", append([]any{primary}, hosts[min(1, len(hosts)):]...))
				}
			}, func(d Doc) {
				d.Stash()
				if hosts, _ := d.Delete("spec.hosts").([]any); len(hosts) > 0 {
					d.Set("spec.primary", hosts[0])
				}
			})),
			History: []Step{write("v1", "a", `spec: {primary: a}`), write("v2", "b", `spec: {hosts: [a, b, c]}`)},
		}, {
			Name: "versions swap the meaning of a name",
			Release: pair(Fields{"name": String, "id": String}, Fields{"name": String, "title": String},
				UpDown(chain(move("spec.name", "spec.title"), move("spec.id", "spec.name")), chain(move("spec.name", "spec.id"), move("spec.title", "spec.name")))),
			History: []Step{write("v1", "a", `spec: {name: Alpha}`), write("v2", "b", `spec: {name: b-1}`), write("v2", "c", `spec: {name: c-1, title: C}`)},
		}, {
			Name: "a version uses a name for another field, and stashes the one that has it",
			Release: pair(Fields{"state": String}, Fields{"state": String, "legacyState": String},
				UpDown(chain(move("spec.state", "spec.legacyState"), restore("spec.state")), chain(Doc.Stash, drop("spec.state"), move("spec.legacyState", "spec.state")))),
			History: []Step{write("v2", "a", `spec: {state: Available, legacyState: Ready}`), write("v2", "b", `spec: {state: Available}`)},
		}, {
			Name: "a typed converter adds a zero duration and quantity",
			Release: twins(Fields{"size": Int, "warmup": String, "divisor": IntOrString}, Through[struct {
				Size    int64             `json:"size"`
				Warmup  metav1.Duration   `json:"warmup"`
				Divisor resource.Quantity `json:"divisor"`
			}](), nil),
			History: []Step{write("v2", "a", `spec: {size: 1}`)},
		}, {
			Name: "a deprecated member of an enum becomes its successor",
			Release: pair(Fields{"policy": {Type: "string", Enum: Enum("Borrow", "Stop", "Next").Enum, Description: "Borrow is deprecated: use Stop."}},
				Fields{"policy": Enum("Stop", "Next")},
				UpDown(rewrite("spec.policy", func(policy string) any { return strings.Replace(policy, "Borrow", "Stop", 1) }), nil)),
			History: []Step{write("v1", "a", `spec: {policy: Borrow}`)},
		}, {
			Name:    "a struct goes with its last field, which a person removes",
			Release: twins(Fields{"size": Int, "naming": Object(Fields{"template": String})}, dropEmpty("spec.naming"), nil),
			History: []Step{write("v1", "a", `spec: {size: 1, naming: {template: t}}`), Patch("person", "v1", "a", `spec: {naming: {template: null}}`)},
		}, {
			Name: "an empty struct beside a discriminator is dropped",
			Release: twins(Fields{"strategy": Object(Fields{
				"type": Enum("Rolling", "OnDelete"), "rolling": Object(Fields{"surge": Int}), "repair": Object(Fields{"limit": Int}),
			})}, dropEmpty("spec.strategy.repair"), nil),
			History: []Step{write("v1", "a", `spec: {strategy: {type: Rolling, repair: {}}}`)},
		}, {
			Name:    "a default that nobody set has no place in the stored version",
			Release: pair(Fields{"size": Int, "delay": Int.Defaulting(15)}, Fields{"size": Int}, UpDown(drop("spec.delay"), nil)),
			History: []Step{write("v1", "a", `spec: {size: 1}`)},
		}, {
			Name: "stored field derived from the namespace",
			Release: twins(Fields{"secret": String, "secretNamespace": String}, func(d Doc) {
				if d.Get("spec.secretNamespace") == nil {
					d.Set("spec.secretNamespace", d.Get("metadata.namespace"))
				}
			}, nil),
			History: []Step{write("v2", "a", `spec: {secret: s}`)},
		}, {
			Name: "pairs become a map",
			Release: pair(Fields{"env": SetOf(String.Matching(`^[A-Z]+=.*$`))}, Fields{"env": MapOf(String)}, UpDown(
				rewrite("spec.env", func(pairs []any) any {
					env := map[string]any{}
					for _, pair := range pairs {
						key, value, _ := strings.Cut(pair.(string), "=")
						env[key] = value
					}
					return env
				}),
				rewrite("spec.env", func(env map[string]any) any {
					var pairs []any
					for key, value := range env {
						pairs = append(pairs, key+"="+value.(string))
					}
					return pairs
				}))),
			History: []Step{write("v1", "a", `spec: {env: [Z=1, A=2, M=]}`), write("v2", "b", `spec: {env: {B: x, C: z}}`)},
		}}
	})...)
}

// Server-side apply refuses a null, and so is not among these.
func TestHealthyNull(t *testing.T) {
	spec := Fields{"size": Int.Defaulting(1), "mode": Enum("A", "B"), "hosts": ListOf(String), "limits": MapOf(IntOrString)}
	nulls := `spec: {size: null, mode: null, hosts: null, limits: null}`
	run(t, Case{Name: "null for optional fields", Release: twins(spec, nil, nil), History: []Step{Apply("v1", "a", nulls), create("v1", "b", nulls)}})
}

func TestFaultsNearHealth(t *testing.T) {
	route := Object(Fields{"to": String, "endpoint": String, "gateway": String})
	run(t, Case{
		Name:    "dropped value that another field happens to have",
		Release: pair(Fields{"min": Int, "max": Int}, Fields{"min": Int}, UpDown(drop("spec.max"), nil)),
		History: []Step{Apply("v1", "a", `spec: {min: 3, max: 3}`)},
		Want:    []Finding{Error(lost, "spec.max")},
		Proof:   []Step{Lacks("v1", "a", "spec.max")},
	}, Case{
		Name:    "converter puts a value in the field beside its own",
		Release: twins(Fields{"routes": ListOf(route)}, nil, inItems("spec.routes", move("endpoint", "gateway"))),
		History: []Step{create("v2", "a", `spec: {routes: [{to: a, gateway: g}, {to: b, endpoint: e}]}`)},
		Want:    []Finding{Warning(moved, "spec.routes[*].endpoint")},
		Proof:   []Step{Touch("old", "v1", "a"), Has("v2", "a", "spec.routes.1.gateway", "e")},
	}, Case{
		Name: "one value of an enum has no counterpart",
		Release: pair(Fields{"mode": Enum("Fast", "Safe", "Legacy")}, Fields{"mode": Enum("Fast", "Safe")}, UpDown(func(d Doc) {
			if d.Text("spec.mode") == "Legacy" {
				d.Delete("spec.mode")
			}
		}, nil)),
		History: []Step{Apply("v1", "a", `spec: {mode: Legacy}`), Apply("v1", "b", `spec: {mode: Fast}`)},
		Want:    []Finding{Error(lost, "spec.mode").On("default/a")},
		Proof:   []Step{Lacks("v1", "a", "spec.mode")},
	}, Case{
		Name: "stash restored only while nothing has changed",
		Release: pair(Fields{"size": Int, "image": String}, Fields{"size": Int, "image": String, "backup": String}, UpDown(func(d Doc) {
			if saved := d.Unstash(); saved.Get("spec.size") == d.Get("spec.size") && saved.Get("spec.image") == d.Get("spec.image") {
				d.Copy(saved, "spec.backup")
			}
		}, chain(Doc.Stash, drop("spec.backup")))),
		History: []Step{create("v2", "a", `spec: {size: 1, image: web, backup: daily}`)},
		Want:    []Finding{Warning(lost, "spec.backup")},
		Proof:   []Step{Patch("old", "v1", "a", `spec: {size: 2}`), Lacks("v2", "a", "spec.backup")},
	}, Case{
		Name: "stored stash undoes edits at the storage version",
		Release: storing("v1", pair(Fields{"size": Int}, Fields{"size": Int, "backup": String},
			UpDown(func(d Doc) {
				if saved := d.Unstash(); saved != nil {
					d.Copy(saved, "spec")
				}
			}, chain(Doc.Stash, drop("spec.backup"))))),
		History: []Step{create("v2", "a", `spec: {size: 1, backup: daily}`)},
		Want:    []Finding{Alarm(ignored, "spec.size")},
		Proof:   []Step{Patch("old", "v1", "a", `spec: {size: 2}`), Has("v2", "a", "spec.size", "1")},
	}, Case{
		Name: "converter empties a struct",
		Release: twins(Fields{"network": Object(Fields{"pods": String, "services": String})},
			rewrite("spec.network", func(map[string]any) any { return map[string]any{} }), nil),
		History: []Step{Apply("v1", "a", `spec: {network: {pods: a, services: b}}`), serverApply("v1", "b", `spec: {network: {pods: a, services: b}}`)},
		Want:    []Finding{Error(lost, "spec.network").On("default/a", "default/b")},
		Proof:   []Step{Lacks("v1", "a", "spec.network.pods")},
	}, Case{
		Name:    "an item is removed on purpose, and a field of the items is dropped",
		Release: twins(Fields{"pools": KeyedList("name", Fields{"name": String, "source": String})}, inItems("spec.pools", drop("source")), nil),
		History: []Step{
			Apply("v1", "a", `spec: {pools: [{name: a, source: x}, {name: b, source: z}]}`), Patch("person", "v1", "a", `spec: {pools: [{name: a}]}`),
		},
		Want:  []Finding{Error(lost, "spec.pools[*].source")},
		Proof: []Step{Patch("person", "v1", "a", `spec: {pools: [{name: a, source: x}]}`), Lacks("v1", "a", "spec.pools.0.source")},
	}, Case{
		Name: "converter refuses a list that no longer matches its stash",
		Release: pair(Fields{"hosts": ListOf(String)}, Fields{"hosts": ListOf(String)}, func(object map[string]any, _, to string) error {
			d := Doc(object)
			if to == "v1" {
				d.Stash()
			} else if saved := d.Unstash(); saved != nil && len(Encode(saved.Get("spec.hosts"))) > len(Encode(d.Get("spec.hosts"))) {
				return errors.New("the lengths differ")
			}
			return nil
		}),
		History: []Step{create("v2", "a", `spec: {hosts: [a, b]}`)},
		Want:    []Finding{Warning(failed, "spec.hosts")},
		Proof:   []Step{Refused("the lengths differ", Patch("old", "v1", "a", `spec: {hosts: [b]}`))},
	}, Case{
		Name:    "converter drops all annotations",
		Release: twins(Fields{"size": Int}, drop("metadata.annotations"), nil),
		History: []Step{create("v2", "a", `{metadata: {annotations: {team: blue}}, spec: {size: 1}}`)},
		Want:    []Finding{Warning(lost, "metadata.annotations.*")},
		Proof:   []Step{Touch("old", "v1", "a"), Lacks("v2", "a", "metadata.annotations.team")},
	}, Case{
		Name:    "converter drops the last item of a list",
		Release: twins(Fields{"hosts": ListOf(String)}, nil, rewrite("spec.hosts", func(hosts []any) any { return hosts[:min(len(hosts), 2)] })),
		History: []Step{create("v2", "a", `spec: {hosts: [a, b, c]}`), create("v2", "b", `spec: {hosts: [a]}`)},
		Want:    []Finding{Warning(lost, "spec.hosts").Below().On("default/a")},
		Proof:   []Step{Touch("old", "v1", "a"), Lacks("v2", "a", "spec.hosts.2")},
	}, Case{
		Name:    "converter drops the whole status",
		Release: twins(Fields{"size": Int}, drop("status"), nil),
		History: []Step{create("v2", "a", `spec: {size: 1}`), Patch("controller", "v2", "a", `status: {phase: Ready}`)},
		Want:    []Finding{Warning(lost, "status.phase")},
		Proof:   []Step{Touch("old", "v1", "a"), Lacks("v2", "a", "status.phase")},
	}, Case{
		Name:    "false gives way to a default that only the stored version has",
		Release: pair(Fields{"tls": Bool}, Fields{"tls": Bool.Defaulting(true)}, UpDown(rewriteFalse, nil)),
		History: []Step{Apply("v1", "a", `spec: {tls: false}`)},
		Want:    []Finding{Error(changed, "spec.tls")},
		Proof:   []Step{Has("v1", "a", "spec.tls", "true")},
	}, Case{
		Name:    "false applied on the server side gives way to the default",
		Release: twins(Fields{"tls": Bool.Defaulting(true)}, rewriteFalse, nil),
		History: []Step{serverApply("v1", "a", `spec: {tls: false}`)},
		Want:    []Finding{Alarm(changed, "spec.tls")},
		Proof:   []Step{Has("v1", "a", "spec.tls", "true")},
	}, Case{
		Name:    "server-side applied value lost to a schema that has been mended since",
		Release: single(Fields{"size": Int, "backup": String}),
		History: []Step{
			serverApply("v1", "a", `spec: {size: 1, backup: daily}`),
			Upgrade(single(Fields{"size": Int})), Touch("controller", "v1", "a"), Upgrade(single(Fields{"size": Int, "backup": String})),
		},
		Want:  []Finding{Error(lost, "spec.backup").By("gitops")},
		Proof: []Step{Lacks("v1", "a", "spec.backup")},
	})
}

// dropEmpty is Go's omitzero on a struct.
func dropEmpty(path string) func(Doc) {
	return func(d Doc) {
		if members, ok := d.Get(path).(map[string]any); ok && len(members) == 0 {
			d.Delete(path)
		}
	}
}

func rewriteFalse(d Doc) {
	if d.Get("spec.tls") == false {
		d.Delete("spec.tls")
	}
}
