package checks

import (
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/audit/findings"
	"github.com/convaudit/convaudit/internal/audit/objectset"
	"github.com/convaudit/convaudit/internal/audit/proof"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/schema"
)

// This file is for the checks that make up edits.

// rollUpTrials returns, by the highest paths affected, the trials for which
// harmed is true. A field that was not tried counts as sound, and one that could
// not be tried as neither.
func rollUpTrials(at *convert.Version, trials []experiment.Trial, harmed func(experiment.Trial) bool) iter.Seq2[schema.Path, []experiment.Trial] {
	var failed []experiment.Trial
	var paths, sound []schema.Path
	notSound := map[string]bool{}
	for _, t := range trials {
		if harmed(t) {
			failed, paths, notSound[t.Place.Pattern()] = append(failed, t), append(paths, t.Place), true
		}
	}
	for _, t := range trials {
		switch {
		case t.Outcome == experiment.Untested && t.Node.Described():
			notSound[t.Node.Pattern] = true
		case t.Outcome != experiment.Untested && compare.Scalar(t.Value) && !notSound[t.Place.Pattern()]:
			sound = append(sound, t.Place)
		}
	}
	for _, node := range at.Nodes[1:] {
		if node.Leaf() && !notSound[node.Pattern] && !(node.Open() && len(failed) > 0 && slices.ContainsFunc(paths, func(p schema.Path) bool { return schema.Covers(node.Pattern, p.Pattern()) })) {
			sound = append(sound, node.Path)
		}
	}
	return func(yield func(schema.Path, []experiment.Trial) bool) {
		tops, groups := map[string]schema.Path{}, map[string][]experiment.Trial{}
		for i, top := range findings.RollUp(paths, sound, nil) {
			tops[top.Pattern()], groups[top.Pattern()] = top, append(groups[top.Pattern()], failed[i])
		}
		for _, pattern := range slices.Sorted(maps.Keys(tops)) {
			if !yield(tops[pattern], groups[pattern]) {
				return
			}
		}
	}
}

// onlyInSome returns the objects of some failed trials if the same edits hold in
// another object with a stash, and otherwise nil.
func onlyInSome(failed, all []experiment.Trial) *objectset.Set {
	objects, places := &objectset.Set{}, map[string]bool{}
	for _, t := range failed {
		if places[t.Place.Pattern()] = true; t.Subject.Object != nil {
			objects.Add(t.Subject.Object.Member)
		}
	}
	if slices.ContainsFunc(all, func(t experiment.Trial) bool {
		return t.Outcome == experiment.Kept && t.Path != nil && len(t.Subject.Stash) > 0 && places[t.Place.Pattern()]
	}) {
		return objects
	}
	return nil
}

// ofUsedFields returns the trials that edit a value which an object has.
func ofUsedFields(trials []experiment.Trial) []experiment.Trial {
	return slices.DeleteFunc(slices.Clone(trials), func(t experiment.Trial) bool { return t.Path == nil })
}

func having(outcome experiment.Outcome) func(experiment.Trial) bool {
	return func(t experiment.Trial) bool { return t.Outcome == outcome }
}

// provingAny attaches the proof of the first trial whose edit the server would
// take on its own. If there is none, no live object is concerned.
func (s *sighting) provingAny(ctx context.Context, trials ...experiment.Trial) *sighting {
	for _, t := range trials {
		subject := t.Subject
		sent, _ := subject.Edited(t.Edit)
		if sent = subject.Acceptable(ctx, sent); sent == nil || subject.Object == nil {
			continue
		}
		evidence := &proof.Proof{Object: subject.Object.ObjectReference, Requests: subject.Requests(sent, describeEdit(t.Edit))}
		if evidence.Then = proof.Differs(t.Place, sent, t.Seen); t.Outcome == experiment.Refused {
			evidence.Then = proof.Outcome{Refused: true}
		}
		if subject.Applier != nil {
			// The trial has made this manifest before.
			manifest, _ := subject.Manifest(s.pass.Converter, sent)
			evidence.Requests[0].Verb, evidence.Requests[0].Manager, evidence.Requests[0].Body = proof.Apply, subject.Applier.Name, manifest
		}
		return s.proving(evidence)
	}
	s.Severity = v1alpha1.SeverityInfo
	return s
}

// among names the objects of a population that use a path, or else the nearest
// path above it, and their writers.
func (s *sighting) among(objects *experiment.Population, path schema.Path) *sighting {
	node := objects.At.Schema.Nearest(path)
	for node.Parent != nil && objects.Users(node).Len() == 0 {
		node = node.Parent
	}
	s.Objects = objects.Users(node)
	return s.by(objects.Writers(s.Objects, path)...)
}

// describeEdit completes the sentence "an update that ...".
func describeEdit(e experiment.Edit) string {
	switch e.Action {
	case experiment.Set:
		return "gives this field a value"
	case experiment.SetZero:
		return "sets this field to zero"
	case experiment.Remove:
		return "leaves this field out"
	case experiment.Rearrange:
		return "removes or moves an item of the list"
	case experiment.Extend:
		return "adds a second entry"
	default:
		return "has only what the schema requires here"
	}
}
