package cli

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// spelling is a way to write something, and what to suggest to whoever nearly wrote it.
type spelling struct {
	text, suggestion string
}

// nearest returns the suggestion of the spelling that is closest to typed,
// if that is at most maxEdits away. Letter case does not count.
func nearest(typed string, spellings []spelling, maxEdits int) (suggestion string, ok bool) {
	typed = strings.ToLower(typed)
	for _, s := range spellings {
		if d := levenshtein.ComputeDistance(typed, strings.ToLower(s.text)); d <= maxEdits {
			suggestion, ok, maxEdits = s.suggestion, true, d-1
		}
	}
	return suggestion, ok
}

// tolerance is the number of edits that still make a typo of word. Two
// swapped letters are two edits.
func tolerance(word string) int {
	return max(2, len(word)/3)
}
