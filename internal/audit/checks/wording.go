package checks

import (
	"fmt"
	"strings"

	"github.com/convaudit/convaudit/api/v1alpha1"
	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/schema"
)

// The phrases that several checks share.

const (
	recoverHint   = ` "convaudit recover" prints patches that put the values back, once they would stay.`
	writeAgain    = " Once the field is kept, have its owner write the value again."
	pointerRemedy = "make the field a pointer in the converter's Go types, so that omitempty keeps an explicit zero."
)

// effect completes the sentence "a write ..." for a difference.
func effect(d compare.Difference) string {
	switch {
	case d.Path.HasPrefix(schema.Labels) && d.Change == compare.Changed:
		return "changes the value of a label"
	case d.Path.HasPrefix(schema.Annotations) && d.Change == compare.Changed:
		return "changes the value of an annotation"
	case d.Change == compare.Reordered:
		return "changes the order of this list"
	case reasonFor(d) == v1alpha1.ReasonValueInvented:
		return "gives this field a value that it did not have"
	case d.MovedTo != "":
		return fmt.Sprintf("moves this value to the field %q beside it", d.MovedTo)
	case d.ZeroDefaulted():
		return "replaces an explicit zero or false here with the default"
	case d.Change == compare.Removed:
		return "drops this field"
	case d.Gone():
		return "replaces this value with the default"
	}
	return "changes this value"
}

// avoid says how to keep clients from a version that does harm.
func (k *Kind) avoid(v *convert.Version) string {
	if v == k.Storage {
		return fmt.Sprintf("Keep clients from editing this at %s, or roll the release back.", v.Name)
	}
	return fmt.Sprintf("Move the writers of %s to %s, and then stop serving %[1]s.", v.Name, k.Storage.Name)
}

// replaceOrRollBack says what to do about a value that cannot be stored from a version.
func (k *Kind) replaceOrRollBack(d compare.Difference, v *convert.Version) string {
	place := k.Storage.Schema.At(d.Path)
	if place != nil && (d.Before == nil || k.Storage.Accepts(d.Before, place)) || d.Path.HasPrefix(schema.Metadata) {
		return fmt.Sprintf("Write this at %s instead of %s, or roll the release back.", k.Storage.Name, v.Name)
	}
	return fmt.Sprintf("Move the manifests to what %s has in its place, or roll back to a release that stores it.", k.Storage.Name)
}

// converterRemedy says how to stop conversion at a version from making a difference.
func (k *Kind) converterRemedy(d compare.Difference, v *convert.Version) string {
	between := v.Name + " and " + k.Storage.Name
	switch {
	case !k.HasWebhook():
		return fmt.Sprintf("conversion strategy None only prunes, so give %s the same schema here, or add a conversion webhook.", between)
	case d.Path.HasPrefix(schema.Metadata):
		return "make the converter leave alone the labels and annotations that are not its own."
	case d.Change == compare.Reordered:
		return fmt.Sprintf("make the converter keep the order between %s, or declare the list a set or map if its order means nothing.", between)
	case d.ZeroDefaulted():
		return pointerRemedy
	case d.Change == compare.Changed && !d.Gone():
		return fmt.Sprintf("make the conversion between %s exact, or have the converter keep the original value in an annotation.", between)
	}
	for _, lacking := range []*convert.Version{v, k.Storage} {
		if lacking.Schema.At(d.Path) == nil {
			return fmt.Sprintf("give the field a place in %s, or have the converter stash it in an annotation and restore it.", lacking.Name)
		}
	}
	return fmt.Sprintf("make the converter carry the field both ways between %s, or stash and restore it where it has no place.", between)
}

// undeclared completes the sentence "it is pruned because ...".
func undeclared(path schema.Path, v *convert.Version) string {
	if v.Schema.At(path).Bare() {
		return fmt.Sprintf("the schema of %s declares none of its members", v.Name)
	}
	return fmt.Sprintf("the schema of %s does not declare it", v.Name)
}

// restoreSchema says what to do about a field that a version prunes.
const restoreSchema = "Correct the manifests if the field is misspelt or has a successor. If an upgrade took it away, roll the CRD back: " +
	"a value that was stored before stays in etcd until the object's next write, and comes back with the schema."

// schemaRemedy says how to stop a version from pruning a field.
func schemaRemedy(path schema.Path, v *convert.Version) string {
	if v.Schema.At(path).Bare() {
		return fmt.Sprintf("declare its members in %s, or mark it x-kubernetes-preserve-unknown-fields.", v.Name)
	}
	return fmt.Sprintf("declare the field in %s.", v.Name)
}

// stashRemedy says how to stop a stash from undoing edits at a version.
func stashRemedy(v *convert.Version) string {
	return fmt.Sprintf("make the converter restore from its annotation only what %s has no place for.", v.Name)
}

// capitalized starts a sentence with a phrase.
func capitalized(phrase fmt.Stringer) string {
	text := phrase.String()
	return strings.ToUpper(text[:1]) + text[1:]
}
