package checks

import (
	"context"
	"fmt"
	"slices"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/schema"
)

// Validation holds each view of an object to its own version's schema. The
// server validates what clients send, and never what conversion returns.
var Validation = &Check{Name: "validation", Object: checkValidation}

func checkValidation(ctx context.Context, k *Kind, o *Object) ([]Observation, error) {
	var found []Observation
	for _, view := range o.Views {
		if view.Content == nil {
			continue
		}
		for _, violation := range view.Validate(ctx, view.Content) {
			// Go converters write out a status that is not set, and no write is held to it.
			if view.StatusSubresource && violation.Path.HasPrefix(status) && compare.Empty(view.Content["status"]) {
				continue
			}
			path, subject := violation.Path, "this field"
			value, _ := path.Get(view.Content)
			stored, _ := path.Get(o.Stored)
			if list, key := keyedList(view.Schema, path); list != nil {
				path, subject = list, fmt.Sprintf("the key %q of this list", key)
			} else if len(path) == 0 {
				subject = "it"
			}
			remedy := fmt.Sprintf("Correct the objects, or relax the schema of %s.", view.Name)
			if len(k.Versions) > 1 {
				remedy = fmt.Sprintf("Make conversion produce a valid value, correct the objects, or relax the schema of %s.", view.Name)
			}
			found = append(found, Observation{
				Reason: v1alpha1.ReasonInvalidAtVersion, Severity: v1alpha1.SeverityError,
				Path: path, Versions: []string{view.Name}, Writers: o.writersAt(view.Name), Before: stored, After: value,
			}.saying(fmt.Sprintf("The object is invalid at %s, where %s %s, so creating or applying it there can fail.", view.Name, subject, violation.Rule), remedy))
		}
	}
	return found, ctx.Err()
}

// keyedList returns the list whose key a path is, if it is one. A bad key is a
// fault of the whole list.
func keyedList(root *schema.Node, path schema.Path) (list schema.Path, key string) {
	if len(path) < 3 {
		return nil, ""
	}
	list, key = path[:len(path)-2], path[len(path)-1].Name
	if node := root.At(list); node != nil && slices.Contains(node.XListMapKeys, key) {
		return list, key
	}
	return nil, ""
}
