// Package printable keeps other people's text from steering a terminal, or turning
// the text around it.
package printable

import (
	"strings"
	"unicode"
)

// Text returns text with a space for each control character, and U+FFFD for each
// byte that is not UTF-8.
func Text(text string) string {
	return strings.Map(func(r rune) rune {
		if Steers(r) {
			return ' '
		}
		return r
	}, text)
}

// Steers reports whether r does something other than show itself.
func Steers(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
