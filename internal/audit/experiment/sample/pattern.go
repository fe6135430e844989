package sample

import (
	"regexp/syntax"
	"strings"
)

// matching returns a short string that a regular expression is likely to match.
func matching(pattern string) string {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return ""
	}
	var b strings.Builder
	writeMatch(&b, parsed)
	return b.String()
}

func writeMatch(b *strings.Builder, re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		b.WriteString(string(re.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		b.WriteByte('a')
	case syntax.OpCharClass:
		writeFromClass(b, re.Rune)
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus, syntax.OpStar:
		for _, sub := range re.Sub {
			writeMatch(b, sub)
		}
	case syntax.OpAlternate:
		// The first branch is often the one for the empty string.
		writeMatch(b, re.Sub[len(re.Sub)-1])
	case syntax.OpRepeat:
		for range re.Min {
			writeMatch(b, re.Sub[0])
		}
	default:
		// Anchors and optional parts match with nothing written.
	}
}

// writeFromClass picks from the pairs of bounds that make up a character class.
func writeFromClass(b *strings.Builder, bounds []rune) {
	for _, liked := range "a1A" {
		for i := 0; i < len(bounds); i += 2 {
			if bounds[i] <= liked && liked <= bounds[i+1] {
				b.WriteRune(liked)
				return
			}
		}
	}
	if len(bounds) > 0 {
		b.WriteRune(bounds[0])
	}
}
