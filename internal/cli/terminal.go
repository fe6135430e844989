package cli

import (
	"io"
	"os"

	"golang.org/x/term"
)

// maxTextWidth is where prose wraps even on a wider terminal.
const maxTextWidth = 120

// isTerminal reports whether w is a terminal that understands control codes.
func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

// wantsColor reports whether output to w should be coloured.
func wantsColor(w io.Writer) bool {
	return isTerminal(w) && os.Getenv("NO_COLOR") == ""
}

// textWidth returns the column at which to wrap prose written to w. It is 0
// for a file or a pipe, where a sentence is best kept on one line for grep.
func textWidth(w io.Writer) int {
	f, ok := w.(*os.File)
	if !ok {
		return 0
	}
	width, _, err := term.GetSize(int(f.Fd()))
	if err != nil {
		return 0
	}
	return min(width, maxTextWidth)
}
