package differential

import (
	"fmt"
	"slices"
	"strings"

	"github.com/convaudit/convaudit/test/cases"
)

// fault is what is wrong with an API: one field, at one version.
type fault struct {
	name    string
	victim  *field
	version string
	// spoil returns what a conversion makes of the victim's value, with nil for none.
	// It is not set if the fault is in the schema.
	spoil func(c conversion, at place, value any) any
	// trigger, if set, limits spoil to some objects.
	trigger *trigger
}

// faultKind is a way to spoil a sound field.
type faultKind struct {
	name string
	// shapes are those that the victim can have.
	shapes []shape
	plant  func(g *generator, f *fault)
}

// blatantFaults show in any two objects of which one has the victim and one lacks it.
var blatantFaults = []faultKind{
	{"dropped on the way to", []shape{text}, func(_ *generator, f *fault) {
		f.spoilOnTheWayTo(func(any) any { return nil })
	}},
	{"dropped on the way from", []shape{text}, func(_ *generator, f *fault) {
		f.spoil = func(c conversion, _ place, value any) any {
			if c.from == f.version {
				return nil
			}
			return value
		}
	}},
	{"put in capitals on the way to", []shape{text}, func(_ *generator, f *fault) {
		f.spoilOnTheWayTo(func(value any) any { return strings.ToUpper(value.(string)) })
	}},
	{"neither declared nor stashed at", []shape{text}, func(_ *generator, f *fault) {
		f.victim.missingAt = f.version
	}},
	{"defaulted only by", []shape{text}, func(_ *generator, f *fault) {
		f.victim.defaults = map[string]any{f.version: "injected"}
		f.victim.rare = true
	}},
}

// subtleFaults need a certain value, or an edit.
var subtleFaults = []faultKind{
	{"rounded on the way to", []shape{integer}, func(_ *generator, f *fault) {
		f.victim.values = []any{int64(1500), int64(2000), int64(61001)}
		f.spoilOnTheWayTo(func(value any) any { return value.(int64) / 1000 * 1000 })
	}},
	{"left to its default if zero on the way to", []shape{boolean, integer}, func(g *generator, f *fault) {
		f.victim.defaults = g.atAllVersions(map[shape]any{boolean: true, integer: int64(7)}[f.victim.shape])
		f.spoilOnTheWayTo(func(value any) any {
			if isZero(value) {
				return nil
			}
			return value
		})
	}},
	{"cut to its first item on the way to", []shape{atomicList, keyedList}, func(_ *generator, f *fault) {
		f.spoilOnTheWayTo(func(value any) any {
			items := value.([]any)
			return items[:min(len(items), 1)]
		})
	}},
	{"restored from the stash over edits at", []shape{text}, func(_ *generator, f *fault) {
		f.spoil = func(c conversion, at place, value any) any {
			if c.to == f.version && value != nil {
				c.stash[string(at)] = value
			}
			if saved, ok := c.saved[string(at)]; ok && c.from == f.version {
				return saved
			}
			return value
		}
	}},
}

var allFaults = slices.Concat(blatantFaults, subtleFaults)

// plant adds a faulty field somewhere under one of an API's roots.
func (g *generator) plant(a *api, kind faultKind, root *field) {
	parent := pick(g, root.containers()...)
	f := &fault{name: kind.name, version: g.version(), victim: parent.add(g.field(pick(g, kind.shapes...), 3))}
	if f.victim.shape == text {
		f.victim.values = []any{"precious", "treasured", "valued"}
	}
	kind.plant(g, f)
	// A default that only the storage version has harms no object: each gets it on the way in.
	if len(f.victim.defaults) == 1 && f.version == a.storage {
		a.storage = a.others()[0]
	}
	a.fault = f
}

func (f *fault) spoilOnTheWayTo(spoil func(value any) any) {
	f.spoil = func(c conversion, _ place, value any) any {
		if c.to != f.version || value == nil {
			return value
		}
		return spoil(value)
	}
}

// strikes reports whether the fault spoils a field of an item, which is given at a version.
func (f *fault) strikes(target *field, item map[string]any, version string) bool {
	if f == nil || f.spoil == nil || target != f.victim {
		return false
	}
	return f.trigger == nil || f.trigger.firesOn(item[f.trigger.neighbour.nameAt(version)])
}

func (f *fault) String() string {
	if f == nil {
		return "none"
	}
	description := fmt.Sprintf("%s is %s %s", f.victim.path("v1"), f.name, f.version)
	if f.trigger != nil {
		description += " " + f.trigger.String()
	}
	return description
}

// trigger is a condition on a field beside the victim.
type trigger struct {
	neighbour *field
	// value is what the neighbour must hold. Nil stands for any value.
	value   any
	negated bool
}

// trigger adds a neighbour to the victim, and draws a condition on it.
func (g *generator) trigger(victim *field) *trigger {
	neighbour := func(s shape) *field { return victim.parent.add(g.field(s, 0)) }
	switch g.IntN(4) {
	case 0:
		return &trigger{neighbour: neighbour(boolean), value: true, negated: g.oneIn(2)}
	case 1:
		return &trigger{neighbour: neighbour(enum), value: pick(g, enumValues...)}
	case 2:
		t := &trigger{neighbour: neighbour(text), negated: g.oneIn(2)}
		t.neighbour.values = []any{"east", "west"}
		return t
	default:
		t := &trigger{neighbour: neighbour(text), value: "legacy"}
		t.neighbour.values = []any{"legacy", "modern"}
		return t
	}
}

func (t *trigger) firesOn(value any) bool {
	matches := value != nil && (t.value == nil || value == t.value)
	return matches != t.negated
}

// isSecret reports whether the trigger is a text, which no schema gives away.
func (t *trigger) isSecret() bool { return t != nil && t.neighbour.shape == text && t.value != nil }

func (t *trigger) String() string {
	conjunction, state := "if", "set"
	if t.negated {
		conjunction = "unless"
	}
	if t.value != nil {
		state = cases.Encode(t.value)
	}
	return fmt.Sprintf("%s the %s %s is %s", conjunction, t.neighbour.shape, t.neighbour.name, state)
}
