// Package differential holds the in-memory replay to the truth. For random
// schemas, objects and converters, it compares what convaudit predicts of a
// write with what a real API server does with it.
package differential

import (
	"context"
	"flag"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilrand "k8s.io/apimachinery/pkg/util/rand"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/scan"
	"github.com/convaudit/convaudit/test/cases"
	"github.com/convaudit/convaudit/test/testenv"
)

var (
	firstSeed = flag.Uint64("first-seed", 0, "the first seed to try")
	seeds     = flag.Uint64("seeds", 20, "the number of seeds to try")

	env *testenv.Env
)

func TestMain(m *testing.M) {
	// Seeds mostly wait: the API server holds writes to a new CRD for two seconds.
	if err := flag.Set("test.parallel", "16"); err != nil {
		log.Fatal(err)
	}
	var err error
	if env, err = testenv.Start(testenv.Options{}); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := env.Stop(); err != nil {
		log.Print(err)
	}
}

func TestReplayAgreesWithTheServer(t *testing.T) {
	names := slices.Sorted(maps.Keys(faults))
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		for label, fault := range map[string]string{"faithful": "faithful", "faulty": names[seed%uint64(len(names))]} {
			t.Run(fmt.Sprintf("seed %d %s", seed, fault), func(t *testing.T) {
				t.Parallel()
				g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
				trial := startTrial(t, fmt.Sprintf("%s-%d-%s", label, seed, utilrand.String(5)), g.api(fault))
				trial.createObjects(t, g)
				trial.checkScan(t)
				trial.rewriteObjects(t)
			})
		}
	}
}

// trial is a random API on the server, and its replay.
type trial struct {
	*api
	server  *cases.Installed
	replay  *convert.Converter
	objects []string
}

func startTrial(t *testing.T, name string, a *api) *trial {
	t.Helper()
	in, err := cases.Case{Name: name, Kind: "Sample", Release: a.release()}.Install(t.Context(), env)
	must(t, err)
	crds := env.Extensions.ApiextensionsV1().CustomResourceDefinitions()
	t.Cleanup(func() { must(t, crds.Delete(context.Background(), in.CRDName(), metav1.DeleteOptions{})) })
	crd, err := crds.Get(t.Context(), in.CRDName(), metav1.GetOptions{})
	must(t, err)
	dialer := &convert.Dialer{Concurrency: 1}
	replay, err := convert.New(crd, dialer.Webhook(t.Context(), crd.Name, crd.Spec.Conversion))
	must(t, err)
	return &trial{api: a, server: in, replay: replay}
}

// createObjects compares the creation of untidy objects, and reads of them, with the replay.
func (tr *trial) createObjects(t *testing.T, g *generator) {
	t.Helper()
	for _, version := range versions {
		styles := []style{{version, true, nil}, {version, true, tr.victim}, {version: version}, {version: version}, {version: version}}
		for _, s := range styles {
			name := fmt.Sprintf("object-%d", len(tr.objects))
			tr.objects = append(tr.objects, name)
			content := cases.Encode(cases.Doc{"spec": g.value(tr.spec, s)})

			predicted, err := tr.replay.Write(t.Context(), tr.server.Manifest(version, name, content).Object, tr.replay.Version(version))
			must(t, err)
			must(t, tr.server.Do(t.Context(), cases.Create("installer", version, name, content)))
			tr.compare(t, "a create at "+version, tr.storage, name, predicted)

			predicted, err = tr.replay.Read(t.Context(), predicted, tr.replay.Version(tr.other))
			must(t, err)
			tr.compare(t, "a read", tr.other, name, predicted)
		}
	}
}

// rewriteObjects compares a write at the version that is not stored with the replay.
func (tr *trial) rewriteObjects(t *testing.T) {
	t.Helper()
	for _, name := range tr.objects {
		read, err := tr.server.Get(t.Context(), tr.other, name)
		must(t, err)
		read.Delete("metadata.managedFields")
		predicted, err := tr.replay.Write(t.Context(), document.Content(read), tr.replay.Version(tr.other))
		must(t, err)
		must(t, tr.server.Do(t.Context(), cases.Touch("controller", tr.other, name)))
		tr.compare(t, "an update at "+tr.other, tr.storage, name, predicted)
	}
}

func (tr *trial) compare(t *testing.T, action, version, name string, predicted document.Content) {
	t.Helper()
	actual, err := tr.server.Get(t.Context(), version, name)
	must(t, err)
	essence := func(d cases.Doc) []any {
		return []any{d["apiVersion"], d["spec"], d.TakeAnnotation(cases.StashKey)}
	}
	if diff := cmp.Diff(essence(actual), essence(runtime.DeepCopyJSON(predicted))); diff != "" {
		t.Errorf("%s of %s (-server +replay):\n%s", action, name, diff)
	}
}

// checkScan wants one alarm at the victim, or none if there is no victim.
func (tr *trial) checkScan(t *testing.T) {
	t.Helper()
	scanner, err := scan.New(env.Config, scan.Options{})
	must(t, err)
	report, err := scanner.Scan(t.Context(), scan.Request{Targets: []v1alpha1.Target{tr.server.Target()}, ShowValues: true})
	if err != nil || !report.Complete {
		t.Errorf("the audit did not run in full: %v, %+v", err, report)
		return
	}
	if err := tr.server.BearOut(t.Context(), report.Findings); err != nil {
		t.Error(err)
	}
	var paths []string
	if tr.victim != nil {
		paths = []string{"spec" + tr.spec.pathTo(tr.victim, "v1"), "spec" + tr.spec.pathTo(tr.victim, "v2")}
	}
	var alarms []string
	right := 0
	for _, finding := range report.Findings {
		if finding.Severity == v1alpha1.SeverityInfo {
			continue
		}
		alarms = append(alarms, cases.Describe(finding.Finding))
		if slices.Contains(paths, finding.Path) {
			right++
		}
	}
	if want := min(len(paths), 1); len(alarms) != want || right != want {
		t.Errorf("want %d warnings or errors at %q, got:\n%s", want, paths, strings.Join(alarms, "\n"))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
