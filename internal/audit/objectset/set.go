// Package objectset counts distinct objects exactly, at about a bit each, and
// remembers the names of the first few.
package objectset

import (
	"cmp"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/convaudit/convaudit/api/v1alpha1"
)

// MaxNames is the number of names that a Set keeps.
const MaxNames = 10

// Member is an object, numbered by its place in the stream.
type Member struct {
	Ordinal uint32
	v1alpha1.ObjectReference
}

// Set is a set of objects of one stream. The zero value is empty.
type Set struct {
	ordinals roaring.Bitmap
	first    []Member
}

// Add adds an object. The order of additions makes no difference.
func (s *Set) Add(m Member) {
	s.ordinals.Add(m.Ordinal)
	s.name(m)
}

func (s *Set) name(m Member) {
	if len(s.first) == MaxNames && m.Ordinal > s.first[MaxNames-1].Ordinal {
		return
	}
	at, found := slices.BinarySearchFunc(s.first, m, func(a, b Member) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	if !found {
		s.first = slices.Insert(s.first, at, m)
		s.first = s.first[:min(len(s.first), MaxNames)]
	}
}

// Merge adds the objects of another set.
func (s *Set) Merge(other *Set) {
	s.ordinals.Or(&other.ordinals)
	for _, m := range other.first {
		s.name(m)
	}
}

// Len returns the number of objects.
func (s *Set) Len() int64 { return int64(s.ordinals.GetCardinality()) }

// Intersects reports whether two sets share an object.
func (s *Set) Intersects(other *Set) bool { return s.ordinals.Intersects(&other.ordinals) }

// Names returns the first objects of the set.
func (s *Set) Names() []v1alpha1.ObjectReference {
	var names []v1alpha1.ObjectReference
	for _, m := range s.first {
		names = append(names, m.ObjectReference)
	}
	return names
}
