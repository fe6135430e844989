package checks

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/audit/managed"
	"github.com/convaudit/convaudit/internal/audit/proof"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// The server converts an object to the version of each of its managers, without
// pruning it, whenever it tracks a write. If that fails, a server-side apply is
// refused, and any other write wipes managedFields.

var managedFields = schema.Metadata.Field("managedFields")

// prober is the field manager of a made-up apply.
const prober = "convaudit"

func checkManagerVersions(ctx context.Context, p *Pass) error {
	o := p.Object
	emptyApply := proof.Request{Verb: proof.Apply, Version: p.Storage.Name, Manager: prober}
	for _, m := range o.Managers {
		if v := p.Version(m.Version); v != nil && v.Served {
			continue
		}
		s := p.report(v1alpha1.SeverityWarning, v1alpha1.ReasonStaleVersion, managedFields).by(m.Name)
		s.Versions, s.Remedy = []string{m.Version}, fmt.Sprintf("Move the writer to a served version, and remove the entries at %s from metadata.managedFields.", m.Version)
		if p.Version(m.Version) == nil {
			s.proving(proof.Refusal(emptyApply)).Severity = v1alpha1.SeverityError
			s.Message = fmt.Sprintf("managedFields names %s, which the CRD does not have, so a server-side apply fails and any other write wipes all ownership.", m.Version)
		} else {
			s.proving(&proof.Proof{Record: proof.Record{Source: proof.ManagedFields, Version: m.Version, Manager: m.Name}})
			s.Message = fmt.Sprintf("managedFields names %s, which is not served, so server-side applies will fail once it is removed.", m.Version)
		}
	}

	untracked := len(o.Managers) == 0 && o.ManagersErr == nil
	for _, view := range p.OtherViews(o) {
		writers := o.Managers.At(view.Name).Names()
		if len(writers) == 0 && !untracked {
			continue
		}
		if fails, err := trackingFails(ctx, p, view); !fails {
			if err != nil {
				return err
			}
			continue
		}
		s := p.report(v1alpha1.SeverityError, v1alpha1.ReasonStaleVersion, managedFields, view.Version).by(writers...)
		if !untracked {
			s.proving(proof.Refusal(emptyApply)).saying(
				fmt.Sprintf("managedFields names %s, and conversion leaves fields in the object that %[1]s does not declare. So a server-side apply at %s fails, and any other write there wipes all ownership.", view.Name, p.Storage.Name),
				passThroughRemedy(view.Version))
			continue
		}
		s.Severity = v1alpha1.SeverityWarning
		s.proving(&proof.Proof{
			Requests: []proof.Request{
				{Verb: proof.Apply, Version: view.Name, Manager: prober, Edit: "sets a label", Body: document.Content{}.WithMeta("labels", map[string]any{prober: "probe"}).Naming(view.Content)},
				{Verb: proof.Update, Version: p.Storage.Name},
			},
			Then: proof.Differs(managedFields, nil, o.Current),
		}).saying(
			fmt.Sprintf("The object has no managedFields, and may have lost them: once it has a manager at %s, a write at %s wipes all ownership, because conversion leaves fields in it that %[1]s does not declare.", view.Name, p.Storage.Name),
			passThroughRemedy(view.Version)+" Then apply the manifests again, with force, and remove by patch what they no longer have.")
	}
	return nil
}

// trackingFails reports whether a manager at a view's version keeps the server
// from tracking a write at the storage version. It sends only the live object.
func trackingFails(ctx context.Context, p *Pass, view *experiment.View) (bool, error) {
	o := p.Object
	if view.Declares(o.Current) || !p.Storage.Served {
		return false, nil
	}
	var undeclared []any
	for _, d := range p.Projected(o, view) {
		if d.To == nil {
			undeclared = append(undeclared, d.Path.Pattern())
		}
	}
	q := experiment.NewSubject(o, o.Current, p.Storage, view.Version).Question("tracking", nil, compare.Fingerprint(slices.Compact(undeclared)))
	return experiment.Ask(p.Lab, o, q, func() (bool, error) {
		if unpruned, err := p.Convert(ctx, o.Current, view.Version); err != nil || view.Declares(unpruned) {
			return false, err
		}
		_, err := p.Apply(ctx, convert.Application{
			At: p.Storage, Manager: prober, Live: o.Current, Manifest: document.Content{}.Naming(o.Current),
			Managers: managed.Managers{{Name: "bystander", Version: view.Name, Fields: &fieldpath.Set{}}}.Entries(p.CRD.Spec.Group),
		})
		if failure, ok := errors.AsType[*convert.RejectedError](err); ok && failure.Untracked {
			return true, nil
		}
		return false, err
	})
}

// checkApplyOfOtherFields applies, to objects that somebody applies server-side,
// the fields that the version of one of their managers does not declare.
func checkApplyOfOtherFields(ctx context.Context, p *Pass) error {
	for _, objects := range p.Applied() {
		o, recorded := objects.Specimen(objects.At.Schema), objects.Beside
		for _, view := range o.Views {
			if view.Version == recorded || view.Content == nil {
				continue
			}
			// A field that cannot be stored has a fault of its own.
			plain := experiment.NewSubject(o, view.Content, view.Version, view.Version)
			storable, err := p.TryValues(ctx, plain, fieldsUnknownTo(recorded, view.Version)...)
			if err != nil {
				return err
			}
			var edits []experiment.Edit
			for _, t := range storable {
				if t.Outcome == experiment.Kept {
					edits = append(edits, t.Edit)
				}
			}
			applied := experiment.NewSubject(o, view.Content, view.Version, view.Version)
			applied.Applier, applied.Managers = &managed.Manager{Name: prober}, o.Managers.At(recorded.Name)
			trials, err := p.Try(ctx, applied, edits...)
			if err != nil {
				return err
			}
			if refused := slices.DeleteFunc(trials, func(t experiment.Trial) bool { return t.Outcome != experiment.Refused }); len(refused) > 0 {
				p.report(v1alpha1.SeverityWarning, v1alpha1.ReasonStaleVersion, managedFields, recorded, view.Version).among(objects, nil).provingAny(ctx, refused...).saying(
					fmt.Sprintf("A server-side apply at %s that sets %s will fail, because managedFields names %s, and conversion leaves the field in the object though %[3]s does not declare it.",
						view.Name, refused[0].Node.Pattern, recorded.Name),
					passThroughRemedy(recorded))
			}
		}
	}
	return nil
}

// fieldsUnknownTo returns one leaf in each part of a version's spec that another lacks.
func fieldsUnknownTo(other, v *convert.Version) []experiment.Edit {
	var fields []experiment.Edit
	for _, node := range v.Nodes[1:] {
		if other.Schema.At(node.Path) == nil && other.Schema.At(node.Parent.Path) != nil && !node.Path.InStatus() {
			for !node.Leaf() {
				node = node.Children()[0]
			}
			fields = append(fields, experiment.Edit{Node: node})
		}
	}
	return fields
}

func passThroughRemedy(v *convert.Version) string {
	return fmt.Sprintf("Move the writers off %s and remove its entries from metadata.managedFields, or have a converter return only what %[1]s declares.", v.Name)
}
