package audit

import (
	"maps"
	"slices"
	"strings"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/checks"
	"github.com/convaudit/convaudit/internal/schema"
)

// fieldMap lays the findings over how the versions show each field.
func fieldMap(uses []checks.FieldUse, causes []*cause, target v1alpha1.TargetResult) []FieldRow {
	rows := map[string]FieldRow{}
	for _, use := range uses {
		row := FieldRow{Path: use.Pattern, Objects: use.Objects, Fates: map[string]Fate{}}
		for fate, versions := range map[Fate][]string{FateKept: use.InPlace, FateReexpressed: use.Elsewhere, FateStashed: use.Stashed} {
			for _, version := range versions {
				row.Fates[version] = fate
			}
		}
		rows[row.Path] = row
	}
	for _, c := range causes {
		if c.harmless || c.pattern == "" || c.reason == v1alpha1.ReasonStaleVersion {
			continue
		}
		harmed := slices.DeleteFunc(slices.Clone(uses), func(use checks.FieldUse) bool { return !schema.Covers(c.pattern, use.Pattern) })
		if len(harmed) == 0 {
			harmed = []checks.FieldUse{{Pattern: c.pattern}}
			if _, found := rows[c.pattern]; !found {
				rows[c.pattern] = FieldRow{Path: c.pattern, Objects: c.objects.Len(), Fates: map[string]Fate{}}
			}
		}
		for _, use := range harmed {
			fates := rows[use.Pattern].Fates
			versions := c.versions
			if c.gone && len(fates) == 0 {
				// No object has the field any more, at any version.
				versions = target.Versions
			}
			for _, version := range versions {
				switch {
				case c.gone:
					fates[version] = FateLost
				// The stored value is safe until a write at the other version.
				case fates[version] != FateLost && (version != target.StorageVersion || len(c.versions) == 1):
					fates[version] = FateAtRisk
				}
			}
		}
	}
	return slices.SortedFunc(maps.Values(rows), func(a, b FieldRow) int { return strings.Compare(a.Path, b.Path) })
}
