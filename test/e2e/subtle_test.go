package e2e

import (
	"strings"
	"testing"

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

func rewriteFalse(d Doc) {
	if d.Get("spec.tls") == false {
		d.Delete("spec.tls")
	}
}
