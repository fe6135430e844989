package schema

import (
	"maps"
	"slices"
)

// StepKind says how a Step descends.
type StepKind uint8

const (
	// StepField enters a declared field.
	StepField StepKind = iota
	// StepKey enters a map's entry. Its name is data.
	StepKey
	// StepUndeclared enters a member that the schema does not spell out.
	StepUndeclared
	// StepPruned enters a member of a struct that declares others, but not this one.
	StepPruned
	// StepItem enters a list's item.
	StepItem
)

// Step is one step of a Path.
type Step struct {
	Kind StepKind
	Name string
	// Index is an item's position. In a Difference it is the position in the
	// first object and Other that in the second, each -1 if there is none.
	Index, Other int
}

// IsEntry reports whether the step enters a list's item or a map's entry.
func (s Step) IsEntry() bool { return s.Kind == StepItem || s.Kind == StepKey }

// The paths that every resource has.
var (
	Metadata    = Path{}.Field("metadata")
	Labels      = Metadata.Field("labels")
	Annotations = Metadata.Field("annotations")
	Status      = Path{}.Field("status")
)

// Path is a location in an object.
type Path []Step

// Append returns a new path with one more step.
func (p Path) Append(step Step) Path { return append(slices.Clip(p), step) }

// Field returns the path to a field below p.
func (p Path) Field(name string) Path { return p.Append(Step{Kind: StepField, Name: name}) }

// Key returns the path to a map entry below p.
func (p Path) Key(name string) Path { return p.Append(Step{Kind: StepKey, Name: name}) }

// Item returns the path to a list item below p.
func (p Path) Item(index int) Path { return p.Append(Step{Kind: StepItem, Index: index, Other: index}) }

// Parent returns p without its last step.
func (p Path) Parent() Path { return p[:max(len(p)-1, 0)] }

// InSecond returns a Difference's path as seen from the second object.
func (p Path) InSecond() Path {
	out := slices.Clone(p)
	for i := range out {
		out[i].Index, out[i].Other = out[i].Other, out[i].Index
	}
	return out
}

// Entry returns the path of the outermost list item or map entry on p, or else p.
func (p Path) Entry() Path {
	if at := slices.IndexFunc(p, Step.IsEntry); at >= 0 {
		return p[:at+1]
	}
	return p
}

// InStatus reports whether p is the status or lies below it.
func (p Path) InStatus() bool { return len(p) > 0 && p[0].Name == "status" }

// HasPrefix reports whether p is prefix or lies below it.
func (p Path) HasPrefix(prefix Path) bool {
	return len(p) >= len(prefix) && slices.EqualFunc(p[:len(prefix)], prefix, func(a, b Step) bool {
		return a.Name == b.Name && a.Index == b.Index
	})
}

// Get returns the value at a path.
func (p Path) Get(object map[string]any) (any, bool) {
	var value any = object
	for _, step := range p {
		var found bool
		if step.Kind == StepItem {
			list, _ := value.([]any)
			if found = step.Index >= 0 && step.Index < len(list); found {
				value = list[step.Index]
			}
		} else {
			members, _ := value.(map[string]any)
			value, found = members[step.Name]
		}
		if !found {
			return nil, false
		}
	}
	return value, true
}

// In reports whether an object has a value at the path.
func (p Path) In(object map[string]any) bool {
	_, found := p.Get(object)
	return found
}

// Set returns a copy of object with a value at the path. It creates what is
// missing on the way, and appends an item whose position a list does not have.
func (p Path) Set(object map[string]any, value any) map[string]any {
	return p.update(object, value, false).(map[string]any)
}

// Remove returns a copy of object without the value at the path.
func (p Path) Remove(object map[string]any) map[string]any {
	if _, found := p.Get(object); !found {
		return object
	}
	return p.update(object, nil, true).(map[string]any)
}

func (p Path) update(node, value any, remove bool) any {
	if len(p) == 0 {
		return value
	}
	step, rest := p[0], p[1:]
	if step.Kind == StepItem {
		list, _ := node.([]any)
		list = slices.Clone(list)
		switch {
		case step.Index < 0 || step.Index >= len(list):
			return append(list, rest.update(nil, value, remove))
		case remove && len(rest) == 0:
			return slices.Delete(list, step.Index, step.Index+1)
		}
		list[step.Index] = rest.update(list[step.Index], value, remove)
		return list
	}
	members, _ := node.(map[string]any)
	out := make(map[string]any, len(members)+1)
	maps.Copy(out, members)
	if remove && len(rest) == 0 {
		delete(out, step.Name)
	} else {
		out[step.Name] = rest.update(members[step.Name], value, remove)
	}
	return out
}
