package checks

import (
	"context"
	"fmt"
	"slices"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/proof"
	"github.com/convaudit/convaudit/internal/schema"
)

// Validation holds each view of an object to its own version's schema. The
// server validates what clients send, and never what conversion returns.
var Validation = &Check{Name: "validation", Object: checkValidation}

func checkValidation(ctx context.Context, p *Pass) error {
	o := p.Object
	for _, view := range o.Views {
		if view.Content == nil {
			continue
		}
		for _, violation := range view.Validate(ctx, view.Content) {
			path, subject := violation.Path, "this field"
			evidence, request := proof.Refusal(proof.Request{Verb: proof.Create, Version: view.Name}), "creating or applying it"
			if view.StatusSubresource && path.InStatus() {
				// Go converters write out a status that is not set, and no write is held to it.
				if compare.Empty(view.Content["status"]) {
					continue
				}
				// The server lets an invalid status pass for as long as it is unchanged.
				evidence, request = proof.Refusal(
					proof.Request{Verb: proof.UpdateStatus, Version: view.Name, Edit: "clears the status", Body: schema.Status.Remove(view.Content)},
					proof.Request{Verb: proof.UpdateStatus, Version: view.Name, Edit: "puts it back", Body: view.Content}), "writing its status"
			}
			stored, _ := path.Get(o.Current)
			value, _ := path.Get(view.Content)
			if list, key := keyedList(view.Schema, path); list != nil {
				path, subject = list, fmt.Sprintf("the key %q of this list", key)
			} else if len(path) == 0 {
				subject = "it"
			}
			remedy := fmt.Sprintf("Correct the objects, or relax the schema of %s.", view.Name)
			if len(p.Versions) > 1 {
				remedy = fmt.Sprintf("Make conversion produce a valid value, correct the objects, or relax the schema of %s.", view.Name)
			}
			s := p.report(v1alpha1.SeverityError, v1alpha1.ReasonInvalidAtVersion, path, view.Version).by(o.Managers.At(view.Name).Names()...).proving(evidence)
			s.saying(fmt.Sprintf("The object is invalid at %s, where %s %s, so %s there can fail.", view.Name, subject, violation.Rule, request), remedy)
			s.Before, s.After = stored, value
		}
	}
	return ctx.Err()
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
