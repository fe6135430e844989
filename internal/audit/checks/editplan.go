package checks

import (
	"slices"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/sample"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// mostLoose bounds the probes in content that has no schema to bound them.
const mostLoose = 256

// planEdits returns edits of the wanted fields of an object, in groups that can
// each be made at once.
func planEdits(at *convert.Version, base probeBase, wanted func(compare.Located) bool) [][]edit {
	// A converter may restore a struct only while its ID, or the whole spec, is
	// unchanged. So neighbours, and spec and status, go in different groups.
	spread := 1
	if len(base.stash) > 0 {
		spread = 6
	}
	type group struct {
		top, action string
		n           int
	}
	var groups [][]edit
	index, dealt := map[group]int{}, map[group]int{}
	deal := func(action string, spread int, e edit) {
		g := group{top: e.path[0].Name, action: action}
		n := dealt[g]
		dealt[g]++
		g.n = n % spread
		if _, found := index[g]; !found {
			index[g] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[g]] = append(groups[index[g]], e)
	}

	seen := map[string]bool{}
	compare.Root(base.content, at.Schema).Walk(func(l compare.Located) bool {
		if !l.Schema.Described() && (!l.Schema.FreeForm() || len(base.stash) == 0) || len(l.Path) > 0 && compare.Blank(l.Value, l.Schema) {
			return false
		}
		list, isList := l.Value.([]any)
		if !compare.Scalar(l.Value) && len(list) < 2 || seen[l.Path.Pattern()] || len(seen) > len(at.Nodes)+mostLoose {
			return true
		}
		if seen[l.Path.Pattern()] = true; !wanted(l) {
			return true
		}
		e := edit{path: l.Path, node: l.Schema}
		if isList {
			// Lists at one depth cannot hold each other.
			if len(base.stash) > 0 {
				depth := string(rune('a' + len(l.Path)))
				deal("drop "+depth, 1, e.to(list[1:]))
				deal("swap "+depth, 1, e.to(slices.Concat(list[1:], list[:1])))
			}
			return true
		}
		if others := sample.Others(at, l.Value, l.Schema); len(others) > 0 {
			deal("change", spread, e.to(others[0]))
		}
		if zero := sample.Zero(l.Schema); l.Schema.Type != "boolean" && zero != "" && !compare.Zero(l.Value) &&
			l.Schema.DefaultValue() != nil && at.Accepts(zero, l.Schema) {
			deal("zero", 1, e.to(zero))
		}
		if step := l.Path[len(l.Path)-1]; len(base.stash) > 0 && l.Schema.Described() && step.Kind == schema.StepField && !l.Schema.Parent.Requires(step.Name) {
			e.remove = true
			deal("clear", 2, e)
		}
		return true
	})
	return groups
}

func (e edit) to(value any) edit {
	e.value = value
	return e
}

func applyAll(object document.Content, edits []edit) document.Content {
	for _, e := range edits {
		object = e.apply(object)
	}
	return object
}
