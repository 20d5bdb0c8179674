package openapi

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/accept"
)

// keepFor spans a burst of commands. After it, most clients have their own copy.
const keepFor = time.Minute

// document is one form of what a path serves.
type document struct {
	media string
	// hash changes whenever what render writes does.
	hash   func() string
	render func(io.Writer) error

	mu         sync.Mutex
	compressed []byte
}

func (d *document) serve(w http.ResponseWriter, r *http.Request, cacheControl string) {
	etag := `"` + d.hash() + `"`
	unchanged := strings.Contains(r.Header.Get("If-None-Match"), etag)
	var body io.Reader
	var compress bool
	if !unchanged {
		var err error
		compress = accept.Gzip(r)
		if body, err = d.open(compress); err != nil {
			request.Fail(w, fmt.Errorf("render %s: %w", r.URL.Path, err))
			return
		}
	}
	w.Header().Set("Cache-Control", cacheControl)
	w.Header().Set("ETag", etag)
	w.Header().Add("Vary", "Accept, Accept-Encoding")
	if unchanged {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	w.Header().Set("Content-Type", d.media)
	if compress {
		w.Header().Set("Content-Encoding", "gzip")
	}
	_, _ = io.Copy(w, body) // fails only when the client has gone
}

// open returns the content, rendering it if it is not at hand. Callers that come
// meanwhile wait for that result.
func (d *document) open(compress bool) (io.Reader, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.compressed == nil {
		var buf bytes.Buffer
		w := gzip.NewWriter(&buf)
		if err := d.render(w); err != nil {
			return nil, err
		}
		if err := w.Close(); err != nil {
			return nil, err
		}
		d.compressed = buf.Bytes()
		time.AfterFunc(keepFor, d.forget)
	}
	if compress {
		return bytes.NewReader(d.compressed), nil
	}
	return gzip.NewReader(bytes.NewReader(d.compressed))
}

func (d *document) forget() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.compressed = nil
}
