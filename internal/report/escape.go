package report

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"al.essio.dev/pkg/shellescape"
)

// Printable returns s as one line that a terminal shows and does not obey.
// Control codes, line breaks and invisible characters such as those that
// change the direction of text become escapes like \x1b.
func Printable(s string) string {
	return escapeUnprintable(s, func(r rune) string {
		return strings.Trim(strconv.QuoteRuneToASCII(r), "'")
	})
}

// PrintableLines is Printable for text whose line breaks and tabs are meant.
func PrintableLines(s string) string {
	return escapeUnprintable(s, func(r rune) string {
		if r == '\n' || r == '\t' {
			return string(r)
		}
		return Printable(string(r))
	})
}

// PrintableJSON returns JSON text of the same meaning that is safe on a
// terminal. JSON itself lets DEL, the C1 controls and invisible characters
// stand unescaped in a string.
func PrintableJSON(text string) string {
	return escapeUnprintable(text, func(r rune) string {
		if r < ' ' { // white space between tokens
			return string(r)
		}
		var escaped string
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	})
}

// ShellQuote returns s as exactly one word of a POSIX shell, which expands
// nothing in it. It keeps every byte, so text that is bound for a terminal
// goes through Printable or PrintableJSON first.
func ShellQuote(s string) string {
	return shellescape.Quote(s)
}

func escapeUnprintable(s string, escape func(rune) string) string {
	s = strings.ToValidUTF8(s, string(unicode.ReplacementChar))
	if !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(escape(r))
		}
	}
	return b.String()
}
