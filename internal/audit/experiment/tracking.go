package experiment

import (
	"context"
	"errors"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/managed"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
)

// Prober is the field manager of a made-up apply.
const Prober = "convaudit"

// TrackingFails reports whether a manager at one view's version keeps the server
// from tracking a write at another's. It sends only the live object.
func (l *Lab) TrackingFails(ctx context.Context, o *Object, written, recorded *View) (bool, error) {
	// What passes through depends on which of the undeclared fields an object has.
	undeclared := compare.Undeclared(written.Content, recorded.Schema)
	if undeclared == 0 || recorded.Content == nil {
		return false, nil
	}
	q := Question{Topic: "tracking", Route: Route{written.Version, recorded.Version}.String(), Shape: undeclared}
	return Ask(l, o, q, func() (bool, error) {
		if unpruned, err := l.Convert(ctx, written.Content, recorded.Version); err != nil || compare.Undeclared(unpruned, recorded.Schema) == 0 {
			return false, err
		}
		_, err := l.Apply(ctx, convert.Application{
			At: written.Version, Manager: Prober, Live: written.Content, Manifest: document.Content{}.Naming(written.Content),
			Managers: managed.Managers{managed.Bystander(recorded.Name)}.Entries(l.CRD.Spec.Group),
		})
		if failure, ok := errors.AsType[*convert.RejectedError](err); ok && failure.Untracked {
			return true, nil
		}
		return false, err
	})
}
