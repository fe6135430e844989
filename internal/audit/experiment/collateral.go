package experiment

import (
	"context"
	"slices"

	"github.com/convaudit/convaudit/internal/audit/compare"
	"github.com/convaudit/convaudit/internal/audit/experiment/sample"
	"github.com/convaudit/convaudit/internal/document"
	"github.com/convaudit/convaudit/internal/schema"
)

// Casualty is a value that a route keeps, until another field is edited.
type Casualty struct {
	compare.Difference
	// Cause is the edit, and Result what has become of the subject with it. There
	// is no edit if the subject loses the value as it is.
	Cause Edit
	Result
	// Unedited is what the subject stores without the edit.
	Unedited document.Content
}

// Casualties sets the switches of a subject otherwise, and leaves out its optional
// values. It returns the wanted values that do not survive such an edit of a
// neighbour, or no edit at all. ok is false if the subject cannot be sent.
func (l *Lab) Casualties(ctx context.Context, s *Subject, wanted func(schema.Path) bool) (found []Casualty, ok bool, err error) {
	base, err := l.unedited(ctx, s)
	if base.Seen == nil {
		return nil, false, err
	}
	root := s.Route[0].Schema
	told := map[string]bool{}
	note := func(diffs []compare.Difference, cause Edit, r Result) {
		for _, d := range diffs {
			told[d.Path.Pattern()], found = true, append(found, Casualty{d, cause, r, base.Stored})
		}
	}
	note(compare.Missing(s.Content, base.Seen, root), Edit{}, base)
	var search func(edits []Edit) error
	search = func(edits []Edit) error {
		return l.sendAll(ctx, s, edits, func(group []Edit, r Result) error {
			if r.Seen == nil {
				return nil
			}
			gone := slices.DeleteFunc(compare.Missing(r.Sent, r.Seen, root), func(d compare.Difference) bool {
				return told[d.Path.Pattern()] || !wanted(d.Path) ||
					slices.ContainsFunc(group, func(e Edit) bool { return e.Path.HasPrefix(d.Path) || d.Path.HasPrefix(e.Path) })
			})
			if half := len(group) / 2; len(gone) > 0 && half > 0 {
				if err := search(group[:half]); err != nil {
					return err
				}
				return search(group[half:])
			}
			note(gone, group[0], r)
			return nil
		})
	}
	for _, round := range neighbourEdits(s, l.Everyone(s.Route[0]), wanted) {
		for _, group := range separating(round) {
			if err := search(group); err != nil {
				return nil, false, err
			}
		}
	}
	return found, true, nil
}

// separating returns groups in which, of any two edits, each is made once without
// the other. So no edit hides for good what another does to its field.
func separating(edits []Edit) (groups [][]Edit) {
	for bit := 0; bit == 0 || 1<<bit < len(edits); bit++ {
		var halves [2][]Edit
		for i, e := range edits {
			halves[i>>bit&1] = append(halves[i>>bit&1], e)
		}
		groups = append(groups, halves[:]...)
	}
	return groups
}

// neighbourEdits returns the edits of the fields beside and above wanted values, in rounds
// that have at most one for each field.
func neighbourEdits(s *Subject, objects *Population, wanted func(schema.Path) bool) [][]Edit {
	const choices = 4
	rounds, seen := make([][]Edit, 1+choices), map[string]bool{}
	at := s.Route[0]
	for _, leaf := range compare.Root(s.Content, at.Schema).Leaves() {
		for above := leaf.Path.Parent(); len(above) > 0 && wanted(leaf.Path); above = above.Parent() {
			parent := at.Schema.At(above)
			if !parent.Described() || seen[above.String()] {
				continue
			}
			seen[above.String()] = true
			for _, name := range parent.Names {
				e := Edit{Action: Remove, Path: above.Field(name), Node: parent.Fields[name]}
				value, isSet := e.Path.Get(s.Content)
				if isSet && e.Node.Optional() && compare.Scalar(value) {
					rounds[0] = append(rounds[0], e)
				}
				others := slices.DeleteFunc(objects.settingsOf(e.Node), func(other any) bool { return compare.Equal(other, value, e.Node) })
				if !isSet && len(others) == 0 && e.Node.Leaf() {
					others = sample.Values(at, e.Node)
					others = others[:min(len(others), 1)]
				}
				for i, other := range others[:min(len(others), choices)] {
					e.Action, e.Value = Set, other
					rounds[1+i] = append(rounds[1+i], e)
				}
			}
		}
	}
	return rounds
}
