// Package accuracy audits the released CRDs and converters of other projects on
// a real API server. Every warning and error must be one that a real write
// confirms. docs/accuracy.md has the results.
package accuracy

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/scan"
	"github.com/convaudit/convaudit/test/cases"
	"github.com/convaudit/convaudit/test/testenv"
)

const (
	older = "v1beta1"
	newer = "v1beta2"

	upstreamDir = "test/upstream"
)

// release is a converter with the CRDs that it is audited on.
type release struct {
	// name is the converter's folder in test/upstream, and that of its samples in testdata.
	name string
	// after, if set, is the release under which the objects are written, from its
	// samples. The CRDs are then upgraded, and a controller writes each object.
	after string
	kinds []kind
}

// kind is a released CRD.
type kind struct {
	group, name string
	// module and dir locate the CRD's manifest.
	module, dir string
	faults      []fault
	// sound are writes to reshaped fields that lose nothing.
	sound []cases.Step
}

// fault is a finding with the writes that confirm it.
type fault struct {
	finding cases.Finding
	proof   []cases.Step
}

func TestReleasedConverters(t *testing.T) {
	for _, r := range append([]release{{name: "latest", kinds: kinds}}, founding...) {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			// The releases have CRDs of the same names, so each has a control plane.
			env, err := testenv.Start(testenv.Options{})
			must(t, err)
			t.Cleanup(func() { must(t, env.Stop()) })
			first := cmp.Or(r.after, r.name)
			converters := map[string]*apiextensionsv1.CustomResourceConversion{first: startConverters(t, first)}
			if r.after != "" {
				converters[r.name] = startConverters(t, r.name)
			}

			for _, k := range r.kinds {
				t.Run(k.name, func(t *testing.T) {
					t.Parallel()
					in := &cases.Installed{Case: cases.Case{Name: k.name, APIGroup: k.group, Kind: k.name}, Env: env}
					install := func(name string) *apiextensionsv1.CustomResourceDefinition {
						crd := readCRD(t, name, k, in.Plural())
						crd.Spec.Conversion = converters[name]
						must(t, env.ApplyCRD(t.Context(), crd))
						return crd
					}
					install(first)
					objects := writeObjects(t, in, first)
					if r.after != "" {
						storage, err := apihelpers.GetCRDStorageVersion(install(r.name))
						must(t, err)
						for _, object := range objects {
							must(t, in.Do(t.Context(), cases.Touch(storage+"-controller", storage, object)))
						}
					}
					auditAndConfirm(t, in, k)
				})
			}
		})
	}
}

// auditAndConfirm fails unless the audit reports exactly the kind's faults, and the API server confirms each.
func auditAndConfirm(t *testing.T, in *cases.Installed, k kind) {
	t.Helper()
	scanner, err := scan.New(in.Env.Config, scan.Options{})
	must(t, err)
	report, err := scanner.Scan(t.Context(), scan.Request{Targets: []v1alpha1.Target{in.Target()}, ShowValues: true})
	must(t, err)
	if !report.Complete {
		t.Errorf("the audit is incomplete: %+v", report.Targets)
	}
	t.Logf("%+v", report.Summary)
	if err := in.BearOut(t.Context(), report.Findings); err != nil {
		t.Error(err)
	}
	var findings []v1alpha1.Finding
	for _, finding := range report.Findings {
		findings = append(findings, finding.Finding)
		t.Log(cases.Describe(finding.Finding))
	}
	for _, f := range k.faults {
		in.Want = append(in.Want, f.finding)
		if err := in.Do(t.Context(), f.proof...); err != nil {
			t.Errorf("the API server does not confirm %s at %s: %v", f.finding.Reason, f.finding.Path, err)
		}
	}
	if err := in.Do(t.Context(), k.sound...); err != nil {
		t.Errorf("the API server loses what is not reported: %v", err)
	}
	if err := in.Verify(findings); err != nil {
		t.Errorf("wrong findings:\n%v", err)
	}
}

// startConverters runs a release's program in test/upstream until the test ends.
func startConverters(t *testing.T, release string) *apiextensionsv1.CustomResourceConversion {
	t.Helper()
	program, err := testenv.Build(filepath.Join(upstreamDir, release), "upstream-"+release)
	must(t, err)
	cmd := exec.CommandContext(t.Context(), program)
	// Some converters log a stack for each object that they refuse.
	if testing.Verbose() {
		cmd.Stderr = os.Stderr
	}
	_, err = cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // It reports the signal that ended the program.
	webhook := &apiextensionsv1.WebhookConversion{ConversionReviewVersions: []string{"v1"}}
	must(t, json.NewDecoder(stdout).Decode(&webhook.ClientConfig))
	return &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter, Webhook: webhook}
}

// readCRD reads a release's manifest from the module cache, and serves all its versions.
func readCRD(t *testing.T, release string, k kind, plural string) *apiextensionsv1.CustomResourceDefinition {
	t.Helper()
	root, err := testenv.Root()
	must(t, err)
	module, err := exec.CommandContext(t.Context(), "go", "-C", filepath.Join(root, upstreamDir, release), "list", "-m", "-f", "{{.Dir}}", k.module).Output()
	must(t, err)
	data, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(module)), k.dir, k.group+"_"+plural+".yaml"))
	must(t, err)
	var crd apiextensionsv1.CustomResourceDefinition
	must(t, yaml.Unmarshal(data, &crd))
	for i := range crd.Spec.Versions {
		crd.Spec.Versions[i].Served = true
	}
	return &crd
}

// writeObjects applies the kind's sample for each version, as "VERSION-client"
// and as "VERSION-server", and has a controller at that version write its status.
// It returns the objects' names.
func writeObjects(t *testing.T, in *cases.Installed, release string) []string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", release, strings.ToLower(in.Kind)+".yaml"))
	must(t, err)
	var samples map[string]struct {
		Spec, Status json.RawMessage
	}
	must(t, yaml.Unmarshal(data, &samples))
	var objects []string
	for _, version := range slices.Sorted(maps.Keys(samples)) {
		spec, status := cases.Encode(cases.Doc{"spec": samples[version].Spec}), cases.Encode(cases.Doc{"status": samples[version].Status})
		client, server := version+"-client", version+"-server"

		// A misspelling in a sample would pass for a loss.
		whole := in.Manifest(version, client, spec)
		whole.Object["status"] = cases.Parse(string(samples[version].Status))
		_, err := in.Client(version, client).Create(t.Context(), whole, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict})
		must(t, err)

		must(t, in.Do(t.Context(),
			cases.Apply(version, client, spec), cases.Patch(version+"-controller", version, client, status),
			cases.ServerApply("gitops", version, server, spec), cases.Patch(version+"-controller", version, server, status)))
		objects = append(objects, client, server)
	}
	return objects
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
