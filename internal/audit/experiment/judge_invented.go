package experiment

import (
	"context"
	"slices"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// This file judges the values that a write adds.

// invented tells a value that a write adds from a default or a constant from one
// that follows from the rest of the object.
func (j judge) invented(ctx context.Context, d compare.Difference) (Verdict, error) {
	path, writer := d.Path.InSecond(), j.Object.View(j.Route[1].Name)
	read := j.Object.afterMigration(writer)
	differs := func(stored document.Content) bool {
		value, _ := path.Get(stored)
		return !compare.Equal(d.After, value, d.To)
	}
	if writer.LacksDefaults(read) {
		undefaulted, err := j.Store(ctx, read)
		if UnlessRejected(err) != nil {
			return Undecided, err
		}
		if err != nil || differs(undefaulted) {
			return Harmed, nil
		}
	}
	if compare.OnlyDefaults(d.After, d.To) {
		return Safe, nil
	}

	s := NewSubject(j.Object, writer.Default(read), writer.Version, j.Storage)
	type finding struct {
		verdict  Verdict
		constant uint64
	}
	own := compare.Fingerprint(d.After)
	experiment := func() (finding, error) {
		verdict, err := j.derivation(ctx, s, path, differs)
		if verdict != Harmed {
			return finding{verdict: verdict}, err
		}
		return finding{Harmed, own}, err
	}
	found, err := Ask(j.Lab, j.Object, s.Question("invented", path), experiment)
	if found.verdict == Harmed && found.constant != own {
		found, err = Ask(j.Lab, j.Object, s.Question("invented", path, own), experiment)
	}
	return found.verdict, err
}

// Derivation is Safe if what a route gives at a path follows from the subject's
// other values, and Harmed if it is a constant.
func (l *Lab) Derivation(ctx context.Context, s *Subject, path schema.Path) (Verdict, error) {
	s = s.withoutStash()
	own, _ := path.Get(s.Content)
	return l.derivation(ctx, s, path, func(seen document.Content) bool {
		value, _ := path.Get(seen)
		return !compare.Identical(own, value)
	})
}

func (l *Lab) derivation(ctx context.Context, s *Subject, path schema.Path, differs func(document.Content) bool) (Verdict, error) {
	in, err := l.Influence(ctx, s, inputsOf(s, path)...)
	// That a constant goes with the struct or item that it is set in does not count.
	derived := slices.ContainsFunc(slices.Concat(in.Changed, in.Removed), func(seen document.Content) bool {
		return path.Parent().In(seen) && differs(seen)
	})
	switch {
	case derived:
		return Safe, err
	case !in.Tried() || l.Exhausted():
		return Undecided, err
	}
	return Harmed, err
}

// inputsOf returns all that a value at a path can be derived from.
func inputsOf(s *Subject, path schema.Path) []compare.Located {
	inputs := []compare.Located{{Path: objectName, Value: s.Object.Name}}
	if s.Object.Namespace != "" {
		inputs = append(inputs, compare.Located{Path: objectNamespace, Value: s.Object.Namespace})
	}
	// Leaves gives the first item of each list, and the path may lie in another.
	root := s.Route[0].Schema
	leaves := compare.Root(s.Content, root).Leaves()
	if entry, found := path.Entry().Get(s.Content); found && len(path.Entry()) < len(path) {
		return slices.Concat(inputs, leaves, compare.Located{Path: path.Entry(), Schema: root.At(path.Entry()), Value: entry}.Leaves())
	}
	for _, leaf := range leaves {
		inputs = append(inputs, leaf)
		if entry := leaf.Path.Entry(); len(entry) < len(leaf.Path) && !slices.ContainsFunc(inputs, func(l compare.Located) bool { return slices.Equal(l.Path, entry) }) {
			inputs = append(inputs, compare.Located{Path: entry, Schema: root.At(entry)})
		}
	}
	return inputs
}
