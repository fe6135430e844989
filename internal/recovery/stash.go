package recovery

import (
	"encoding/base64"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/audit/findings"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// stashed looks for a lost value in the stored object's annotations. A stash
// may hold the whole object or only a part, so any tail of the path will do,
// the longest first.
func stashed(o *experiment.Object, loss *findings.Loss) (any, bool) {
	node := loss.Version.Schema.At(loss.Path)
	live := o.View(loss.Version.Name)
	if live == nil {
		return nil, false
	}
	stashes := parseStashes(o.Current.Annotations())
	for skipped := range loss.Path {
		for _, stash := range stashes {
			value, found := loss.Path[skipped:].Get(stash)
			if found && !compare.Blank(value, node) && live.Accepts(value, node) && sameItems(loss, skipped, live.Content, stash) {
				return value, true
			}
		}
	}
	return nil, false
}

// sameItems reports whether each list item on a loss's path is the same item in
// the stash as in the live object. The list may have been edited since.
func sameItems(loss *findings.Loss, skipped int, live, stash map[string]any) bool {
	for i, step := range loss.Path {
		if step.Kind != schema.StepItem && step.Kind != schema.StepKey {
			continue
		}
		if i < skipped {
			return false
		}
		item, _ := loss.Path[:i+1].Get(live)
		saved, _ := loss.Path[skipped : i+1].Get(stash)
		differs := func(d compare.Difference) bool { return d.Change != compare.Added }
		if step.Kind == schema.StepItem && slices.ContainsFunc(compare.DiffValues(item, saved, loss.Version.Schema.At(loss.Path[:i+1])), differs) {
			return false
		}
	}
	return true
}

// parseStashes returns the annotations that hold a JSON object, plain or in base64.
func parseStashes(annotations map[string]any) []map[string]any {
	var stashes []map[string]any
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		text, _ := annotations[key].(string)
		data, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			data = []byte(text)
		}
		value, err := document.Unmarshal(data)
		if stash, ok := value.(map[string]any); ok && err == nil && key != corev1.LastAppliedConfigAnnotation {
			stashes = append(stashes, stash)
		}
	}
	return stashes
}
