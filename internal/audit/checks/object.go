package checks

import (
	"context"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/objectset"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
)

// Object is one audited object at every served version.
type Object struct {
	objectset.Member
	// Listed is the object at some version, for its metadata.
	Listed document.Content
	// Stored is the object at the storage version, or nil if that is unknown.
	Stored document.Content
	// Views are in the order of Kind.Served.
	Views []*View
	// Earlier is the same object in the baseline, or nil.
	Earlier *document.Row
	// Size estimates the bytes of JSON in all views.
	Size int

	managers []manager
	// managersErr says why managers lacks some or all entries.
	managersErr error
}

// View is an object at one served version.
type View struct {
	*convert.Version
	// Content is nil if the object could not be had at this version.
	Content document.Content
	// Err says why Content is nil.
	Err error

	// What several checks need is worked out once.
	rewrite, assess, project sync.Once
	written                  document.Content
	damage, diffs            []compare.Difference
	writeErr, damageErr      error
}

// SetManagedFields reads the object's metadata.managedFields.
func (o *Object) SetManagedFields(raw jsontext.Value) { o.managers, o.managersErr = parseManagers(raw) }

// View returns the object at a served version, or nil if it is not known there.
func (o *Object) View(version string) *View {
	for _, view := range o.Views {
		if view.Name == version && view.Content != nil {
			return view
		}
	}
	return nil
}

// converted returns the views that conversion has produced from the stored object.
func (k *Kind) converted(o *Object) []*View {
	var views []*View
	for _, view := range o.Views {
		if view.Version != k.Storage && view.Content != nil && o.Stored != nil {
			views = append(views, view)
		}
	}
	return views
}

// at returns the object at any version of the CRD, served or not. It returns
// nil if the object cannot be had there, which the conversion check reports.
func (k *Kind) at(ctx context.Context, o *Object, v *convert.Version) (document.Content, error) {
	if view := o.View(v.Name); view != nil {
		return view.Content, nil
	}
	if o.Stored == nil {
		return nil, nil
	}
	content, err := k.Read(ctx, o.Stored, v)
	return content, unlessRejected(err)
}

// rewritten returns what is stored after a client writes a view back unchanged.
func (k *Kind) rewritten(ctx context.Context, view *View) (document.Content, error) {
	view.rewrite.Do(func() { view.written, view.writeErr = k.Store(ctx, view.Default(view.Content)) })
	return view.written, view.writeErr
}

// projected returns how a view differs from the stored object.
func (k *Kind) projected(o *Object, view *View) []compare.Difference {
	view.project.Do(func() { view.diffs = compare.DiffAcross(o.Stored, view.Content, k.Storage.Schema, view.Schema) })
	return view.diffs
}

// stash returns the keys of the annotations that conversion gave a view.
func (o *Object) stash(view *View) []string { return ownAnnotations(view.Content, o.Stored) }

// ownAnnotations returns the keys of the annotations that an object does not
// share with another.
func ownAnnotations(object, other document.Content) []string {
	var keys []string
	for key, value := range object.Annotations() {
		if !compare.Identical(other.Annotations()[key], value) {
			keys = append(keys, key)
		}
	}
	return keys
}

// withoutAnnotations returns an object that lacks some of its annotations.
func withoutAnnotations(object document.Content, keys []string) document.Content {
	for _, key := range keys {
		object = metadata.Field("annotations").Key(key).Remove(object)
	}
	return object
}
