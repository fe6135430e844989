package checks

import (
	"context"

	"github.com/convaudit/convaudit/internal/audit/sample"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// This file finds out what can have made an owned field vanish.

// absenceCause is why an owned field can be missing, from harmless to certain.
type absenceCause int

const (
	// harmless: it may have been blank, or conversion re-expresses it.
	harmless absenceCause = iota
	unsettled
	// vanished: today's CRD would have kept it, whatever it was.
	vanished
	wiped
	undone
	unstorable
	pruned
)

type absenceVerdict struct {
	cause absenceCause
	// via is the version at which a write wipes the field.
	via *convert.Version
	// alias is where an unstorable value does reach the storage version.
	alias string
	// reexpressed is true if the field is harmless and had a value.
	reexpressed bool
}

// experiment tries a real value in a missing field, and then the zero, since
// managedFields does not tell which it had. A keyed field is a list item or a
// map entry, whose presence is data whatever its value.
func (h holding) experiment(ctx context.Context, leaf absence, keyed bool) (absenceVerdict, error) {
	own, detours := route{at: h.at}, h.k.detours(h.at)
	switch got, err := h.try(ctx, own, leaf); {
	case err != nil || got == untested || got == elsewhere:
		return absenceVerdict{reexpressed: got == elsewhere}, err
	case got == overridden:
		return absenceVerdict{cause: undone}, nil
	case got == ignored:
		alias, err := h.k.storedAs(ctx, h.at, h.live, leaf.node)
		if schema.Covers(alias, leaf.path.Pattern()) {
			alias = ""
		}
		return absenceVerdict{cause: unstorable, alias: alias}, err
	}
	for _, r := range detours {
		switch got, err := h.try(ctx, r, leaf); {
		case err != nil || got == elsewhere:
			return absenceVerdict{reexpressed: true}, err
		case got == ignored:
			return absenceVerdict{cause: wiped, via: r.via}, nil
		}
	}

	// A read does not apply the defaults of a version that is not stored.
	if leaf.node.DefaultValue() != nil {
		return absenceVerdict{}, nil
	}
	for _, r := range append(detours, own) {
		if leaf.node.FreeForm() {
			typed, err := h.k.dropsUnknown(ctx, r, h.live, leaf.path)
			if err != nil {
				return absenceVerdict{}, err
			}
			keyed = !typed
		}
		for _, zero := range h.zeros(leaf, keyed) {
			object, path := h.reach(leaf)
			a, err := h.k.travel(ctx, r, path.Set(object, zero))
			_, found := path.Get(a.back)
			switch {
			case unlessRejected(err) != nil:
				return absenceVerdict{}, err
			case err == nil && !found && leaf.node.Choice:
				return absenceVerdict{cause: unstorable}, nil
			case err == nil && !found:
				return absenceVerdict{}, nil
			}
		}
	}
	return absenceVerdict{cause: vanished}, nil
}

// try sends a value in a missing field along a route.
func (h holding) try(ctx context.Context, r route, leaf absence) (outcome, error) {
	base := probeBase{content: h.live, size: h.o.Size}
	if h.o.Stored != nil {
		base.stash = ownAnnotations(h.live, h.o.Stored)
	}
	if leaf.node.Described() {
		return h.k.tryField(ctx, r, base, leaf.node)
	}
	// Only the converter knows the field's type, and it refuses the wrong ones.
	for _, value := range sample.OfEachType() {
		if got, err := h.k.try(ctx, r, base, edit{path: leaf.path, node: leaf.node, value: value}); got != untested || err != nil {
			return got, err
		}
	}
	return untested, nil
}

// zeros returns the blanks that a missing field may have held.
func (h holding) zeros(leaf absence, keyed bool) []any {
	switch zero := sample.Zero(leaf.node); {
	case keyed:
		return nil
	case !leaf.node.Described():
		return []any{"", int64(0), false, []any{}, map[string]any{}, nil}
	case h.at.Accepts(zero, leaf.node):
		return []any{zero}
	}
	return nil
}

// reach returns the live object with room for a missing field, and its path.
func (h holding) reach(leaf absence) (document.Content, schema.Path) {
	if !leaf.node.Described() {
		return h.live, leaf.path
	}
	return sample.Reach(h.at, h.live, leaf.node)
}

// guess judges by the schemas alone, for want of a converter.
func (h holding) guess(leaf absence, keyed bool) absenceVerdict {
	if !leaf.node.Described() || !h.k.storageDeclares(leaf.node) || leaf.node.DefaultValue() != nil {
		return absenceVerdict{cause: unsettled}
	}
	for _, r := range h.k.detours(h.at) {
		if r.via.Schema.At(leaf.path) == nil {
			return absenceVerdict{cause: wiped, via: r.via}
		}
	}
	if len(h.zeros(leaf, keyed)) == 0 {
		return absenceVerdict{cause: vanished}
	}
	return absenceVerdict{cause: unsettled}
}
