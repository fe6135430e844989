package experiment

import (
	"context"
	"slices"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/managed"
	"github.com/convaudit/convaudit/internal/audit/objectset"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
)

// Object is one audited object at every served version. One goroutine at a time may use it.
type Object struct {
	objectset.Member
	// Listed is the object at some version, for its metadata.
	Listed document.Content
	// Views are in the order of Lab.Served.
	Views []*View
	// StoredAt is the view that etcd holds, if that is of an earlier storage
	// version. Any write replaces it with Current.
	StoredAt *View
	// Current is the object at the storage version, or nil if that is unknown.
	Current document.Content
	// Earlier is the same object in the baseline, or nil.
	Earlier *document.Row

	Managers managed.Managers
	// ManagersErr says why Managers lacks some or all entries.
	ManagersErr error

	// migrated is StoredAt's version as it will read once Current is stored.
	migrated  document.Content
	rewrites  []*Rewrite
	migration *Rewrite
}

// View is an object at one served version.
type View struct {
	*convert.Version
	// Content is nil if the object could not be had at this version, and Err says why.
	Content document.Content
	Err     error
	// Cached is what the server's cache holds instead, from an earlier converter, or nil.
	Cached document.Content
	// Fresh is true once today's converter is known to give Content.
	Fresh bool

	projected []compare.Difference
}

// View returns the object at a served version, or nil if it is not known there.
func (o *Object) View(version string) *View {
	for _, view := range o.Views {
		if view.Name == version && view.Content != nil {
			return view
		}
	}
	return nil
}

// Stored returns what etcd holds.
func (o *Object) Stored() document.Content {
	if o.StoredAt != nil {
		return o.StoredAt.Content
	}
	return o.Current
}

// afterMigration returns a view as it reads once the object lies at the storage version.
func (o *Object) afterMigration(view *View) document.Content {
	if view == o.StoredAt {
		return o.migrated
	}
	return view.Content
}

// CacheLoss returns what writing back the server's cached copy of a view stores,
// and a value that this loses and writing back the view itself does not. A patch
// starts from the cache.
func (l *Lab) CacheLoss(ctx context.Context, view *View) (stored document.Content, lost *compare.Difference, err error) {
	if view.Cached == nil {
		return nil, nil, nil
	}
	fresh, err := l.Write(ctx, view.Content, view.Version)
	if err != nil {
		return nil, nil, err
	}
	if stored, err = l.Write(ctx, view.Cached, view.Version); err != nil {
		return nil, nil, UnlessRejected(err)
	}
	missing := compare.Missing(fresh, stored, l.Storage.Schema)
	if at := slices.IndexFunc(missing, compare.BeyondOrder); at >= 0 {
		lost = &missing[at]
	}
	return stored, lost, nil
}

// OtherViews returns the views that can be compared with Current.
func (l *Lab) OtherViews(o *Object) []*View {
	var views []*View
	for _, view := range o.Views {
		if view.Version != l.Storage && view.Content != nil && o.Current != nil {
			views = append(views, view)
		}
	}
	return views
}

// At returns the object at any version of the CRD, served or not. It returns
// nil for a view that could not be had.
func (l *Lab) At(ctx context.Context, o *Object, v *convert.Version) (document.Content, error) {
	if at := slices.Index(l.Served, v); at >= 0 {
		return o.Views[at].Content, nil
	}
	if o.Current == nil {
		return nil, nil
	}
	return l.Read(ctx, o.Stored(), v)
}

// Projected returns how a view differs from the object at the storage version.
func (l *Lab) Projected(o *Object, view *View) []compare.Difference {
	if view.projected == nil {
		view.projected = append([]compare.Difference{}, compare.DiffAcross(o.Current, view.Content, l.Storage.Schema, view.Schema)...)
	}
	return view.projected
}

// FindStored works out which version an object lies at. It is the storage version
// if that view converts to the others, and otherwise the one whose view does.
// That costs a conversion for each of the CRD's storedVersions, and if asked for
// each other version, since people trim that list by hand. The result is true if
// the views differ in more than metadata.
func (l *Lab) FindStored(ctx context.Context, o *Object, everyVersion bool) (differ bool, err error) {
	o.StoredAt = nil
	var candidates []*View
	migrated := map[*View]document.Content{}
	for _, view := range l.OtherViews(o) {
		recorded := slices.Contains(l.CRD.Status.StoredVersions, view.Name)
		if !recorded && !everyVersion {
			continue
		}
		// A read gives an object the defaults of the version that it is stored at.
		if migrated[view], err = l.Read(ctx, l.Storage.Default(o.Current), view.Version); UnlessRejected(err) != nil {
			return false, err
		}
		if compare.Identical(map[string]any(migrated[view]), map[string]any(view.Content)) {
			view.Fresh = true
			continue
		}
		if same := compare.Same(migrated[view], view.Content, view.Schema); recorded || !same {
			candidates, differ = append(candidates, view), differ || !same
		}
	}
	for _, view := range candidates {
		current, err := l.Store(ctx, view.Content)
		explains := err == nil && compare.SameButForOrder(current, o.Current, l.Storage.Schema)
		for _, other := range candidates {
			if explains {
				var seen document.Content
				seen, err = l.Read(ctx, view.Content, other.Version)
				explains = err == nil && compare.SameButForOrder(seen, other.Content, other.Schema)
			}
		}
		if UnlessRejected(err) != nil {
			return differ, err
		}
		if explains {
			o.StoredAt, o.Current, o.migrated = view, current, migrated[view]
			for _, other := range o.Views {
				other.Fresh = false
			}
			break
		}
	}
	return differ, nil
}

// Stash returns the keys of the annotations that an object does not share with
// itself at another version.
func Stash(object, other document.Content) []string {
	var keys []string
	for key, value := range object.Annotations() {
		if !compare.Identical(other.Annotations()[key], value) {
			keys = append(keys, key)
		}
	}
	return keys
}

// UnlessRejected drops the error of an object that the webhook refused.
func UnlessRejected(err error) error {
	if convert.IsRejected(err) {
		return nil
	}
	return err
}
