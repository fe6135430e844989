package managed

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// ClientSideApply is the field manager of kubectl apply.
const ClientSideApply = "kubectl-client-side-apply"

// LastApplied returns the manifest in an object's last-applied annotation, which
// is nil if the object has none of its own.
func LastApplied(live document.Content) (manifest document.Content, wellFormed bool) {
	text, _ := live.Annotations()[corev1.LastAppliedConfigAnnotation].(string)
	if text == "" {
		return nil, true
	}
	err := document.Decode([]byte(text), func(d *document.Decoder) (err error) {
		manifest, _, err = d.Resource()
		return err
	})
	if err != nil || manifest.Version() == "" {
		return nil, false
	}
	// Controllers copy annotations to the objects that they create.
	name := manifest.Meta("name")
	if !compare.Identical(manifest["kind"], live["kind"]) || manifest.Group() != live.Group() || name != "" && name != live.Meta("name") {
		return nil, true
	}
	return manifest, true
}

// ManifestAuthors returns the managers that own the last-applied annotation.
func (ms Managers) ManifestAuthors() []string {
	return ms.Owners(nil, nil, schema.Annotations.Key(corev1.LastAppliedConfigAnnotation))
}

// Applier returns an owner of the last-applied annotation that is seen to have
// applied the manifest in it, or "". Whoever restores or copies an object owns the
// annotation too, but with it all else that the object had.
func (ms Managers) Applier(r Record) string {
	authors := ms.ManifestAuthors()
	for _, m := range ms.At(r.At.Name) {
		if slices.Contains(authors, m.Name) && m.Subresource == "" && (m.Name == ClientSideApply || !m.ownsMoreThan(r)) {
			return m.Name
		}
	}
	return ""
}

// ownsMoreThan reports whether the manager owns a value that a manifest does not set.
func (m Manager) ownsMoreThan(r Record) bool {
	sent := document.Content(schema.Annotations.Key(corev1.LastAppliedConfigAnnotation).Set(r.At.Default(r.Then), ""))
	more := false
	m.Fields.WithPrefix(fieldpath.FieldNameElement("metadata")).Iterate(func(owned fieldpath.Path) {
		var path schema.Path
		for _, element := range owned {
			if element.FieldName != nil {
				path = path.Field(*element.FieldName)
			}
		}
		_, found := path.Get(sent.Metadata())
		more = more || !found
	})
	unsent, _ := m.Absences(sent, r.At.Schema)
	return more || slices.ContainsFunc(unsent, func(a Absence) bool { return !a.Path.InStatus() })
}

// Record is what an object once held, beside what it holds now.
type Record struct {
	// At is the version that the record was made at.
	At         *convert.Version
	Then, Live document.Content
	// IsManifest is true for what a client sent, and false for a copy of the object.
	IsManifest bool
}

// Intent is the answer to "was this deliberate?".
type Intent int

const (
	// Unknown means that the object has been edited, perhaps at this place.
	Unknown Intent = iota
	// Deliberate means that a manager has given the value up.
	Deliberate
	// Unintended means that nobody can have made the difference on purpose.
	Unintended
)

// IntentOf says whether someone meant a difference between a record and the live
// object. An edit moves the generation and takes the field from its owner. A
// loss does neither.
func (ms Managers) IntentOf(r Record, d compare.Difference) Intent {
	if ms.Untouched(r, d.Path) {
		return Unintended
	}
	owners, allOwned := ms.ownersOfAll(r, d)
	switch {
	case !allOwned && d.Gone() && len(ms) > 0:
		return Deliberate
	case !allOwned:
		return Unknown
	case r.IsManifest && slices.ContainsFunc(ms.ManifestAuthors(), func(author string) bool { return slices.Contains(owners, author) }):
		return Unintended
	// A copy does not say who wrote the value, so its owner may be who changed it.
	case !r.IsManifest && d.Change == compare.Removed && ownedOnItsOwn(r.At.Schema, d.Path):
		return Unintended
	}
	return Unknown
}

// Untouched reports whether nobody has edited the spec, or the status if the
// path is there, since the record was made.
func (ms Managers) Untouched(r Record, path schema.Path) bool {
	switch {
	case path.HasPrefix(schema.Metadata):
		return !r.IsManifest && r.Then.Meta("resourceVersion") == r.Live.Meta("resourceVersion")
	case r.IsManifest:
		// A restore from a backup starts the generation over, but keeps the managers.
		authors := ms.ManifestAuthors()
		stranger := func(name string) bool { return !slices.Contains(authors, name) }
		return r.Live.Generation() == 1 && !slices.ContainsFunc(ms.Owners(r.Live, r.At.Schema, path[:1]), stranger)
	case path.InStatus() && r.At.StatusSubresource:
		return r.Then.Meta("resourceVersion") == r.Live.Meta("resourceVersion")
	}
	return r.Then.Generation() == r.Live.Generation()
}

// ownersOfAll returns the owners of what a difference concerns, and whether each
// part of a removed value has one. Removing a struct on purpose can leave it
// owned, with those of its fields that were already missing.
func (ms Managers) ownersOfAll(r Record, d compare.Difference) (names []string, all bool) {
	parts := slices.DeleteFunc(d.Source().Leaves(), func(leaf compare.Located) bool { return leaf.Schema == nil })
	if d.Change != compare.Removed || len(parts) == 0 {
		parts = []compare.Located{d.Source()}
	}
	for _, part := range parts {
		owners := ms.Owners(r.Then, r.At.Schema, part.Path)
		if len(owners) == 0 {
			return nil, false
		}
		names = append(names, owners...)
	}
	return names, true
}

// ownedOnItsOwn reports whether a field has an owner apart from what is around it.
func ownedOnItsOwn(root *schema.Node, path schema.Path) bool {
	for above := path.Parent(); len(above) > 0; above = above.Parent() {
		if node := root.At(above); node.Atomic() || node.FreeForm() {
			return false
		}
	}
	return true
}
