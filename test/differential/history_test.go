package differential

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/test/cases"
)

const (
	writesPerHistory  = 14
	objectsPerHistory = 3
)

// TestHistories plays random writes against a random API. Every loss must have
// been warned of, and no warning may be about a sound field.
func TestHistories(t *testing.T) {
	t.Parallel()
	forEachSeed(t, func(t *testing.T, c *cluster, seed uint64) {
		g := newGenerator(seed)
		a := g.api()
		if !g.oneIn(4) {
			g.plant(a, pick(g, allFaults...), pick(g, a.spec, a.spec, a.spec, a.status))
			if a.fault.spoil != nil && g.oneIn(2) {
				a.fault.trigger = g.trigger(a.fault.victim)
			}
		}
		h := &history{api: a, t: t, cluster: c, unmet: map[string]bool{}, log: []string{fmt.Sprintf("seed %d, %v", seed, a)}}
		defer h.logOnFailure()
		h.server = c.install(t, fmt.Sprintf("history-%d", seed), a.release())
		h.play(g)
	})
}

// history is a random API on a server, and what has happened to its objects.
type history struct {
	*api
	t       *testing.T
	cluster *cluster
	server  *cases.Installed
	samples []*sample
	// findings are those of the present state, if audited is set.
	findings []audit.Finding
	audited  bool
	log      []string
	// unmet has the demands that the audits have failed, so that each is reported once.
	unmet map[string]bool
}

func (h *history) play(g *generator) {
	for i := range 1 + g.IntN(objectsPerHistory) {
		h.samples = append(h.samples, &sample{name: fmt.Sprintf("object-%d", i), applied: map[applier]manifest{}})
	}
	// Half of the histories end before their change of storage version.
	changeAt, auditAt := 1+g.IntN(2*writesPerHistory), g.IntN(writesPerHistory)
	for i := range writesPerHistory {
		if i == changeAt {
			h.changeStorage(pick(g, h.others()...))
		}
		s := pick(g, h.samples...)
		h.write(s, g.write(h.api, s))
		// A faulty history is audited around its losses.
		if i == auditAt && h.fault == nil {
			h.audit()
		}
	}
	if err := h.server.BearOut(h.t.Context(), h.audit()); err != nil {
		h.fail("false proof", "%v", err)
	}
}

func (h *history) changeStorage(version string) {
	h.note("the storage version becomes %s", version)
	h.storage, h.audited = version, false
	must(h.t, h.cluster.env.ApplyCRD(h.t.Context(), h.server.CRD(h.release())))
}

// moment is the state just before a write.
type moment struct {
	// stored is the object in etcd, or nil before its create.
	stored          []byte
	findings        []audit.Finding
	audited         bool
	faultCanBeFound bool
}

// write sends a write, and has its losses judged. Audits are what takes time, so
// the state before a write is audited only once the write has lost something.
func (h *history) write(s *sample, w write) {
	h.note("%s: %s", s.name, w.description)
	before := moment{stored: h.stored(s), findings: h.findings, audited: h.audited, faultCanBeFound: h.faultCanBeFound()}
	err := w.send(h.t.Context(), h.server)
	if isEmptiedByApply(err) {
		h.note("  refused: %v", err)
		return
	}
	must(h.t, err)
	h.audited = false

	var losses []loss
	s.model, losses = h.settle(s.model, w.intent, h.read(s))
	if len(losses) > 0 {
		h.note("  lost: %v", losses)
		h.checkBlame(losses)
		if before.faultCanBeFound {
			h.checkForeseen(losses, h.auditEarlier(s, before), before.stored)
		}
		h.checkNoticed(s, losses)
	}
	maps.DeleteFunc(s.recorded, func(at place, f fact) bool { return s.model[at].value != f.value })
}

// isEmptiedByApply recognises a flaw of server-side apply that needs no converter:
// taking the last entry out of a container can leave null, which the server then refuses.
func isEmptiedByApply(err error) bool {
	return apierrors.IsInvalid(err) && strings.Contains(err.Error(), `Invalid value: "null"`)
}

// read gets an object at every version.
func (h *history) read(s *sample) views {
	now := views{}
	s.reads = map[string]cases.Doc{}
	for _, version := range h.versions {
		obj, err := h.server.Get(h.t.Context(), version, s.name)
		must(h.t, err)
		s.reads[version], now[version] = obj, h.facts(obj, version)
	}
	return now
}

// audit returns the findings of the present state.
func (h *history) audit() []audit.Finding {
	if !h.audited {
		h.findings, h.audited = h.auditAs("audit"), true
	}
	return h.findings
}

// auditEarlier returns the findings of the state before an object's last write, which it undoes for the while.
func (h *history) auditEarlier(s *sample, earlier moment) []audit.Finding {
	if earlier.audited {
		return earlier.findings
	}
	ctx, present := h.t.Context(), h.stored(s)
	if earlier.stored == nil {
		must(h.t, h.server.Client(h.storage, s.name).Delete(ctx, s.name, metav1.DeleteOptions{}))
	} else {
		must(h.t, h.cluster.env.Restore(ctx, h.etcdKey(s), earlier.stored))
	}
	findings := h.auditAs("audit before")
	must(h.t, h.cluster.env.Restore(ctx, h.etcdKey(s), present))
	return findings
}

func (h *history) auditAs(title string) []audit.Finding {
	findings := h.cluster.audit(h.t, h.server)
	var summary []string
	for _, f := range findings {
		if isAlarm(f) || h.isAboutVictim(f) {
			summary = append(summary, fmt.Sprintf("%s %s %q %v", f.Severity, f.Reason, f.Path, f.Checks))
		}
	}
	h.note("  %s: %s", title, strings.Join(summary, "; "))
	h.checkAlarms(findings)
	return findings
}

// stored returns an object's bytes in etcd, or nil if it is yet to be created.
func (h *history) stored(s *sample) []byte {
	if s.reads == nil {
		return nil
	}
	stored, err := h.cluster.env.Stored(h.t.Context(), h.etcdKey(s))
	must(h.t, err)
	return stored
}

func (h *history) etcdKey(s *sample) string {
	return strings.Join([]string{h.server.Group(), h.server.Plural(), metav1.NamespaceDefault, s.name}, "/")
}

func (h *history) note(format string, args ...any) {
	h.log = append(h.log, fmt.Sprintf(format, args...))
}

func (h *history) fail(demand, format string, args ...any) {
	h.note("  FAILED: %s", demand)
	if !h.unmet[demand] {
		h.unmet[demand] = true
		h.t.Errorf("%s: %s", demand, fmt.Sprintf(format, args...))
	}
}

func (h *history) logOnFailure() {
	if h.t.Failed() || *showHistories {
		h.t.Log(strings.Join(h.log, "\n"))
	}
}
