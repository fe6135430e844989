package checks

import (
	"context"
	"fmt"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/audit/findings"
	"github.com/convaudit/convaudit/internal/audit/managed"
	"github.com/convaudit/convaudit/internal/audit/proof"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// Ownership finds fields that a manager still owns and the object lacks.
// Removing a field on purpose gives it up; losing it does not.
var Ownership = &Check{Name: "ownership", Object: checkOwnership}

func checkOwnership(ctx context.Context, p *Pass) error {
	o := p.Object
	if o.ManagersErr != nil {
		p.reportUnreadable(schema.Metadata.Field("managedFields"),
			"An entry of managedFields cannot be parsed, so what it owns is unknown.",
			"Remove the entry with a patch; its manager's next write makes a new one.")
	}
	var errs []error
	for _, m := range o.Managers {
		// A version that is gone is for the storage check to report.
		at := p.Version(m.Version)
		if at == nil {
			continue
		}
		live, err := p.At(ctx, o, at)
		if live == nil {
			errs = append(errs, err)
			continue
		}
		w := owner{p, m, at, live}
		absences, blanks := m.Absences(live, at.Schema)
		for _, missing := range absences {
			errs = append(errs, w.explain(ctx, missing))
		}
		for _, blank := range blanks {
			errs = append(errs, w.explainBlank(ctx, blank))
		}
		errs = append(errs, w.explainMetadata(ctx))
	}
	return worst(errs...)
}

// owner is one manager of one object, with the object at that manager's version.
type owner struct {
	*Pass
	manager managed.Manager
	at      *convert.Version
	live    document.Content
}

// explain judges each leaf of an absence, and reports the highest nodes that
// hold a loss and nothing that was re-expressed.
func (w owner) explain(ctx context.Context, missing managed.Absence) error {
	var leaves []managed.Absence
	var verdicts []absenceVerdict
	var harmed, sound []schema.Path
	var errs []error
	for _, leaf := range missing.Leaves() {
		verdict, err := w.judge(ctx, leaf)
		switch errs = append(errs, err); verdict.cause {
		case wasBlank:
		case mayHaveBeenZero:
			w.NoteUnknownPast(w.Object)
		case reexpressed:
			sound = append(sound, leaf.Path)
		default:
			leaves, verdicts, harmed = append(leaves, leaf), append(verdicts, verdict), append(harmed, leaf.Path)
		}
	}
	judged := len(errs)
	if len(harmed) > 0 && len(sound) == 0 && verdicts[0].cause != vanished {
		route := experiment.Route{w.at, w.at}
		if via := verdicts[0].via; via != nil {
			route = experiment.Route{w.at, via, w.at}
		}
		var err error
		sound, err = w.SoundMembers(ctx, experiment.NewSubject(w.Object, w.live, route...), missing.Path, harmed)
		errs = append(errs, err)
	}
	for i, path := range findings.RollUp(harmed, sound, missing.Path) {
		// One field that cannot be stored says nothing against its parent.
		if len(sound) == 0 && (judged > 1 || verdicts[i].cause != unstorable) {
			path = missing.Path
		}
		w.reportAbsence(ctx, path, leaves[i], verdicts[i])
	}
	return worst(errs...)
}

func (w owner) reportAbsence(ctx context.Context, path schema.Path, leaf managed.Absence, verdict absenceVerdict) {
	const owned = "This field is still owned but missing"
	if len(path) > 1 && w.at.Schema.At(path.Parent()).Bare() {
		path = path.Parent()
	}
	d := compare.Difference{Change: compare.Removed, Path: path}
	if verdict.cause == undecided {
		w.reportUndecided(d, w.at, owned+".").by(w.manager.Name)
		return
	}
	s := w.reportDifference(v1alpha1.SeverityError, d, w.at).by(w.manager.Name).proving(&proof.Proof{
		Record: proof.Record{Source: proof.ManagedFields, Version: w.at.Name, Manager: w.manager.Name},
		Then:   proof.Differs(leaf.Path, nil, w.live),
	})
	s.Loss = &findings.Loss{Version: w.at, Path: path}
	s.mayLieAt(w.at)
	if leaf.Node.DefaultValue() != nil && !w.manager.Applies {
		// It may never have been anything but the default.
		s.Severity = v1alpha1.SeverityInfo
	}
	if leaf.Node.Described() && leaf.Node.Type == "boolean" && len(leaf.Path) == len(path) && !leaf.Node.Entry() && leaf.Node.DefaultValue() == nil {
		s.atMost(v1alpha1.SeverityWarning).caveat = " It may have held only false."
	}
	if verdict.cause == vanished || verdict.cause == wiped && len(w.Object.Managers.At(verdict.via.Name)) == 0 && w.mayBeUntracked(ctx, path) {
		if doubt := w.doubtAbout(ctx, path); doubt != nil {
			s.doubting(owned+".", doubt)
			return
		}
	}
	switch verdict.cause {
	case pruned:
		s.saying(fmt.Sprintf("%s, because %s.", owned, undeclared(path, w.at)), restoreSchema, schemaRemedy(path, w.at)).InEtcd = true
	case undone:
		s.Reason, s.Versions = v1alpha1.ReasonEditIgnored, append(s.Versions, w.Storage.Name)
		s.saying(fmt.Sprintf("%s: an edit of it at %s is undone in conversion, which restores the old value from an annotation.", owned, w.at.Name),
			w.avoid(w.at)+writeAgain, stashRemedy(w.at))
	case unstorable:
		if s.Versions = append(s.Versions, w.Storage.Name); verdict.alias != nil {
			s.Alias = verdict.alias.Path
		}
		s.saying(fmt.Sprintf("%s: what is written here at %s does not survive conversion to %s and back.", owned, w.at.Name, w.Storage.Name),
			w.replaceOrRollBack(d, w.at)+writeAgain, w.converterRemedy(d, w.at))
	case wiped:
		s.Versions = append(s.Versions, verdict.via.Name)
		s.by(append(w.Object.Managers.At(verdict.via.Name).Names(), w.manager.Name)...).saying(
			fmt.Sprintf("%s: any write at %s wipes it.", owned, verdict.via.Name), w.avoid(verdict.via)+writeAgain, w.converterRemedy(d, verdict.via))
	default:
		s.saying(owned+": an earlier schema or converter has dropped it.", "Today's CRD keeps the field, so have its owner write the value again.", "")
	}
}
