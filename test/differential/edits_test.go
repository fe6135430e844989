package differential

import (
	"maps"
	"slices"
)

// slot is a field of one item in a document, whether or not it is set.
type slot struct {
	field *field
	at    place
	item  map[string]any
}

// slots returns the slots in a field's value, in a fixed order.
func slots(f *field, at place, value any, version string) []slot {
	items := map[place]any{}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			items[at.item(idOf(item))] = item
		}
	case map[string]any:
		if f.shape == object {
			items[at] = value
			break
		}
		for name, item := range value {
			items[at.item(name)] = item
		}
	}
	var all []slot
	for _, at := range slices.Sorted(maps.Keys(items)) {
		item, _ := items[at].(map[string]any)
		for _, child := range f.children {
			if item != nil && child.declaredAt(version) {
				all = append(all, slot{child, at.field(child.name), item})
				all = append(all, slots(child, at.field(child.name), item[child.nameAt(version)], version)...)
			}
		}
	}
	return all
}

// edit makes one deliberate change under a root of obj, and returns the place
// that it has replaced, if any. It often picks a field that the fault concerns.
func (g *generator) edit(obj map[string]any, root *field, fault *fault, s style) []place {
	if obj[root.name] == nil {
		obj[root.name] = g.value(root, s)
		return []place{place(root.name)}
	}
	candidates := slots(root, place(root.name), obj[root.name], s.version)
	concerned := slices.DeleteFunc(slices.Clone(candidates), func(s slot) bool {
		return fault == nil || s.field != fault.victim && (fault.trigger == nil || s.field != fault.trigger.neighbour)
	})
	if len(concerned) > 0 && g.oneIn(2) {
		candidates = concerned
	}
	target := pick(g, candidates...)
	name := target.field.nameAt(s.version)
	items, isList := target.item[name].([]any)
	switch {
	case isList && !g.oneIn(4):
		var replaced []place
		target.item[name], replaced = g.editList(target, items, s)
		return replaced
	case target.item[name] != nil && g.oneIn(3):
		delete(target.item, name)
	default:
		target.item[name] = g.value(target.field, s)
	}
	return []place{target.at}
}

// editList reverses a list, or adds or removes one item.
func (g *generator) editList(list slot, items []any, s style) (edited []any, replaced []place) {
	if len(items) > 1 && g.oneIn(3) {
		slices.Reverse(items)
		return items, nil
	}
	index := g.IntN(maxItems)
	replaced = []place{list.at.item(itemID(index))}
	if i := slices.IndexFunc(items, func(item any) bool { return idOf(item) == itemID(index) }); i >= 0 {
		return slices.Delete(items, i, i+1), replaced
	}
	return append(items, g.item(list.field, s, index)), replaced
}
