package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/convaudit/convaudit/api/v1alpha1"
)

// merged returns the causes with those folded together that are one fault seen
// at different heights, under different names or by different means.
func (cs *causes) merged() []*cause {
	// Parents come first, so that a cause finds its host already in place.
	all := slices.SortedFunc(maps.Values(cs.byKey), func(a, b *cause) int {
		return cmp.Or(cmp.Compare(a.pattern, b.pattern), b.severity.Rank()-a.severity.Rank(), cmp.Compare(a.reason, b.reason))
	})
	m := merger{byPattern: map[string][]*cause{}, absorbed: map[*cause]bool{}}
	var traps []*cause
	for _, c := range all {
		if c.objects.Len() == 0 && c.aboutValues() {
			traps = append(traps, c)
		} else if host := m.above(c.pattern, c.partOf); host != nil {
			host.absorb(c)
		} else {
			m.keep(c)
		}
	}
	m.joinRenamed()
	m.joinIgnoredEdits()
	m.addTraps(traps)
	return slices.DeleteFunc(m.kept, func(c *cause) bool { return m.absorbed[c] })
}

type merger struct {
	kept      []*cause
	byPattern map[string][]*cause
	absorbed  map[*cause]bool
}

func (m *merger) keep(c *cause) {
	m.kept, m.byPattern[c.pattern] = append(m.kept, c), append(m.byPattern[c.pattern], c)
}

// above returns the highest cause at or above a pattern that fits, or nil.
func (m *merger) above(pattern string, fits func(*cause) bool) *cause {
	for _, prefix := range prefixes(pattern) {
		for _, c := range m.byPattern[prefix] {
			if !m.absorbed[c] && fits(c) {
				return c
			}
		}
	}
	return nil
}

// joinRenamed makes one cause of a field that is harmed under two names. It
// keeps the name under which data is already gone.
func (m *merger) joinRenamed() {
	for _, c := range m.kept {
		for _, alias := range c.aliases {
			twin := m.above(alias, func(other *cause) bool { return other != c && other.reason == c.reason && !other.harmless })
			if m.absorbed[c] {
				break
			}
			host, guest := c, twin
			if twin != nil && (twin.pattern != alias || twin.gone && !c.gone) {
				host, guest = twin, c
			}
			if guest != nil {
				host.absorb(guest)
				m.absorbed[guest] = true
				host.words.message += fmt.Sprintf(" The other version calls it %s.", guest.pattern)
			}
			// So that a trap under either name finds its host.
			m.byPattern[alias], m.byPattern[c.pattern] = append(m.byPattern[alias], host), append(m.byPattern[c.pattern], host)
		}
	}
}

// joinIgnoredEdits folds an ignored edit into the loss of the same field.
func (m *merger) joinIgnoredEdits() {
	for _, c := range m.kept {
		if c.reason != v1alpha1.ReasonEditIgnored || m.absorbed[c] {
			continue
		}
		if host := m.above(c.pattern, func(other *cause) bool {
			return other.reason == v1alpha1.ReasonFieldLost && !other.harmless && other.pattern == c.pattern
		}); host != nil {
			host.checks, m.absorbed[c] = union(host.checks, c.checks), true
		}
	}
}

// addTraps adds what a probe or a schema foretells, which is no news where
// objects already show it.
func (m *merger) addTraps(traps []*cause) {
	below := map[string]*cause{}
	for _, c := range slices.Backward(m.kept) {
		for _, prefix := range prefixes(c.pattern) {
			if c.aboutValues() && !c.harmless && !m.absorbed[c] {
				below[prefix] = c
			}
		}
	}
	for _, c := range traps {
		host := m.above(c.pattern, func(other *cause) bool {
			return other.severity.Rank() >= c.severity.Rank() && (other.aboutValues() && !other.harmless || other.reason == c.reason)
		})
		if host = cmp.Or(host, below[c.pattern]); host != nil {
			host.checks = union(host.checks, c.checks)
		} else {
			m.keep(c)
		}
	}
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
	c.aliases = union(c.aliases, other.aliases)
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
