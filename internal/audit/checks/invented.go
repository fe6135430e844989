package checks

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/sample"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// invented reports whether a value that a write adds comes from a default or a
// constant, and not from the object's other fields.
func (k *Kind) invented(ctx context.Context, view *View, d compare.Difference) (bool, error) {
	path := d.Path.InSecond()
	// differs reports whether storing an object gives another value. That a
	// constant goes with the struct or item that it is set in does not count.
	differs := func(object document.Content, withParent bool) (bool, error) {
		stored, err := k.Store(ctx, object)
		value, _ := path.Get(stored)
		_, hasParent := path.Parent().Get(stored)
		return err == nil && (hasParent || !withParent) && !compare.Equal(d.After, value, d.To), unlessRejected(err)
	}
	onlyDefaults := compare.OnlyDefaults(d.After, d.To)
	return ask(k, question{fmt.Sprint("invented ", onlyDefaults), view.Version, path.Pattern()}, func() (bool, error) {
		if injected, err := differs(view.Content, false); injected || err != nil || onlyDefaults {
			return injected, err
		}
		for object := range variations(view, len(itemOf(path)) == len(path)) {
			if derived, err := differs(object, true); derived || err != nil {
				return false, err
			}
		}
		return true, nil
	})
}

// variations yields a view with one thing changed at a time: its name, its
// namespace, each field, and if asked the number of each list's items.
func variations(view *View, dropItems bool) iter.Seq[document.Content] {
	return func(yield func(document.Content) bool) {
		admitted := view.Default(view.Content)
		if !yield(admitted.WithMeta("name", sample.Key)) || !yield(admitted.WithMeta("namespace", sample.Key)) {
			return
		}
		for _, leaf := range compare.Root(view.Content, view.Schema).Leaves() {
			if !yield(leaf.Path.Remove(admitted)) || dropItems && !yield(itemOf(leaf.Path).Remove(admitted)) {
				return
			}
			for _, other := range sample.Others(view, leaf.Value, leaf.Schema) {
				if !yield(leaf.Path.Set(admitted, other)) {
					return
				}
			}
		}
	}
}

// itemOf returns the path of the outermost list item or map entry on a path, or
// else the path itself.
func itemOf(path schema.Path) schema.Path {
	if at := slices.IndexFunc(path, func(s schema.Step) bool { return s.Kind == schema.StepItem || s.Kind == schema.StepKey }); at >= 0 {
		return path[:at+1]
	}
	return path
}
