// Package plain keeps what others have written from steering the terminal.
package plain

import (
	"strconv"
	"strings"
	"unicode"
)

// Line returns text with an escape, such as \n, for each character that does not print.
func Line(text string) string {
	var line strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			line.WriteRune(r)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return line.String()
}
