package checks

import (
	"context"
	"fmt"
	"slices"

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
// refused. Any other write wipes managedFields, or from Kubernetes 1.37 goes unrecorded.

var managedFields = schema.Metadata.Field("managedFields")

// emptyApply is a server-side apply that sets nothing.
func emptyApply(at *convert.Version) proof.Request {
	return proof.Request{Verb: proof.Apply, Version: at.Name, Manager: experiment.Prober}
}

func checkManagerVersions(ctx context.Context, p *Pass) error {
	o := p.Object
	for _, m := range o.Managers {
		v := p.Version(m.Version)
		if v != nil && v.Served {
			continue
		}
		s := p.report(v1alpha1.SeverityWarning, v1alpha1.ReasonStaleVersion, managedFields).by(m.Name)
		s.Versions, s.Remedy = []string{m.Version}, fmt.Sprintf("Move the writer to a served version, and remove the entries at %s from metadata.managedFields.", m.Version)
		if v == nil {
			s.proving(proof.Refusal(emptyApply(p.Served[0])))
			s.Severity, s.InEtcd = v1alpha1.SeverityError, true
			s.Message = fmt.Sprintf("managedFields names %s, which the CRD does not have, so a server-side apply fails and any other write wipes all ownership or goes unrecorded.", m.Version)
		} else {
			s.proving(&proof.Proof{Record: proof.Record{Source: proof.ManagedFields, Version: m.Version, Manager: m.Name}})
			s.Message = fmt.Sprintf("managedFields names %s, which is not served, so server-side applies will fail once it is removed.", m.Version)
		}
	}

	// Writes are to be expected at the storage version, and at those that have a writer.
	untracked := len(o.Managers) == 0 && o.ManagersErr == nil
	hasWriter := func(view *experiment.View) bool {
		return slices.ContainsFunc(o.Managers, func(m managed.Manager) bool { return m.Version == view.Name })
	}
	for _, written := range o.Views {
		for _, recorded := range o.Views {
			if written == recorded || written.Version != p.Storage && !hasWriter(written) || !untracked && !hasWriter(recorded) {
				continue
			}
			fails, err := p.TrackingFails(ctx, o, written, recorded)
			if err != nil {
				return err
			}
			if fails {
				reportUntrackable(p, written, recorded)
			}
		}
	}
	return nil
}

func reportUntrackable(p *Pass, written, recorded *experiment.View) {
	writers := p.Object.Managers.At(recorded.Name).Names()
	s := p.report(atRisk(writers), v1alpha1.ReasonStaleVersion, managedFields, recorded.Version).by(writers...)
	if len(writers) > 0 {
		s.proving(proof.Refusal(emptyApply(written.Version))).saying(
			fmt.Sprintf("managedFields names %s, and conversion leaves fields in the object that %[1]s does not declare. So a server-side apply at %s fails, and any other write there wipes all ownership or goes unrecorded.", recorded.Name, written.Name),
			moveManagers(recorded.Version), p.declareOnly(recorded.Version)).InEtcd = true
		return
	}
	labelling := emptyApply(recorded.Version)
	labelling.Edit, labelling.Body = "sets a label", document.Content{}.WithMeta("labels", map[string]any{experiment.Prober: "probe"}).Naming(recorded.Content)
	s.proving(proof.Refusal(labelling, emptyApply(written.Version))).saying(
		fmt.Sprintf("The object has no managedFields, and may have lost them: once it has a manager at %s, a server-side apply at %s fails and any other write there wipes all ownership or goes unrecorded, because conversion leaves fields in it that %[1]s does not declare.", recorded.Name, written.Name),
		p.avoid(recorded.Version)+" Then apply the manifests again, with force, and remove by patch what they no longer have.", p.declareOnly(recorded.Version))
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
			applied.Applier, applied.Managers = &managed.Manager{Name: experiment.Prober}, o.Managers.At(recorded.Name)
			trials, err := p.Try(ctx, applied, edits...)
			if err != nil {
				return err
			}
			if refused := slices.DeleteFunc(trials, func(t experiment.Trial) bool { return t.Outcome != experiment.Refused }); len(refused) > 0 {
				p.report(v1alpha1.SeverityWarning, v1alpha1.ReasonStaleVersion, managedFields, recorded, view.Version).among(objects, nil).provingAny(ctx, refused...).saying(
					fmt.Sprintf("A server-side apply at %s that sets %s will fail, because managedFields names %s, and conversion leaves the field in the object though %[3]s does not declare it.",
						view.Name, refused[0].Node.Pattern, recorded.Name),
					moveManagers(recorded), p.declareOnly(recorded))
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

func moveManagers(v *convert.Version) string {
	return fmt.Sprintf("Move the writers off %s and remove its entries from metadata.managedFields.", v.Name)
}

func (k *Kind) declareOnly(v *convert.Version) string {
	if !k.HasWebhook() {
		return k.converterRemedy(compare.Difference{}, v)
	}
	return fmt.Sprintf("have a converter return only what %s declares.", v.Name)
}
