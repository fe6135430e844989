package audit

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/checks"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/audit/findings"
	"github.com/convaudit/convaudit/internal/schema"
)

// usedFields says how each version shows each used field of the storage version, by its specimen.
func usedFields(ctx context.Context, lab *experiment.Lab) []FieldRow {
	var rows []FieldRow
	everyone := lab.Everyone(lab.Storage)
	for _, o := range lab.Specimens(everyone) {
		seen := map[*schema.Node]bool{}
		for _, leaf := range compare.Root(o.Current, lab.Storage.Schema).Leaves() {
			node := lab.Storage.Schema.Nearest(leaf.Path)
			if node.Parent == nil || !node.Leaf() || everyone.Specimen(node) != o || seen[node] {
				continue
			}
			seen[node] = true
			row := FieldRow{Path: node.Pattern, Objects: everyone.Users(node).Len(), Fates: map[string]Fate{}}
			for _, view := range o.Views {
				if fate := fateOf(ctx, lab, o, view, leaf); fate != "" {
					row.Fates[view.Name] = fate
				}
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func fateOf(ctx context.Context, lab *experiment.Lab, o *experiment.Object, view *experiment.View, leaf compare.Located) Fate {
	if view.Content == nil {
		return ""
	}
	if value, found := leaf.Path.Get(view.Content); found && compare.Equal(leaf.Value, value, leaf.Schema) {
		return FateKept
	}
	// A webhook that fails leaves the fate unknown, and the audit incomplete.
	switch trace, _ := lab.Trace(ctx, experiment.NewSubject(o, o.Current, lab.Storage, view.Version), leaf); {
	case trace.Verdict == experiment.Safe:
		return FateReexpressed
	case trace.Verdict == experiment.Harmed && len(experiment.Stash(view.Content, o.Current)) > 0:
		return FateStashed
	}
	return ""
}

// fieldMap lays the findings over how the versions show each field.
func fieldMap(uses []FieldRow, causes []*findings.Cause, target v1alpha1.TargetResult) []FieldRow {
	rows := map[string]FieldRow{}
	for _, use := range uses {
		rows[use.Path] = use
	}
	for _, c := range causes {
		if c.Harmless || c.Pattern == "" || c.Reason == v1alpha1.ReasonStaleVersion || c.Reason == v1alpha1.ReasonUndeclaredPath || c.Pattern == checks.WebhookPath.Pattern() {
			continue
		}
		harmed := slices.DeleteFunc(slices.Clone(uses), func(use FieldRow) bool { return !schema.Covers(c.Pattern, use.Path) })
		if len(harmed) == 0 {
			harmed = []FieldRow{{Path: c.Pattern}}
			if _, found := rows[c.Pattern]; !found {
				rows[c.Pattern] = FieldRow{Path: c.Pattern, Objects: c.Objects.Len(), Fates: map[string]Fate{}}
			}
		}
		for _, use := range harmed {
			fates := rows[use.Path].Fates
			versions := c.Versions
			if c.Gone && len(fates) == 0 {
				// No object has the field any more, at any version.
				versions = target.Versions
			}
			for _, version := range versions {
				switch {
				case c.Gone:
					fates[version] = FateLost
				// The stored value is safe until a write at the other version.
				case fates[version] != FateLost && (version != target.StorageVersion || len(c.Versions) == 1):
					fates[version] = FateAtRisk
				}
			}
		}
	}
	return slices.SortedFunc(maps.Values(rows), func(a, b FieldRow) int { return strings.Compare(a.Path, b.Path) })
}
