package findings

import "github.com/convaudit/convaudit/internal/schema"

// RollUp returns, for each harmed leaf, the path at which to report it. A parent
// stands for its children if none of them is sound and several are harmed. So
// does a list or a map for its items. No path rises above within.
func RollUp(harmed, sound []schema.Path, within schema.Path) []schema.Path {
	if len(harmed) == 0 {
		return nil
	}
	harmedBelow, soundBelow := countBelow(harmed), countBelow(sound)
	reported := make([]schema.Path, len(harmed))
	for i, top := range harmed {
		for above := top.Parent(); len(above) >= max(len(within), 1) && soundBelow[above.Pattern()] == 0; above = above.Parent() {
			isCollection := len(above) == len(top)-1 && top[len(above)].IsEntry()
			if isCollection || harmedBelow[above.Pattern()] > harmedBelow[top.Pattern()] {
				top = above
			}
		}
		reported[i] = top
	}
	return reported
}

// countBelow counts, for each pattern, the distinct patterns at or below it.
func countBelow(paths []schema.Path) map[string]int {
	counts, seen := map[string]int{}, map[string]bool{}
	for _, path := range paths {
		if pattern := path.Pattern(); !seen[pattern] {
			seen[pattern] = true
			for _, prefix := range prefixes(pattern) {
				counts[prefix]++
			}
		}
	}
	return counts
}
