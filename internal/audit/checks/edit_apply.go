package checks

import (
	"context"
	"fmt"
	"slices"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/audit/managed"
	"github.com/convaudit/convaudit/internal/convert"
)

// checkRemovalByApply takes fields out of the manifests of server-side appliers.
// The server works out what to remove at every manager's version in turn. What a
// version cannot address on its own, it puts back.
func checkRemovalByApply(ctx context.Context, p *Pass) error {
	for _, objects := range p.Applied() {
		at, beside := objects.At, objects.Beside
		if at == beside {
			continue
		}
		var trials []experiment.Trial
		tried := map[string]bool{}
		for _, o := range p.Specimens(objects) {
			for _, applier := range o.Managers.At(at.Name).Where(func(m managed.Manager) bool { return m.Applies && m.Subresource == "" }) {
				more, err := tryRemovals(ctx, p, o, applier, beside, tried)
				if err != nil {
					return err
				}
				trials = append(trials, more...)
			}
		}

		// Any converter that stashes, or that packs fields into one, has this fault.
		// An atomic list or map is the author's choice.
		inAtomic := map[string]bool{}
		for _, t := range trials {
			if t.Outcome != experiment.Ignored {
				continue
			}
			in, err := p.Influence(ctx, experiment.NewSubject(t.Subject.Object, t.Subject.Content, at, beside), compare.Located{Path: t.Path, Schema: t.Node})
			if err != nil {
				return err
			}
			inAtomic[t.Path.Pattern()] = slices.ContainsFunc(in.Effects(in.Removed), func(d compare.Difference) bool { return beside.Schema.Nearest(d.Path).AtomicAncestor() != nil })
		}
		for _, atomic := range []bool{true, false} {
			for path, stuck := range rollUpTrials(at, trials, func(t experiment.Trial) bool {
				return t.Outcome == experiment.Ignored && inAtomic[t.Path.Pattern()] == atomic
			}) {
				s := p.report(v1alpha1.SeverityInfo, v1alpha1.ReasonEditIgnored, path, at, beside)
				because := "does not show it as a field of its own"
				if atomic {
					s.Severity, because = v1alpha1.SeverityWarning, "holds it in an atomic list or map"
					s.among(objects, path).by(objects.Writers(s.Objects, nil)...).provingAny(ctx, stuck...)
				}
				s.saying(fmt.Sprintf("A key that is taken out of the manifest stays in the object after a server-side apply at %s, because a manager is recorded at %s, which %s.", at.Name, beside.Name, because),
					fmt.Sprintf("Move every writer to %s and remove the entries at %s from metadata.managedFields. Until then, remove such keys with a patch.", at.Name, beside.Name), "")
			}
		}
	}
	return nil
}

// tryRemovals returns trials that are Ignored where the mere presence of a
// manager at another version keeps an applier from removing a field.
func tryRemovals(ctx context.Context, p *Pass, o *experiment.Object, applier managed.Manager, beside *convert.Version, tried map[string]bool) (trials []experiment.Trial, err error) {
	view := o.View(applier.Version)
	applying := func(managers ...managed.Manager) *experiment.Subject {
		return &experiment.Subject{Object: o, Route: experiment.Route{view.Version, view.Version}, Content: view.Content, Applier: &applier, Managers: managers}
	}
	// A field that another manager owns too is meant to stay, so this one owns nothing.
	together, alone := applying(applier, managed.Bystander(beside.Name)), applying(applier)

	// Taking out all members of a struct would take the struct with them, so each
	// round has one member of each.
	const most = 4
	var rounds [most][]experiment.Edit
	members := map[string]int{}
	for _, leaf := range compare.Root(view.Content, view.Schema).Leaves() {
		pattern, parent := leaf.Path.Pattern(), leaf.Path.Parent().String()
		removable := (leaf.Schema.Optional() || leaf.Schema.Entry()) && leaf.Schema.DefaultValue() == nil && !leaf.Path.InStatus()
		if removable && !tried[pattern] && slices.Equal(o.Managers.Owners(view.Content, view.Schema, leaf.Path), []string{applier.Name}) {
			round := members[parent] % most
			rounds[round], tried[pattern] = append(rounds[round], experiment.Edit{Action: experiment.Remove, Path: leaf.Path, Node: leaf.Schema}), true
			members[parent]++
		}
	}
	for _, round := range rounds {
		tried, err := p.Try(ctx, together, round...)
		if err != nil {
			return nil, err
		}
		for _, t := range tried {
			if t.Outcome == experiment.Ignored || t.Outcome == experiment.Elsewhere {
				control, err := p.Try(ctx, alone, t.Edit)
				if err != nil {
					return nil, err
				}
				if t.Outcome = experiment.Elsewhere; control[0].Outcome == experiment.Kept {
					t.Outcome = experiment.Ignored
				}
			}
			trials = append(trials, t)
		}
	}
	return trials, nil
}
