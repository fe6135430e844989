package checks

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/schema"
)

// This file is for fields that keep some values and not others. No object has
// such a value yet, so each is only a trap.

// reportUnusualValues reports the fields in which a made-up value does not hold, though the field does.
func (e *editor) reportUnusualValues(unusual, fills []experiment.Trial) {
	all := slices.Concat(unusual, fills, e.trials[experiment.Set])
	works := map[*schema.Node]bool{}
	for _, t := range all {
		works[t.Node] = works[t.Node] || t.Outcome == experiment.Kept
	}
	failed := map[*schema.Node][]string{}
	for i, t := range all {
		back, _ := t.Place.Get(t.Seen)
		was, _ := t.Place.Get(t.Subject.Content)
		altered := t.Outcome == experiment.Elsewhere && compare.Scalar(t.Value) && !compare.Blank(back, t.Node) && !compare.Equal(back, was, t.Node)
		// A field of which no edit holds is derived from others, or has a finding of its own.
		overlooked := i < len(unusual) && (t.Outcome == experiment.Ignored || t.Outcome == experiment.Elsewhere) && (works[t.Node] || compare.Zero(t.Value))
		if t.Action == experiment.Extend {
			items, _ := back.([]any)
			overlooked = t.Outcome != experiment.Kept && len(items) == 1
		}
		if name := describeValue(t); t.Node.Described() && (altered || overlooked) && !slices.Contains(failed[t.Node], name) {
			failed[t.Node] = append(failed[t.Node], name)
		}
	}
	for _, node := range e.route[0].Nodes {
		if values := failed[node]; len(values) > 0 {
			e.report(v1alpha1.SeverityInfo, v1alpha1.ReasonValueChanged, node.Path, e.version, e.Storage).saying(
				fmt.Sprintf("%s allows %s here, which a write at %s does not give back. No object is seen to have that yet.", e.route[0].Name, strings.Join(values, " and "), e.version.Name),
				"Read an object back after you change this field.", "convert every value that the schema allows, stash those that have no counterpart, or tighten the schema.")
		}
	}
}

// describeValue names a made-up value only if the schema does, since others are made from live ones.
func describeValue(t experiment.Trial) string {
	switch text, _ := t.Value.(string); {
	case t.Node.HasMember(text):
		return strconv.Quote(text)
	case t.Action == experiment.Extend:
		return "several items"
	case compare.Zero(t.Value):
		return "an explicit zero or false"
	}
	return "a value"
}
