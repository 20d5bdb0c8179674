package accept_test

import (
	"net/http"
	"testing"

	"github.com/outrigger-project/outrigger/internal/accept"
)

func TestGzip_NeedsAnOfferWithSomeWeight(t *testing.T) {
	for header, want := range map[string]bool{
		"gzip": true, "GZip": true, "br, gzip;q=0.5": true, "br;q=0,\tgzip ; q=1": true,
		"": false, "br, x-gzipped": false, "gzip;q=0": false, "br, gzip; q=0.0": false,
	} {
		if got := accept.Gzip(&http.Request{Header: http.Header{"Accept-Encoding": {header}}}); got != want {
			t.Errorf("Gzip(%q) = %t, want %t", header, got, want)
		}
	}
}
