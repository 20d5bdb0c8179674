package rest

import (
	"compress/gzip"
	"io"
	"net/http"
	"strconv"
	"sync"

	"github.com/outrigger-project/outrigger/internal/accept"
)

// holdBytes is how much of a reply is held back. A shorter one goes out whole,
// and can become an error until then. A longer one is streamed, and compressed
// if the client allows.
const holdBytes = 128 << 10

// The pools hold only empty memory, so servers in one process can share them.
var (
	buffers = sync.Pool{New: func() any { return new([]byte) }}
	zippers sync.Pool
)

// output sends one reply. Its user appends to buf.
type output struct {
	w           http.ResponseWriter
	r           *http.Request
	code        int
	contentType string

	buf    []byte
	pooled *[]byte
	// sink is set once the headers have gone out.
	sink io.Writer
	zip  *gzip.Writer
}

func (x *exchange) newOutput(code int) *output {
	pooled, _ := buffers.Get().(*[]byte)
	return &output{w: x.w, r: x.r, code: code, contentType: x.form.syntax.contentType(), buf: (*pooled)[:0], pooled: pooled}
}

// spill sends what has been appended, if that is enough.
func (o *output) spill() error {
	if len(o.buf) < holdBytes {
		return nil
	}
	if o.sink == nil {
		o.begin(accept.Gzip(o.r))
	}
	_, err := o.sink.Write(o.buf)
	o.buf = o.buf[:0]
	return err
}

// finish sends the rest. A write fails only when the client has gone.
func (o *output) finish() {
	if o.sink == nil {
		zip := len(o.buf) >= holdBytes && accept.Gzip(o.r)
		if !zip {
			o.w.Header().Set("Content-Length", strconv.Itoa(len(o.buf)))
		}
		o.begin(zip)
	}
	_, _ = o.sink.Write(o.buf)
	if o.zip != nil {
		_ = o.zip.Close()
	}
}

func (o *output) begin(zip bool) {
	o.sink = o.w
	o.w.Header().Set("Content-Type", o.contentType)
	if zip {
		o.w.Header().Set("Content-Encoding", "gzip")
		o.w.Header().Add("Vary", "Accept-Encoding")
		if o.zip, _ = zippers.Get().(*gzip.Writer); o.zip == nil {
			o.zip, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
		}
		o.zip.Reset(o.w)
		o.sink = o.zip
	}
	o.w.WriteHeader(o.code)
}

// release gives the output's memory back.
func (o *output) release() {
	if o.zip != nil {
		o.zip.Reset(nil)
		zippers.Put(o.zip)
	}
	if cap(o.buf) <= 2*holdBytes {
		*o.pooled = o.buf
		buffers.Put(o.pooled)
	}
}
