package checks

import (
	"fmt"
	"strings"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/convert"
	"github.com/convaudit/convaudit/internal/schema"
)

// The phrases that several checks share.

const (
	recoverHint   = ` Then "convaudit recover" prints patches that put the values back.`
	pointerRemedy = "Make the field a pointer in the converter's Go types, so that omitempty keeps an explicit zero."
)

// effect completes the sentence "a write ..." for a difference.
func effect(d compare.Difference) string {
	switch {
	case d.Change == compare.Reordered:
		return "changes the order of this list"
	case d.Change == compare.Added:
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

// converterRemedy says how to stop conversion at a version from making a difference.
func (k *Kind) converterRemedy(d compare.Difference, v *convert.Version) string {
	between := v.Name + " and " + k.Storage.Name
	switch {
	case !k.HasWebhook():
		return fmt.Sprintf("Conversion strategy None only prunes: give %s the same schema here, or add a conversion webhook.", between)
	case d.Change == compare.Reordered:
		return fmt.Sprintf("Make the converter keep the order between %s, or declare the list a set or map if its order means nothing.", between)
	case d.ZeroDefaulted():
		return pointerRemedy
	case d.Change == compare.Changed && !d.Gone():
		return fmt.Sprintf("Make the conversion between %s exact, or have the converter keep the original value in an annotation.", between)
	}
	for _, lacking := range []*convert.Version{v, k.Storage} {
		if lacking.Schema.At(d.Path) == nil && !d.Path.HasPrefix(schema.Metadata) {
			return fmt.Sprintf("Give the field a place in %s, or have the converter stash it in an annotation and restore it.", lacking.Name)
		}
	}
	return fmt.Sprintf("Make the converter carry the field both ways between %s, or stash and restore it where it has no place.", between)
}

// undeclared completes the sentence "it is pruned because ...".
func undeclared(path schema.Path, v *convert.Version) string {
	if v.Schema.At(path).Bare() {
		return fmt.Sprintf("the schema of %s declares none of its members", v.Name)
	}
	return fmt.Sprintf("the schema of %s does not declare it", v.Name)
}

// schemaRemedy says how to stop a version from pruning a field.
func schemaRemedy(path schema.Path, v *convert.Version) string {
	const stillStored = " A value that was stored before the schema changed stays in etcd until the object's next write, and comes back with the schema."
	if v.Schema.At(path).Bare() {
		return fmt.Sprintf("Declare its members in %s, or mark it x-kubernetes-preserve-unknown-fields.", v.Name) + stillStored
	}
	return fmt.Sprintf("Declare the field in %s, or move the manifests to its successor.", v.Name) + stillStored
}

// stashRemedy says how to stop a stash from undoing edits at a version.
func stashRemedy(v *convert.Version) string {
	return fmt.Sprintf("Make the converter restore from its annotation only what %s has no place for.", v.Name)
}

// capitalized starts a sentence with a phrase.
func capitalized(phrase fmt.Stringer) string {
	text := phrase.String()
	return strings.ToUpper(text[:1]) + text[1:]
}
