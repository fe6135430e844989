package upgrade

import (
	"context"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

func TestPreflight(t *testing.T) {
	t.Parallel()
	ports := Fields{"name": String, "port": Int}
	spec := Fields{"size": Int, "mode": String, "unused": String, "config": FreeForm, "ports": ListOf(Object(ports))}
	without := func(name string) Fields {
		fewer := spec.With(nil)
		delete(fewer, name)
		return fewer
	}
	object := Create("installer", "v1", "a", `spec: {size: 30, config: {level: 1}, ports: [{name: web, port: 80}, {name: web, port: 443}]}`)
	forget := UpDown(nil, func(d Doc) { d.Delete("spec.size") })
	lossy := release(forget, without("size"), spec)
	storingOlder := lossy
	storingOlder.Storage = "v1"
	newerOnly := release(nil, spec, spec)
	newerOnly.Versions = newerOnly.Versions[1:]

	for name, tc := range map[string]struct {
		// installed defaults to v1 with spec, and history to object.
		installed    Release
		history      Step
		proposed     Release
		useInstalled bool
		want         []Finding
		wantInfo     string
		// proof runs after the proposed release has really been installed.
		proof Step
	}{
		"no change":                  {proposed: release(nil, spec)},
		"a new field with a default": {proposed: release(nil, spec.With(Fields{"tier": String.Defaulting("basic")})), wantInfo: "spec.tier"},
		"an unused field is removed": {proposed: release(nil, without("unused")), wantInfo: "spec.unused"},
		"a used field is removed": {
			proposed: release(nil, without("size")), want: []Finding{Error(lost, "spec.size").On("default/a")}, proof: Lacks("v1", "a", "spec.size"),
		},
		"unknown fields are no longer kept": {
			proposed: release(nil, spec.With(Fields{"config": Object(nil)})), want: []Finding{Error(lost, "spec.config")}, proof: Lacks("v1", "a", "spec.config.level"),
		},
		"a default appears": {
			proposed: release(nil, spec.With(Fields{"mode": String.Defaulting("fast")})), want: []Finding{Warning(invented, "spec.mode")}, proof: Has("v1", "a", "spec.mode", "fast"),
		},
		"a type changes":    {proposed: release(nil, spec.With(Fields{"size": String})), want: []Finding{Error(invalid, "spec.size")}},
		"a rule is added":   {proposed: release(nil, spec.With(Fields{"size": Int.Satisfying("self < 10")})), want: []Finding{Error(invalid, "spec.size")}},
		"list keys collide": {proposed: release(nil, spec.With(Fields{"ports": KeyedList("name", ports)})), want: []Finding{Error(invalid, "spec.ports")}},
		"a version in use is dropped": {
			proposed: newerOnly, want: []Finding{Warning(stale, "status.storedVersions"), Error(stale, "metadata.managedFields").By("installer")},
		},
		"a faithful candidate converter": {proposed: release(Rename("spec.size", "spec.replicas"), spec, without("size").With(Fields{"replicas": Int}))},
		"a candidate converter that forgets": {
			proposed: release(UpDown(func(d Doc) { d.Delete("spec.size") }, nil), spec, spec), want: []Finding{Error(lost, "spec.size")},
		},
		"a new storage version has no place for a field": {
			installed: lossy, history: Create("installer", "v2", "a", `spec: {size: 30}`), proposed: storingOlder, useInstalled: true,
			want: []Finding{Error(lost, "spec.size")},
			proof: func(ctx context.Context, in *Installed) error {
				return in.Do(ctx, Touch("controller", "v2", "a"), Lacks("v2", "a", "spec.size"))
			},
		},
		"a fault that is already installed": {
			installed: lossy, history: Create("installer", "v2", "a", `spec: {size: 30}`), proposed: lossy, useInstalled: true, wantInfo: "spec.size",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if tc.installed.Versions == nil {
				tc.installed, tc.history = release(nil, spec), object
			}
			in := install(t, tc.installed, tc.history)
			args := []string{"preflight", "-f", file(t, "crd.yaml", proposal(t, in, tc.proposed))}
			if tc.proposed.Convert != nil && !tc.useInstalled {
				args = append(args, candidate(t, tc.proposed.Convert)...)
			}
			report := expect(t, in, tc.want, args...)
			if tc.wantInfo != "" && !slices.ContainsFunc(report.Findings, func(f audit.Finding) bool { return f.Path == tc.wantInfo }) {
				t.Errorf("no info at %s among %+v", tc.wantInfo, report.Findings)
			}
			if err := in.Do(t.Context(), Upgrade(tc.proposed)); err != nil {
				// The one finding that the server can bear out is then that it refuses the release.
				if !apierrors.IsInvalid(err) || !slices.ContainsFunc(tc.want, func(f Finding) bool { return f.Path == "status.storedVersions" }) {
					t.Fatal(err)
				}
				return
			}
			must(t, in.BearOut(t.Context(), report.Findings))
			if tc.proof != nil {
				do(t, in, tc.proof)
			}
		})
	}
}

func TestPreflightNeverPassesAnUnknownVersion(t *testing.T) {
	t.Parallel()
	spec, smaller, same := Fields{"size": Int, "note": String}, Fields{"size": Int}, UpDown(nil, nil)
	for name, tc := range map[string]struct{ installed, proposed Release }{
		"no converter is installed":        {release(nil, spec), release(same, smaller, spec)},
		"the converter knows two of three": {release(same, spec, spec), release(same, spec, smaller, spec)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := install(t, tc.installed, Create("installer", "v1", "a", `spec: {size: 1, note: x}`))
			report := decode[audit.Report](t, incomplete, "preflight", "-f", file(t, "crd.yaml", proposal(t, in, tc.proposed)))
			// What needs no converter is still found.
			verify(t, in, []Finding{Error(lost, "spec.note")}, report)
			if !slices.ContainsFunc(report.Targets[0].Skipped, func(s v1alpha1.Skip) bool { return strings.Contains(s.Because, "--webhook-url") }) {
				t.Errorf("no skip says what to do: %+v", report.Targets[0].Skipped)
			}
		})
	}
}

func TestPreflightInput(t *testing.T) {
	t.Parallel()
	in := install(t, release(nil, Fields{"size": Int}), Create("installer", "v1", "a", `spec: {size: 1}`))
	crd := string(proposal(t, in, release(nil, Fields{"replicas": Int})))
	const other = "apiVersion: v1\nkind: Namespace\nmetadata: {name: system}\n"

	bundle := "# Source: chart/crds.yaml\n---\n---\n" + other + "---\n" + crd + "---\n" + crd
	stdout, _ := run(t, found, "\ufeff"+strings.ReplaceAll(bundle, "\n", "\r\n"), binary, "preflight", "-f", "-")
	contains(t, stdout, "spec.size")

	contains(t, convaudit(t, clean, "preflight", "-f", file(t, "new.yaml", []byte(strings.ReplaceAll(crd, in.Group(), "new.example.com")))),
		"widgets.new.example.com is not installed yet")

	for cause, content := range map[string]string{
		"no CustomResourceDefinition":   other,
		"not allowed in this context":   "a: b: c",
		"one version marked as storage": strings.Replace(crd, "storage: true", "storage: false", 1),
		"type: Required value":          strings.Replace(crd, "type: integer", "description: untyped", 1),
		`"Integer"`:                     strings.Replace(crd, "type: integer", "type: Integer", 1),
		"second time":                   crd + "---\n" + strings.Replace(crd, "replicas", "count", 1),
		"v1beta1":                       strings.Replace(crd, "apiextensions.k8s.io/v1", "apiextensions.k8s.io/v1beta1", 1),
	} {
		contains(t, convaudit(t, incomplete, "preflight", "-f", file(t, "release.yaml", []byte(content))), "release.yaml", cause)
	}
}
