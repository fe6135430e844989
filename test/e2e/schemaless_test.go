package e2e

import (
	"context"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	. "github.com/convaudit/convaudit/test/cases" //nolint:revive // The tables are written in its vocabulary.
)

// schemaless installs a release whose versions keep every field and declare none.
func schemaless(release Release) Step {
	return func(ctx context.Context, in *Installed) error {
		crd := in.CRD(release)
		for i := range crd.Spec.Versions {
			crd.Spec.Versions[i].Schema.OpenAPIV3Schema = &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
		}
		return in.Env.ApplyCRD(ctx, crd)
	}
}

func TestSchemalessCRDs(t *testing.T) {
	type older struct {
		Size   int64             `json:"size,omitempty"`
		Paused bool              `json:"paused,omitempty"`
		Note   string            `json:"note,omitempty"`
		Limits map[string]string `json:"limits,omitempty"`
	}
	type nested struct {
		Task   *older `json:"task,omitempty"`
		Unused *older `json:"unused,omitempty"`
	}
	type forgetful struct {
		Size int64 `json:"size,omitempty"`
	}
	typed := twins(nil, chain(Through[older](), move("spec.size", "spec.replicas")), chain(move("spec.replicas", "spec.size"), Through[older]()))
	lossy := twins(nil, Through[forgetful](), nil)
	frozen := twins(nil, restore("status.bastion"), Doc.Stash)

	run(t, forEachWriter(func(write writer) []Case {
		return []Case{{
			Name: "a typed converter renames a field and drops zeros", Release: typed,
			History: []Step{schemaless(typed), write("v1", "a", `spec: {size: 3, paused: false, note: "", limits: {}}`), write("v2", "b", `spec: {replicas: 2}`)},
		}, {
			Name: "a Go type behind a free-form field", Release: twins(Fields{"task": FreeForm, "unused": FreeForm}, Through[nested](), Through[nested]()),
			History: []Step{write("v1", "a", `spec: {task: {size: 3, paused: false, limits: {}}}`), write("v2", "b", `spec: {task: {size: 1, note: ""}}`)},
		}, {
			Name: "a typed converter forgets a field", Release: lossy,
			History: []Step{schemaless(lossy), write("v1", "a", `spec: {size: 3, note: keep}`)},
			Want:    []Finding{Error(lost, "spec.*")},
			Proof:   []Step{Lacks("v1", "a", "spec.note")},
		}, {
			Name: "a stash freezes part of the status", Release: frozen,
			History: []Step{
				schemaless(frozen), write("v2", "a", `spec: {size: 3}`),
				Patch("controller", "v2", "a", `status: {phase: Ready, bastion: {id: i-1, state: running}}`),
			},
			Want:  []Finding{Warning(ignored, "status.*")},
			Proof: []Step{Patch("old", "v1", "a", `status: {bastion: {state: stopped}}`), Has("v1", "a", "status.bastion.state", "running")},
		}}
	})...)
}
