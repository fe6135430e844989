package checks

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/schema"
)

// This file is for fields that keep some values and not others. No object is seen
// to have such a value, so most are only traps.

// reportUnusualValues reports the fields in which a made-up value does not hold, though the field does.
func (e *editor) reportUnusualValues(ctx context.Context, unusual, fills []experiment.Trial) {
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
		if overlooked && e.reportLostMember(ctx, t) {
			continue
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

// reportLostMember reports a member of an enum that objects use, if a write of it
// does not hold. An object that was written with it would show no sign of that.
func (e *editor) reportLostMember(ctx context.Context, t experiment.Trial) bool {
	member, _ := t.Value.(string)
	// A union's discriminator may well follow from the field that it names.
	namesASibling := slices.ContainsFunc(t.Node.Parent.Names, func(name string) bool { return strings.Contains(strings.ToLower(name), strings.ToLower(member)) })
	if !e.isDirect() || t.Path == nil || !t.Node.HasMember(member) || namesASibling {
		return false
	}
	d := compare.Difference{Change: compare.Changed, Path: t.Place, Before: member, From: t.Node, To: t.Node}
	if d.After, _ = t.Place.Get(t.Seen); compare.Blank(d.After, t.Node) {
		d.Change = compare.Removed
	}
	if !e.Found.HasAlarm(reasonFor(d), d.Path) {
		e.reportDifference(v1alpha1.SeverityWarning, d, e.version, e.Storage).provingAny(ctx, t).among(e.Everyone(e.version), d.Path).saying(
			fmt.Sprintf("%s allows %q here, and a write of that %s. An object that was written so shows no sign of it.", e.version.Name, member, effect(d)),
			"Check which manifests have that choice. "+e.replaceOrRollBack(d, e.version), "convert every member of the enum, or stash those that have no counterpart.")
	}
	return true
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

// reportShuffledLists reports the lists that any check has seen to come back in any order.
func reportShuffledLists(p *Pass) {
	for _, v := range p.Served {
		for _, node := range v.Nodes {
			if !node.Unordered() && !node.OrderMatters() {
				p.report(v1alpha1.SeverityInfo, v1alpha1.ReasonValueChanged, node.Path, v).saying(
					"The converter returns this list in any order, as if it kept it in a map.",
					fmt.Sprintf("Nothing, if the order means nothing. Otherwise have every client use %s.", p.Storage.Name),
					"declare the list a set or a map, or make the converter keep its order.")
			}
		}
	}
}
