// Package clip bounds text whose length someone else has chosen.
package clip

import "strings"

// Text returns the start of text, as valid UTF-8 of at most limit bytes.
func Text(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
