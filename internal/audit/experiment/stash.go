package experiment

import (
	"context"
	"maps"
	"slices"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/proof"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// Displacement is a stashed value that an edit of other fields drops, or puts on
// another list item.
type Displacement struct {
	// Node is the value's place in the version that it is restored to.
	Node  *schema.Node
	Moved bool
	// Subject is written as Sent, and read at that version. Where says what that shows.
	Subject *Subject
	Sent    document.Content
	Where   proof.Outcome
}

// restoration is an object converted with its stash and without it.
type restoration struct{ sent, full, bare document.Content }

func (l *Lab) restore(ctx context.Context, s *Subject, edits ...Edit) (restoration, bool, error) {
	full, err := l.Send(ctx, s, edits...)
	if full.Seen == nil {
		return restoration{}, false, err
	}
	bare, err := l.Send(ctx, s.withoutStash(), edits...)
	return restoration{full.Sent, full.Seen, bare.Seen}, bare.Seen != nil, err
}

// Displacements makes edits, and looks at what the stash restores after each. Its
// values must stay with their object and their list item while a client edits
// the fields that it can see.
func (l *Lab) Displacements(ctx context.Context, edited *Subject, groups [][]Edit) (found []Displacement, err error) {
	far := l.Storage
	if edited.Route[0] == l.Storage {
		far = edited.Route[1]
	}
	s := &Subject{Object: edited.Object, Content: edited.Content, Stash: edited.Stash, Prelude: edited.Prelude, Route: Route{edited.Route[0], far}}
	before, ok, err := l.restore(ctx, s, Edit{})
	restored := compare.Diff(before.bare, before.full, far.Schema)
	if !ok || len(restored) == 0 {
		return nil, err
	}

	// A value may rightly go with an edit of its own field or item. One that goes
	// with every edit is restored only to an unchanged object.
	fragile := slices.DeleteFunc(restored, func(d compare.Difference) bool { return d.Change != compare.Added })
	var changed []restoration
	for _, group := range groups {
		first := group[0]
		if first.Action == Set && len(fragile) > 0 && first.Path.InStatus() == groups[0][0].Path.InStatus() {
			group = group[:1]
		} else if first.Action != Rearrange {
			continue
		}
		after, ok, err := l.restore(ctx, s, group...)
		switch {
		case err != nil:
			return nil, err
		case !ok:
		case first.Action == Set:
			changed = append(changed, after)
			fragile = slices.DeleteFunc(fragile, func(d compare.Difference) bool {
				_, still := d.Path.InSecond().Get(after.full)
				return still
			})
		default:
			followItems(variantsOf(before, after), far.Schema, nil, func(item schema.Path, was any, d compare.Difference) {
				where := proof.Differs(item, item.Set(after.full, was), after.full)
				found = append(found, Displacement{far.Schema.At(item).Nearest(d.Path), d.Change != compare.Removed, s, after.sent, where})
			})
		}
	}
	for _, d := range fragile {
		if len(changed) > 1 {
			where := proof.Differs(d.Path.InSecond(), before.full, changed[0].full)
			where.ExpectedAt = far.Name
			found = append(found, Displacement{far.Schema.Nearest(d.Path), false, s, changed[0].sent, where})
		}
	}
	slices.SortStableFunc(found, func(a, b Displacement) int { return a.Node.ID - b.Node.ID })
	return found, nil
}

// variants are four forms of one value: without the stash and with it, each
// before and after an edit.
type variants struct{ bare, full, bareAfter, fullAfter any }

func variantsOf(before, after restoration) variants {
	return variants{map[string]any(before.bare), map[string]any(before.full), map[string]any(after.bare), map[string]any(after.full)}
}

func (v variants) member(name string) variants {
	of := func(object any) any {
		members, _ := object.(map[string]any)
		return members[name]
	}
	return variants{of(v.bare), of(v.full), of(v.bareAfter), of(v.fullAfter)}
}

// followItems reports what changes in list items that an edit has only moved.
// An item that is the same without the stash must be the same with it.
func followItems(v variants, node *schema.Node, path schema.Path, report func(item schema.Path, was any, d compare.Difference)) {
	if !node.Described() {
		return
	}
	members, _ := v.bare.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		followItems(v.member(name), node.Child(name), path.Append(node.Step(name)), report)
	}
	bare, _ := v.bare.([]any)
	full, _ := v.full.([]any)
	bareAfter, _ := v.bareAfter.([]any)
	fullAfter, _ := v.fullAfter.([]any)
	if len(bare) == 0 || len(bare) != len(full) || len(bareAfter) != len(fullAfter) || !node.Item.Described() {
		return
	}
	// Where the stash restores the whole list, the edit is undone and nothing moves.
	if compare.Identical(v.full, v.fullAfter) {
		return
	}
	then, now := uniquePositions(bare), uniquePositions(bareAfter)
	for i, item := range bare {
		fingerprint := compare.Fingerprint(item)
		switch j, unchanged := now[fingerprint]; {
		case then[fingerprint] < 0 || unchanged && j < 0:
			// Twins cannot be told apart.
		case unchanged:
			for _, d := range compare.DiffValues(full[i], fullAfter[j], node.Item) {
				report(path.Item(j), full[i], d)
			}
		case len(bare) == len(bareAfter):
			// The edit was of a list inside the item.
			followItems(variants{bare[i], full[i], bareAfter[i], fullAfter[i]}, node.Item, path.Item(i), report)
		}
	}
}

// uniquePositions maps each item's fingerprint to its position, or to -1 if
// several items have it.
func uniquePositions(items []any) map[uint64]int {
	positions := make(map[uint64]int, len(items))
	for i, item := range items {
		fingerprint := compare.Fingerprint(item)
		if _, taken := positions[fingerprint]; taken {
			i = -1
		}
		positions[fingerprint] = i
	}
	return positions
}
