// Package relay passes another server's replies on to this one's clients.
package relay

import (
	"io"
	"net/http"
)

// Sandbox keeps a reply from running as a page of this server's, with its rights.
func Sandbox(header http.Header) {
	header.Set("Content-Security-Policy", "sandbox")
	header.Set("X-Content-Type-Options", "nosniff")
}

// Copy sends body as it comes. It holds nothing back, since a reply may be a stream.
func Copy(w http.ResponseWriter, body io.Reader) error {
	_, err := io.Copy(flusher{w}, body)
	return err
}

type flusher struct{ to http.ResponseWriter }

func (f flusher) Write(data []byte) (int, error) {
	n, err := f.to.Write(data)
	if err == nil {
		err = http.NewResponseController(f.to).Flush()
	}
	return n, err
}
