// Package accept reads what a client says it can take.
package accept

import (
	"net/http"
	"strconv"
	"strings"
)

// Gzip reports whether the reply to r may be compressed with gzip.
func Gzip(r *http.Request) bool {
	for offer := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		if coding, weight, _ := strings.Cut(offer, ";"); strings.EqualFold(strings.TrimSpace(coding), "gzip") {
			q, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(weight), "q="), 64)
			return err != nil || q > 0
		}
	}
	return false
}
