package admin

import (
	"context"
	"io"
	"net/http"
	"time"
)

// Stream is a Command whose answer is bytes, of any length.
type Stream[In any] string

// Serve has s answer the command. The caller gets the text of an error that comes
// before the first write, and a broken stream for any other.
func (c Stream[In]) Serve(s *Server, do func(context.Context, In, io.Writer) error) {
	handle(s, string(c), func(w http.ResponseWriter, r *http.Request, in In) error {
		// A caller that has stopped reading must not hold up a shutdown.
		defer context.AfterFunc(r.Context(), func() { _ = http.NewResponseController(w).SetWriteDeadline(time.Now()) })()
		out := &notingWriter{Writer: w}
		err := do(r.Context(), in, out)
		if err != nil && out.used {
			panic(http.ErrAbortHandler)
		}
		return err
	})
}

type notingWriter struct {
	io.Writer
	used bool
}

func (w *notingWriter) Write(data []byte) (int, error) {
	w.used = true
	return w.Writer.Write(data)
}

// Call has read take the answer of the server that runs on dataDir.
func (c Stream[In]) Call(ctx context.Context, dataDir string, in In, read func(io.Reader) error) error {
	return call(ctx, dataDir, string(c), in, read)
}
