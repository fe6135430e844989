package checks

import (
	"context"
	"fmt"
	"slices"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/managed"
	"github.com/convaudit/convaudit/internal/audit/proof"
	"github.com/convaudit/convaudit/internal/schema"
)

// Validation holds each view of an object to its own version's schema. The
// server validates what clients send, and never what conversion returns.
var Validation = &Check{Name: "validation", Object: checkValidation, Kind: raiseWhereWritten(v1alpha1.ReasonInvalidAtVersion)}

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
			today, author := "Correct the objects.", fmt.Sprintf("relax the schema of %s, if such objects are right.", view.Name)
			if len(p.Versions) > 1 {
				author = fmt.Sprintf("make conversion produce a valid value, or relax the schema of %s.", view.Name)
			}
			if view.Version != p.Storage {
				today = p.avoid(view.Version) + " Until then, give the objects a value that both versions allow."
			}
			// A request is held only to the part of the object that it can change.
			writers := o.Managers.At(view.Name).Where(func(m managed.Manager) bool {
				return !view.StatusSubresource || len(path) == 0 || m.StatusOnly() == path.InStatus()
			}).Names()
			s := p.report(p.unusable(view.Version, writers), v1alpha1.ReasonInvalidAtVersion, path, view.Version).by(writers...).proving(evidence)
			s.saying(fmt.Sprintf("The object is invalid at %s, where %s %s, so %s there can fail.", view.Name, subject, violation.Rule, request), today, author)
			s.Before, s.After = stored, value
			s.unlessWritten(view.Version, path)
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
