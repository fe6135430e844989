package checks

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// A stash holds values that a version cannot show. They must stay with their
// object, and their list item, while a client edits the fields that it can see.

// displacement is a stashed value that an edit drops or puts on another item.
type displacement struct {
	// node is the value's place, in the version that it is restored to.
	node   *schema.Node
	reason v1alpha1.Reason
}

type displacements struct {
	mu     sync.Mutex
	byNode map[*schema.Node]displacement
}

func (d *displacements) add(found displacement) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byNode == nil {
		d.byNode = map[*schema.Node]displacement{}
	}
	// A value on the wrong item tells more than the gap that it leaves.
	if _, held := d.byNode[found.node]; found.node.Described() && (!held || found.reason == v1alpha1.ReasonValueMoved) {
		d.byNode[found.node] = found
	}
}

// highest returns one displacement for each list, at the node that covers all of its own.
func (d *displacements) highest() []displacement {
	var merged []displacement
	for _, next := range slices.SortedFunc(maps.Values(d.byNode), func(a, b displacement) int { return a.node.ID - b.node.ID }) {
		item := itemOf(next.node.Path)
		at := slices.IndexFunc(merged, func(m displacement) bool { return m.node.Path.HasPrefix(item) })
		if at < 0 {
			merged = append(merged, next)
			continue
		}
		for !next.node.Path.HasPrefix(merged[at].node.Path) {
			merged[at].node = merged[at].node.Parent
		}
		if next.reason == v1alpha1.ReasonValueMoved {
			merged[at].reason = next.reason
		}
	}
	return merged
}

// restoration is an object converted with its stash and without it.
type restoration struct {
	full, bare document.Content
	// restored is what the stash adds.
	restored []compare.Difference
}

func (k *Kind) restore(ctx context.Context, r route, object document.Content, stash []string) (out restoration, err error) {
	across := func(object document.Content) (document.Content, error) {
		if r.via != nil {
			return k.Read(ctx, object, r.via)
		}
		return k.Write(ctx, object, r.at)
	}
	if out.full, err = across(object); err != nil {
		return out, err
	}
	if out.bare, err = across(withoutAnnotations(object, stash)); err != nil {
		return out, err
	}
	out.restored = compare.Diff(out.bare, out.full, k.farEnd(r).Schema)
	return out, nil
}

// farEnd returns the version that a route converts to.
func (k *Kind) farEnd(r route) *convert.Version { return cmp.Or(r.via, k.Storage) }

// disturbStash makes edits, and looks at what the stash restores after each.
func (k *Kind) disturbStash(ctx context.Context, r route, base probeBase, groups [][]edit, found *displacements) error {
	before, err := k.restore(ctx, r, base.content, base.stash)
	if err != nil || len(before.restored) == 0 {
		return unlessRejected(err)
	}
	var listEdits, changes [][]edit
	for _, group := range groups {
		if !compare.Scalar(group[0].value) {
			listEdits = append(listEdits, group)
		} else if !group[0].remove && group[0].path[0].Name == groups[0][0].path[0].Name {
			changes = append(changes, group[:1])
		}
	}
	far := k.farEnd(r).Schema
	err = inParallel(listEdits, base.size, func(group []edit) error {
		after, err := k.restore(ctx, r, applyAll(base.content, group), base.stash)
		if err == nil {
			followItems(variantsOf(before, after), far, func(node *schema.Node, change compare.Change) {
				if change == compare.Removed {
					found.add(displacement{node, v1alpha1.ReasonFieldLost})
				} else {
					found.add(displacement{node, v1alpha1.ReasonValueMoved})
				}
			})
		}
		return unlessRejected(err)
	})
	if err != nil || len(changes) < 2 {
		return err
	}

	// A value may rightly go with an edit of its own field or item. One that goes
	// with every edit is restored only to an unchanged object.
	fragile := slices.DeleteFunc(slices.Clone(before.restored), func(d compare.Difference) bool { return d.Change != compare.Added })
	for _, change := range changes {
		if len(fragile) == 0 {
			break
		}
		after, err := k.restore(ctx, r, applyAll(base.content, change), base.stash)
		if err != nil {
			return unlessRejected(err)
		}
		fragile = slices.DeleteFunc(fragile, func(d compare.Difference) bool {
			_, still := d.Path.InSecond().Get(after.full)
			return still
		})
	}
	for _, d := range fragile {
		found.add(displacement{far.Nearest(d.Path), v1alpha1.ReasonFieldLost})
	}
	return nil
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
func followItems(v variants, node *schema.Node, report func(*schema.Node, compare.Change)) {
	if !node.Described() {
		return
	}
	members, _ := v.bare.(map[string]any)
	for name := range members {
		followItems(v.member(name), node.Child(name), report)
	}
	bare, _ := v.bare.([]any)
	full, _ := v.full.([]any)
	bareAfter, _ := v.bareAfter.([]any)
	fullAfter, _ := v.fullAfter.([]any)
	if len(bare) == 0 || len(bare) != len(full) || len(bareAfter) != len(fullAfter) {
		return
	}
	now := uniquePositions(bareAfter)
	for fingerprint, i := range uniquePositions(bare) {
		j, unchanged := now[fingerprint]
		switch {
		case i < 0 || unchanged && j < 0:
			// Twins cannot be told apart.
		case unchanged:
			for _, d := range compare.DiffValues(full[i], fullAfter[j], node.Item) {
				report(node.Item.Nearest(d.Path), d.Change)
			}
		case len(bare) == len(bareAfter):
			// The edit was of a list inside the item.
			followItems(variants{bare[i], full[i], bareAfter[i], fullAfter[i]}, node.Item, report)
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
