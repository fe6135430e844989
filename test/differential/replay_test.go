package differential

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/test/cases"
)

// TestReplayAgreesWithTheServer compares what convaudit predicts of single writes
// with what the server does. Every other seed has a fault.
func TestReplayAgreesWithTheServer(t *testing.T) {
	t.Parallel()
	forEachSeed(t, func(t *testing.T, c *cluster, seed uint64) {
		g := newGenerator(seed)
		a := g.api()
		if seed%2 == 1 {
			g.plant(a, blatantFaults[seed/2%uint64(len(blatantFaults))], a.spec)
			// A field that cannot be stored would leave the audit no value to warn of.
			if !a.fault.victim.declaredAt(a.storage) {
				a.storage = a.others()[0]
			}
		}
		defer func() {
			if t.Failed() {
				t.Log(a)
			}
		}()
		trial := startTrial(t, c, fmt.Sprintf("replay-%d", seed), a)
		trial.createObjects(t, g)
		trial.checkAudit(t, c)
		trial.rewriteObjects(t, g)
	})
}

// trial is a random API on the server, and its replay.
type trial struct {
	*api
	server  *cases.Installed
	replay  *convert.Converter
	objects []string
}

func startTrial(t *testing.T, c *cluster, name string, a *api) *trial {
	t.Helper()
	in := c.install(t, name, a.release())
	crd, err := c.env.Extensions.ApiextensionsV1().CustomResourceDefinitions().Get(t.Context(), in.CRDName(), metav1.GetOptions{})
	must(t, err)
	dialer := &convert.Dialer{Concurrency: 1}
	replay, err := convert.New(crd, dialer.Webhook(t.Context(), crd.Name, crd.Spec.Conversion))
	must(t, err)
	return &trial{api: a, server: in, replay: replay}
}

// createObjects compares the creation of untidy objects, and reads of them, with the replay.
func (tr *trial) createObjects(t *testing.T, g *generator) {
	t.Helper()
	for _, version := range tr.versions {
		full, untidy := style{version: version, full: true}, style{version: version, untidy: true}
		withoutVictim := full
		if tr.fault != nil {
			withoutVictim.omit = tr.fault.victim
		}
		for _, s := range []style{full, withoutVictim, untidy, untidy, untidy} {
			name := fmt.Sprintf("object-%d", len(tr.objects))
			tr.objects = append(tr.objects, name)
			content := cases.Encode(cases.Doc{"spec": g.value(tr.spec, s)})

			stored, err := tr.replay.Write(t.Context(), tr.server.Manifest(version, name, content).Object, tr.replay.Version(version))
			must(t, err)
			must(t, tr.server.Do(t.Context(), cases.Create("installer", version, name, content)))
			tr.compare(t, "a create at "+version, tr.storage, name, stored)

			for _, other := range tr.others() {
				read, err := tr.replay.Read(t.Context(), stored, tr.replay.Version(other))
				must(t, err)
				tr.compare(t, "a read at "+other, other, name, read)
			}
		}
	}
}

// rewriteObjects compares a write at a version that is not stored with the replay.
func (tr *trial) rewriteObjects(t *testing.T, g *generator) {
	t.Helper()
	for _, name := range tr.objects {
		other := pick(g, tr.others()...)
		read, err := tr.server.Get(t.Context(), other, name)
		must(t, err)
		read.Delete("metadata.managedFields")
		predicted, err := tr.replay.Write(t.Context(), document.Content(read), tr.replay.Version(other))
		must(t, err)
		must(t, tr.server.Do(t.Context(), cases.Touch("controller", other, name)))
		tr.compare(t, "an update at "+other, tr.storage, name, predicted)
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

// checkAudit wants one alarm at the victim, or none if there is no victim.
func (tr *trial) checkAudit(t *testing.T, c *cluster) {
	t.Helper()
	findings := c.audit(t, tr.server)
	if err := tr.server.BearOut(t.Context(), findings); err != nil {
		t.Error(err)
	}
	var paths []string
	if tr.fault != nil {
		for _, version := range tr.versions {
			paths = append(paths, tr.fault.victim.path(version))
		}
	}
	var alarms []string
	right := 0
	for _, finding := range findings {
		if !isAlarm(finding) {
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
