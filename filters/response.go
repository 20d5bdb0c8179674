package filters

import (
	"bufio"
	"net"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/outcome"
)

const (
	// bufferedBytes is how much of a reply net/http takes without waiting for
	// the client. Most replies are shorter, and are spared a write deadline,
	// which on HTTP/2 costs a timer and a message to the connection's goroutine.
	bufferedBytes = 2 << 10
	// maxWarningRunes keeps one warning from outgrowing a client's header limit.
	maxWarningRunes = 1024
)

// response is the ResponseWriter that the Context filter hands down.
type response struct {
	http.ResponseWriter
	info *request.Info
	// deadline is zero if there is none, and limited says that writes obey it.
	deadline time.Time
	limited  bool
	// status is zero until the headers are final.
	status  int
	written int64
	onStart func()
}

var _ outcome.Reply = (*response)(nil)

func (r *response) Status() int { return r.status }

func (r *response) OnStart(f func()) { r.onStart = f }

func (r *response) WriteHeader(status int) {
	if status >= http.StatusOK || status == http.StatusSwitchingProtocols {
		r.begin(status)
	}
	r.ResponseWriter.WriteHeader(status)
}

func (r *response) Write(data []byte) (int, error) {
	r.begin(http.StatusOK)
	if r.written+int64(len(data)) > bufferedBytes {
		r.limit()
	}
	n, err := r.ResponseWriter.Write(data)
	r.written += int64(n)
	return n, err
}

// FlushError is what http.ResponseController calls.
func (r *response) FlushError() error {
	r.begin(http.StatusOK)
	r.limit()
	return http.NewResponseController(r.ResponseWriter).Flush()
}

// Flush implements http.Flusher, which has no way to report an error.
func (r *response) Flush() { _ = r.FlushError() }

// Hijack implements http.Hijacker.
func (r *response) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(r.ResponseWriter).Hijack()
	if err == nil {
		r.begin(http.StatusSwitchingProtocols)
	}
	return conn, buffers, err
}

// Unwrap lets http.ResponseController reach the connection.
func (r *response) Unwrap() http.ResponseWriter { return r.ResponseWriter }

// begin completes the headers. Only its first call counts.
func (r *response) begin(status int) {
	if r.status != 0 {
		return
	}
	r.status = status
	for _, text := range r.info.Warnings() {
		r.Header().Add("Warning", warningHeader(text))
	}
	if r.onStart != nil {
		r.onStart()
	}
}

func (r *response) limit() {
	if !r.limited && !r.deadline.IsZero() {
		r.limited = true
		limitReply(r.ResponseWriter, r.deadline)
	}
}

// fail answers in place of a handler, which may have described another body.
func (r *response) fail(err error) {
	for _, name := range []string{"Content-Encoding", "Content-Length", "Etag"} {
		r.Header().Del(name)
	}
	request.Fail(r, err)
}

// warningHeader quotes text, so that it can neither end the header nor steer the
// terminal that shows it.
func warningHeader(text string) string {
	var header strings.Builder
	header.WriteString(`299 - "`)
	count := 0
	for _, r := range text {
		if count++; count > maxWarningRunes {
			header.WriteString("...")
			break
		}
		switch {
		case r == '"' || r == '\\':
			header.WriteByte('\\')
		case unicode.IsControl(r):
			r = ' '
		}
		header.WriteRune(r)
	}
	header.WriteByte('"')
	return header.String()
}
