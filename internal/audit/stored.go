package audit

import (
	"context"
	"slices"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment"
	"github.com/convaudit/convaudit/internal/convert"
)

// This file finds out what etcd holds, from lists that may be stale.

// findStored finds the version that an object lies at. Only the server can show
// what an old version holds, so it is asked where the lists fall short.
func (r *run) findStored(ctx context.Context, o *experiment.Object) {
	k := r.Kind
	// Without a webhook it costs nothing to try every version. With one, an object
	// at a version that storedVersions has lost makes the lists seem stale.
	recorded, everyVersion := len(k.CRD.Status.StoredVersions) > 1, r.Afresh || !k.HasWebhook()
	if !recorded && !everyVersion || o.Current == nil {
		return
	}
	refresh := func(wanted func(*experiment.View) bool) {
		for _, view := range o.Views {
			if wanted(view) {
				r.getter.fetch(ctx, r.Source, o, view, nil)
			}
		}
		if view := o.View(k.Storage.Name); view != nil {
			o.Current = view.Content
		}
	}
	refresh(func(view *experiment.View) bool { return view.Content == nil && recorded && r.mayBeStoredAt(view) })
	differ, err := k.FindStored(ctx, o, everyVersion)
	if err == nil && r.Afresh && (differ && (recorded || o.StoredAt != nil) || recorded && r.convertsOtherwise(ctx, o)) {
		refresh(func(*experiment.View) bool { return true })
		_, err = k.FindStored(ctx, o, everyVersion)
	}
	// An error is the webhook's, and makes the audit incomplete.
	if err != nil || slices.ContainsFunc(o.Views, func(view *experiment.View) bool { return view.Content == nil }) {
		k.Partial.Store(true)
	}
}

func (r *run) mayBeStoredAt(view *experiment.View) bool {
	return slices.Contains(r.Kind.CRD.Status.StoredVersions, view.Name)
}

// convertsOtherwise reports whether the view at an old stored version no longer
// converts to what is listed at the storage version.
func (r *run) convertsOtherwise(ctx context.Context, o *experiment.Object) bool {
	return slices.ContainsFunc(r.Kind.OtherViews(o), func(view *experiment.View) bool {
		if !r.mayBeStoredAt(view) {
			return false
		}
		current, err := r.Kind.Store(ctx, view.Content)
		return err != nil || !compare.Same(current, o.Current, r.Kind.Storage.Schema)
	})
}

// trustsLists reports whether an object is judged by what the lists show of it.
func (r *run) trustsLists(o *experiment.Object) bool {
	return !r.Afresh && r.Kind.HasWebhook() && r.Kind.Storage.Served && o.Current != nil
}

// verifyConversions compares an object's listed views with fresh conversions. Lists
// come from a cache that holds what the converter said when each object was written,
// and today's may differ for just one rare value.
func (r *run) verifyConversions(ctx context.Context, o *experiment.Object) error {
	if !r.trustsLists(o) {
		return nil
	}
	for _, view := range o.Views {
		if view.Content == nil || view.Fresh || view.Name == o.Stored().Version() {
			continue
		}
		fresh, err := r.Kind.Read(ctx, o.Stored(), view.Version)
		if convert.IsUnavailable(err) || ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil || !compare.Identical(map[string]any(fresh), map[string]any(view.Content)) {
			return ErrStaleLists
		}
	}
	return nil
}

// verifyStored has the server read an object from etcd. What an earlier converter
// made of it can pass for the stored view.
func (r *run) verifyStored(ctx context.Context, o *experiment.Object) error {
	if stored := o.View(o.Stored().Version()); r.trustsLists(o) && stored != nil && len(r.Kind.CRD.Status.StoredVersions) > 1 {
		fresh := experiment.View{Version: stored.Version, Content: stored.Content}
		r.getter.fetch(ctx, r.Source, o, &fresh, nil)
		if !compare.Identical(map[string]any(fresh.Content), map[string]any(stored.Content)) {
			return ErrStaleLists
		}
	}
	return nil
}
