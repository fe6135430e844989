package checks

import (
	"context"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/schema"
)

// FieldUse says how the served versions show one stored field that objects use.
type FieldUse struct {
	Pattern string
	Objects int64
	// InPlace, Elsewhere and Stashed name the versions that show the value at
	// the same path, at another or in another form, and only in an annotation.
	InPlace, Elsewhere, Stashed []string
}

// FieldUses describes each used field of the storage version, by its specimen.
func (k *Kind) FieldUses(ctx context.Context) ([]FieldUse, error) {
	leaves := map[*Object]map[*schema.Node]compare.Located{}
	var uses []FieldUse
	for _, node := range k.Storage.Nodes[1:] {
		o := k.specimenFor(k.Storage, node)
		if !node.Leaf() || o == nil {
			continue
		}
		if leaves[o] == nil {
			leaves[o] = map[*schema.Node]compare.Located{}
			for _, leaf := range compare.Root(o.Stored, k.Storage.Schema).Leaves() {
				leaves[o][k.Storage.Schema.Nearest(leaf.Path)] = leaf
			}
		}
		if leaf, found := leaves[o][node]; found {
			use := FieldUse{Pattern: node.Pattern, Objects: k.users(k.Storage, node).Len()}
			if err := k.locate(ctx, o, leaf, &use); err != nil {
				return nil, err
			}
			uses = append(uses, use)
		}
	}
	return uses, nil
}

func (k *Kind) locate(ctx context.Context, o *Object, leaf compare.Located, use *FieldUse) error {
	for _, view := range o.Views {
		if value, found := leaf.Path.Get(view.Content); found && compare.Equal(leaf.Value, value, leaf.Schema) {
			use.InPlace = append(use.InPlace, view.Name)
			continue
		}
		if view.Content == nil {
			continue
		}
		switch shown, err := k.shows(ctx, o, view, leaf, compare.Removed); {
		case convert.IsUnavailable(err):
		case err != nil:
			return err
		case shown:
			use.Elsewhere = append(use.Elsewhere, view.Name)
		case len(o.stash(view)) > 0:
			use.Stashed = append(use.Stashed, view.Name)
		}
	}
	return nil
}
