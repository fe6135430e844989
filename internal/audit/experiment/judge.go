package experiment

import (
	"context"
	"fmt"
	"slices"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/findings"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/schema"
)

// Replay is an unedited object that has followed a route back to its own version.
type Replay struct {
	*Subject
	Result
	// By is the converter that it may be sent through again.
	By *convert.Converter
}

// Harm sorts the differences that a replay has made. Those that only re-express
// or derive a value are in neither list.
type Harm struct {
	Harmed, Undecided []compare.Difference
}

func (h *Harm) add(verdict Verdict, d compare.Difference) {
	switch verdict {
	case Harmed:
		h.Harmed = append(h.Harmed, d)
	case Undecided:
		h.Undecided = append(h.Undecided, d)
	case Safe:
	}
}

// Judge says which of the differences that a replay has made are harm.
func (l *Lab) Judge(ctx context.Context, r Replay, diffs []compare.Difference) (harm Harm, err error) {
	if len(diffs) == 0 {
		return harm, nil
	}
	j := judge{Lab: l, Replay: r, toStorage: NewSubject(r.Object, r.Content, r.Route.to(l.Storage)...)}
	j.gained = slices.ContainsFunc(compare.Diff(r.Content, r.Seen, r.Route[0].Schema), func(d compare.Difference) bool {
		return d.Change != compare.Removed || d.MovedTo != ""
	})
	for _, d := range diffs {
		verdict := Harmed
		switch {
		case d.ExplicitZero():
			verdict, err = j.droppedZero(ctx, d)
		case d.Faint:
			verdict, err = j.changedMetadata(ctx, d)
		case d.Change == compare.Changed && compare.SameButForZeros(d.Before, d.After):
			verdict, err = j.rewrittenDocument(ctx, d)
		case d.Change == compare.Reordered:
			verdict, err = j.reordered(ctx, d)
		case d.MovedTo != "" && j.hasPlaceOnTheWay(d):
		case d.Change == compare.Removed && !d.ZeroDefaulted():
			if err := j.dropped(ctx, d, &harm); err != nil {
				return harm, err
			}
			continue
		case d.Change == compare.Added || len(r.Route) > 2 && d.Change == compare.Changed && compare.IsDefault(d.Before, d.From):
			verdict, err = j.invented(ctx, d)
		case d.Change == compare.Changed && j.inRegroupedList(d):
			verdict, err = j.regrouped(ctx, d)
		}
		if err != nil {
			return harm, err
		}
		harm.add(verdict, d)
	}
	return harm, nil
}

type judge struct {
	*Lab
	Replay
	// toStorage is the replay's subject, with a route that ends at the storage version.
	toStorage *Subject
	// gained is true if the replay has added or changed anything. If not, no
	// value can have taken another form at this version.
	gained bool
}

// hasPlaceOnTheWay tells a value that lands in the wrong field from one whose
// field the other version has folded into a successor.
func (j judge) hasPlaceOnTheWay(d compare.Difference) bool {
	return len(j.Route) > 2 && j.Route[0] == j.Storage && j.Route[1].Schema.At(d.Path).Described()
}

// dropped judges each leaf of a value that has not come back.
func (j judge) dropped(ctx context.Context, d compare.Difference, harm *Harm) error {
	// The converter dropped it, whatever a sibling happens to hold.
	d.MovedTo = ""
	leaves := d.Source().Leaves()
	if len(leaves) == 0 {
		leaves = append(leaves, d.Source())
	}
	byVerdict := map[Verdict][]schema.Path{}
	for _, leaf := range leaves {
		verdict, err := j.droppedLeaf(ctx, leaf)
		if err != nil {
			return err
		}
		byVerdict[verdict] = append(byVerdict[verdict], leaf.Path)
	}
	if len(byVerdict[Harmed]) == len(leaves) {
		sound, err := j.SoundMembers(ctx, j.Subject, d.Path, byVerdict[Harmed])
		if byVerdict[Safe] = sound; err != nil {
			return err
		}
	}
	for _, verdict := range []Verdict{Harmed, Undecided} {
		if len(byVerdict[verdict]) == len(leaves) && len(byVerdict[Safe]) == 0 {
			harm.add(verdict, d)
			continue
		}
		paths := findings.RollUp(byVerdict[verdict], slices.Concat(byVerdict[Safe], byVerdict[Harmed-verdict]), d.Path)
		for _, path := range slices.CompactFunc(paths, slices.Equal) {
			value, _ := path.Get(j.Content)
			node := j.Route[0].Schema.At(path)
			harm.add(verdict, compare.Difference{Change: compare.Removed, Path: path, Before: value, From: node, To: node})
		}
	}
	return nil
}

// droppedLeaf tells a value that conversion drops from one that it re-expresses.
// Looking for the value elsewhere cannot: it may have another form there, and an
// equal value may be a coincidence. What counts is whether it influences what is stored.
func (j judge) droppedLeaf(ctx context.Context, leaf compare.Located) (Verdict, error) {
	if !j.HasWebhook() {
		return Harmed, nil
	}
	if leaf.Schema.FreeForm() && compare.Empty(leaf.Value) {
		// Where the schema says free-form and the converter has a Go type, zeros say nothing.
		if typed, err := j.DropsUnknown(ctx, j.Subject, leaf.Path); typed != Safe || err != nil {
			return map[Verdict]Verdict{Harmed: Safe}[typed], err
		}
	}
	twins := twinsOf(j.Subject, leaf)
	if j.Route[0] == j.Storage && !j.gained && len(twins) == 0 {
		return Harmed, nil
	}
	q := j.toStorage.Question("dropped", leaf.Path, shapeOf(j.Stored, j.Storage, leaf.Path), uint64(len(twins)))
	verdict, err := Ask(j.Lab, j.Object, q, func() (Verdict, error) {
		verdict, err := j.stores(ctx, j.toStorage, leaf)
		// A deprecated field that is set along with its successor counts once that is gone.
		for _, twin := range twins {
			if verdict != Harmed || err != nil {
				break
			}
			var r Result
			if r, err = j.Send(ctx, j.toStorage, Edit{Action: Remove, Path: twin}); r.Seen != nil && compare.Same(r.Seen, j.Stored, j.Storage.Schema) {
				verdict, err = j.stores(ctx, NewSubject(j.Object, r.Sent, j.toStorage.Route...), leaf)
			}
		}
		return verdict, err
	})
	if verdict == Undecided && !j.gained && !leaf.SeenIn(compare.Root(j.Stored, j.Storage.Schema)) {
		verdict = Harmed
	}
	return verdict, err
}

// stores says whether a leaf's value is safe in the stored object, in any form.
func (j judge) stores(ctx context.Context, s *Subject, leaf compare.Located) (Verdict, error) {
	in, err := j.Influence(ctx, s, leaf)
	byChange, byRemoval := len(in.Effects(in.Changed)) > 0, in.Needed || len(in.Effects(in.Removed)) > 0
	switch {
	case err != nil || !in.Tried():
		return Undecided, err
	case byRemoval && (byChange || len(in.Changed) == 0):
		return Safe, nil
	case !byChange:
		return Harmed, nil
	}
	// Other values are stored. If they come back, the field works and this one value is dropped.
	trials, err := j.TryValues(ctx, NewSubject(s.Object, s.Content, j.Route...), Edit{Path: leaf.Path, Node: leaf.Schema})
	switch {
	case err != nil || trials[0].Outcome == Untested || trials[0].Outcome == Kept && len(in.Removed) == 0:
		return Undecided, err
	case trials[0].Outcome == Kept:
		return Harmed, nil
	}
	return Safe, nil
}

// twinsOf returns the few fields nearest to a leaf that have its value.
func twinsOf(s *Subject, leaf compare.Located) []schema.Path {
	const most = 3
	if compare.Zero(leaf.Value) || !compare.Scalar(leaf.Value) {
		return nil
	}
	// A successor stands in the same list item as the field that it succeeds.
	scope := leaf.Path.Parent()
	for len(scope) > 1 && scope[len(scope)-1].Kind != schema.StepItem {
		scope = scope.Parent()
	}
	around, _ := scope.Get(s.Content)
	found := slices.DeleteFunc(compare.Located{Path: scope, Schema: s.Route[0].Schema.At(scope), Value: around}.Find(leaf.Value),
		func(path schema.Path) bool { return path.HasPrefix(leaf.Path) })
	slices.SortStableFunc(found, func(a, b schema.Path) int { return len(a) - len(b) })
	return found[:min(len(found), most)]
}

// SoundMembers returns fields below a path that nobody uses, and that a route
// would keep. Where it has lost all that was there, they show that the fault is
// in the lost members and not in the whole.
func (l *Lab) SoundMembers(ctx context.Context, s *Subject, path schema.Path, lost []schema.Path) ([]schema.Path, error) {
	const most = 16
	var fields []Edit
	var declared []schema.Path
	everywhere := func(path schema.Path) bool {
		return l.Storage.Schema.At(path) != nil && !slices.ContainsFunc(s.Route, func(v *convert.Version) bool { return v.Schema.At(path) == nil })
	}
	top := s.Route[0].Schema.At(path)
	if !top.Described() || top.Leaf() || top.Item != nil || top.Values != nil {
		return nil, nil
	}
	for _, node := range s.Route[0].Nodes[top.ID+1:] {
		if len(fields) == most || !schema.Covers(top.Pattern, node.Pattern) {
			break
		}
		if node.Leaf() && everywhere(node.Path) && !slices.ContainsFunc(lost, func(p schema.Path) bool { return schema.Overlap(p.Pattern(), node.Pattern) }) {
			fields, declared = append(fields, Edit{Node: node}), append(declared, node.Path)
		}
	}
	if len(fields) == 0 {
		return nil, nil
	}
	q := Question{Topic: fmt.Sprint("sound members ", declared), Route: s.Route.String(), Pattern: top.Pattern}
	return AskOnce(l, s.Object, q, func() (sound []schema.Path, err error) {
		trials, err := l.TryValues(ctx, s, fields...)
		// Without an experiment, the schemas tell if they are why the others are lost.
		byDesign := !slices.ContainsFunc(lost, everywhere)
		for i, t := range trials {
			if t.Outcome == Kept || t.Outcome == Untested && byDesign {
				sound = append(sound, declared[i])
			}
		}
		return sound, err
	})
}
