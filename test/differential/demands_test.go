package differential

import (
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit"
	"github.com/convaudit/convaudit/test/cases"
)

// checkBlame holds the test itself to the server: only the planted fault may lose anything.
func (h *history) checkBlame(losses []loss) {
	for _, l := range losses {
		if h.fault == nil || !l.field.within(h.fault.victim) {
			h.t.Fatalf("unplanned loss: %v", l)
		}
	}
}

// checkAlarms wants no warning or error but about the victim.
func (h *history) checkAlarms(findings []audit.Finding) {
	for _, f := range findings {
		if isAlarm(f) && !h.isAboutVictim(f) && !looksLikeATypedClient(f) {
			h.fail("false alarm at "+f.Path, "%s\nproof: %s", cases.Describe(f.Finding), cases.Encode(f.Proof))
		}
	}
}

// looksLikeATypedClient recognises the deliberate edits that leave an object just as a
// faulty controller does: an update has put the default in place of an applied zero,
// or an applied value in the field beside its own. No audit can tell the two apart.
func looksLikeATypedClient(f audit.Finding) bool {
	byUpdate := slices.Contains(f.Writers, "controller") || slices.Contains(f.Writers, "person")
	return byUpdate && f.Severity == v1alpha1.SeverityWarning && slices.Equal(f.Checks, []string{"applied"}) && strings.Contains(f.Remedy, "pause the writer")
}

// checkForeseen judges the audit before a write. It must have warned of a value
// that the write destroyed, and at least named the trap that a new value fell into.
func (h *history) checkForeseen(losses []loss, before []audit.Finding, stored []byte) {
	for _, l := range losses {
		switch {
		case l.want == blank && l.field.defaults[h.storage] != nil:
			// Every object is meant to get the storage version's own default.
		case l.wasReadable && !h.warns(before):
			h.fail("no warning before", "%v\nthe object before: %s", l, stored)
			return
		case !slices.ContainsFunc(before, h.namesTrap):
			h.fail("trap not named before", "%v\nthe object before: %s", l, stored)
			return
		}
	}
}

// checkNoticed wants a warning after a write, if the object has a record of what it lost.
func (h *history) checkNoticed(s *sample, losses []loss) {
	for _, l := range losses {
		if record := h.recordOf(s, l); record != "" && !h.warns(h.audit()) {
			h.fail("no warning after, though "+record+" shows the loss", "%v\nthe object after: %s", l, h.stored(s))
			return
		}
	}
}

// faultCanBeFound is false for a fault that waits for a text which no object has.
// An audit would have to guess that text.
func (h *history) faultCanBeFound() bool {
	if h.fault == nil || !h.fault.trigger.isSecret() {
		return true
	}
	secret := fact{field: h.fault.trigger.neighbour, value: cases.Encode(h.fault.trigger.value)}
	for _, s := range h.samples {
		for _, f := range s.model {
			if f == secret {
				return true
			}
		}
	}
	return false
}

// recordOf names the part of an object's metadata that shows a loss, if any does.
func (h *history) recordOf(s *sample, l loss) string {
	if l.want == blank {
		return ""
	}
	applied := s.recorded[l.at].value == l.want
	// A write can take the field from its owner as it loses the value. It then leaves the
	// object just as a deliberate change does, unless what remains is the converter's alone.
	if applied && h.fault.trigger == nil && l.got != blank {
		return "last-applied"
	}
	for _, entry := range (&unstructured.Unstructured{Object: s.reads[h.storage]}).GetManagedFields() {
		switch version := path.Base(entry.APIVersion); {
		case !h.owned(entry)[l.at]:
		case applied && entry.Manager == "kubectl-client-side-apply":
			return "last-applied"
		case !h.facts(s.reads[version], version).has(l.at):
			return "managedFields"
		}
	}
	return ""
}

func (h *history) warns(findings []audit.Finding) bool {
	return slices.ContainsFunc(findings, func(f audit.Finding) bool { return isAlarm(f) && h.isAboutVictim(f) })
}

// namesTrap accepts any finding about the victim, but for a note that it differs
// from an applied manifest, which every deliberate edit draws.
func (h *history) namesTrap(f audit.Finding) bool {
	return h.isAboutVictim(f) && (isAlarm(f) || !slices.Equal(f.Checks, []string{"applied"}))
}

// isAboutVictim reports whether a finding's path is at, under or above the victim
// at some version. The whole of spec or status is too vague to count.
func (h *history) isAboutVictim(f audit.Finding) bool {
	if h.fault == nil || !strings.Contains(f.Path, ".") {
		return false
	}
	return slices.ContainsFunc(h.versions, func(version string) bool {
		victim := h.fault.victim.path(version)
		return covers(f.Path, victim) || covers(victim, f.Path)
	})
}

func covers(outer, inner string) bool {
	rest, ok := strings.CutPrefix(inner, outer)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}
