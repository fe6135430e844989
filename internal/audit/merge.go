package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/convaudit/convaudit/api/v1alpha1"
)

// merged returns the causes with those folded together that are one fault seen
// at different heights or by different means.
func (cs *causes) merged() []*cause {
	// Parents come first, so that a cause finds its host already in place.
	all := slices.SortedFunc(maps.Values(cs.byKey), func(a, b *cause) int {
		return cmp.Or(cmp.Compare(a.pattern, b.pattern), b.severity.Rank()-a.severity.Rank(), cmp.Compare(a.reason, b.reason))
	})
	byPattern := map[string][]*cause{}
	host := func(pattern string, fits func(*cause) bool) *cause {
		for _, above := range prefixes(pattern) {
			if at := slices.IndexFunc(byPattern[above], fits); at >= 0 {
				return byPattern[above][at]
			}
		}
		return nil
	}

	var hosts, traps []*cause
	for _, c := range all {
		if c.objects.Len() == 0 && c.aboutValues() {
			traps = append(traps, c)
		} else if h := host(c.pattern, c.partOf); h != nil {
			h.absorb(c)
		} else {
			hosts, byPattern[c.pattern] = append(hosts, c), append(byPattern[c.pattern], c)
		}
	}

	// What a probe or a schema foretells is no news where objects show it.
	below := map[string]*cause{}
	for _, c := range slices.Backward(hosts) {
		for _, above := range prefixes(c.pattern) {
			if c.aboutValues() && !c.harmless {
				below[above] = c
			}
		}
	}
	for _, c := range traps {
		h := host(c.pattern, func(h *cause) bool {
			return h.severity.Rank() >= c.severity.Rank() && (h.aboutValues() && !h.harmless || h.reason == c.reason)
		})
		if h = cmp.Or(h, below[c.pattern]); h != nil {
			h.checks = union(h.checks, c.checks)
		} else {
			hosts, byPattern[c.pattern] = append(hosts, c), append(byPattern[c.pattern], c)
		}
	}
	return hosts
}

// aboutValues reports whether a cause is harm to a field's value.
func (c *cause) aboutValues() bool {
	switch c.reason {
	case v1alpha1.ReasonFieldLost, v1alpha1.ReasonValueChanged, v1alpha1.ReasonValueMoved, v1alpha1.ReasonValueInvented, v1alpha1.ReasonEditIgnored:
		return true
	default:
		return c.reason == v1alpha1.ReasonInvalidAtVersion && c.objects.Len() == 0
	}
}

// partOf reports whether a cause at or below another's path is the same fault.
func (c *cause) partOf(host *cause) bool {
	if c.harmless != host.harmless {
		return false
	}
	// A broken rule of an object says nothing of what else is wrong inside it.
	if c.reason == v1alpha1.ReasonInvalidAtVersion && c.pattern != host.pattern && !strings.HasPrefix(c.pattern, host.pattern+"[*]") {
		return false
	}
	return c.reason == host.reason
}

func (c *cause) absorb(other *cause) {
	said := other.words
	if other.pattern != c.pattern {
		// The words of a part would mislead about the whole.
		said = c.words
	}
	c.note(other.severity, said, other.checks, other.versions, other.writers)
	c.gone = c.gone || other.gone
	c.objects.Merge(&other.objects)
	for _, e := range other.values {
		c.show(e)
	}
}

// prefixes returns the patterns that cover a pattern, the highest first.
func prefixes(pattern string) []string {
	var above []string
	for i, r := range pattern {
		if i > 0 && (r == '.' || r == '[') {
			above = append(above, pattern[:i])
		}
	}
	return append(above, pattern)
}
