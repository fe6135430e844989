package checks

import (
	"context"
	"slices"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/sample"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// When a renamed field is lost, one check sees it under its old name and another
// under its new one. The direction of conversion that still works tells that
// they are one field, and so one finding.

// shownAs returns the pattern under which a view shows a stored field, or "".
func (k *Kind) shownAs(ctx context.Context, o *Object, view *View, d compare.Difference) (string, error) {
	if d.From == nil || d.Change == compare.Added || !k.HasWebhook() || view.Schema.At(d.Path) != nil {
		return "", nil
	}
	return ask(k, question{"shown as", view.Version, d.Path.Pattern()}, func() (string, error) {
		without, err := k.Read(ctx, d.Path.Remove(o.Stored), view.Version)
		if err != nil {
			return "", unlessRejected(err)
		}
		return onlyChange(view.Content, without, view.Version), nil
	})
}

// storedAs returns the pattern under which a field of a version is stored, or ""
// if it is not stored, or not in just one place.
func (k *Kind) storedAs(ctx context.Context, at *convert.Version, object document.Content, node *schema.Node) (string, error) {
	if !node.Described() {
		return "", nil
	}
	return ask(k, question{"stored as", at, node.Pattern}, func() (string, error) {
		object, path := sample.Reach(at, object, node)
		current, _ := path.Get(object)
		others := sample.Others(at, current, node)
		if len(others) == 0 {
			return "", nil
		}
		with, err := k.Write(ctx, path.Set(object, others[0]), at)
		if err != nil {
			return "", unlessRejected(err)
		}
		without, err := k.Write(ctx, object, at)
		if err != nil {
			return "", unlessRejected(err)
		}
		return onlyChange(with, without, k.Storage), nil
	})
}

// onlyChange returns the pattern at which two objects differ, or "" if there is
// not just one.
func onlyChange(a, b document.Content, at *convert.Version) string {
	var patterns []string
	for _, d := range compare.Diff(a, b, at.Schema) {
		patterns = append(patterns, d.Path.Pattern())
	}
	if patterns = slices.Compact(patterns); len(patterns) == 1 {
		return patterns[0]
	}
	return ""
}
