package checks

import (
	"context"
	"fmt"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/audit/managed"
	"github.com/convaudit/convaudit/internal/audit/proof"
)

// This file is for what is owned and seems too slight to have been lost: zeros, labels and annotations.

// explainBlank reports an owned zero in a field that conversion blanks whatever it
// holds, as Go types without omitempty do with a field that the converter forgets.
func (w owner) explainBlank(ctx context.Context, blank compare.Located) error {
	for _, via := range w.Converted() {
		route := experiment.Route{w.at, w.at}
		if via != w.at {
			route = experiment.Route{w.at, via, w.at}
		}
		// A typed client owns the zeros of all that it leaves unset, and of what is derived.
		mayHaveHeldMore := w.manager.Applies && !w.manager.StatusOnly() || via == w.at && w.StorageDeclares(blank.Schema)
		if !mayHaveHeldMore {
			continue
		}
		verdict, err := w.Carries(ctx, experiment.NewSubject(w.Object, w.live, route...), blank)
		if err != nil {
			return err
		}
		if verdict != experiment.Harmed || w.appliedAsBlank(managed.Absence{Path: blank.Path, Node: blank.Schema}) {
			continue
		}
		d := compare.Difference{Change: compare.Removed, Path: blank.Path}
		w.reportDifference(v1alpha1.SeverityWarning, d, w.at, via, w.Storage).by(w.manager.Name).proving(&proof.Proof{
			Record: proof.Record{Source: proof.ManagedFields, Version: w.at.Name, Manager: w.manager.Name},
			Then:   proof.Differs(blank.Path, nil, w.live),
		}).saying(fmt.Sprintf("This field is owned and blank, and a write at %s blanks it whatever it holds. Its owner may well have sent another value.", via.Name),
			w.avoid(via)+writeAgain, w.converterRemedy(d, via))
	}
	return nil
}

// explainMetadata reports the owned labels and annotations that are missing because conversion drops them.
func (w owner) explainMetadata(ctx context.Context) error {
	for _, path := range w.manager.MissingMetadata(w.live) {
		for _, via := range w.Converted() {
			s := experiment.NewSubject(w.Object, w.live, w.at, via, w.at)
			verdict, err := w.DropsEntry(ctx, s, path, "true", "7m", "7")
			if err != nil {
				return err
			}
			if verdict == experiment.Harmed {
				w.reportAbsence(ctx, path, managed.Absence{Path: path}, absenceVerdict{cause: wiped, via: via})
			}
		}
	}
	return nil
}
