package loopback

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
)

// ErrClosed is the error of a call to a server that has been closed.
var ErrClosed = errors.New("the server is closed")

// Wire runs handlers for clients in the same process, with no connection. Bodies
// stream both ways.
type Wire struct {
	open  context.Context
	close context.CancelFunc

	mu    sync.Mutex
	calls sync.WaitGroup
}

// NewWire returns a Wire that works until it is closed.
func NewWire() *Wire {
	w := &Wire{}
	w.open, w.close = context.WithCancel(context.Background())
	return w
}

// Close ends the calls in progress, and waits for their handlers.
func (w *Wire) Close() {
	w.mu.Lock()
	w.close()
	w.mu.Unlock()
	w.calls.Wait()
}

// To returns a transport whose requests handler answers.
func (w *Wire) To(handler http.Handler) http.RoundTripper { return transport{w, handler} }

func (w *Wire) start(call func()) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.open.Err() != nil {
		return false
	}
	w.calls.Go(call)
	return true
}

type transport struct {
	wire    *Wire
	handler http.Handler
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	in := req.Clone(ctx)
	in.RequestURI = req.URL.RequestURI()
	if in.Body == nil {
		in.Body = http.NoBody
	} else if in.ContentLength == 0 && in.Body != http.NoBody {
		in.ContentLength = -1
	}
	reader, writer := io.Pipe()
	out := &reply{header: http.Header{}, body: writer, head: make(chan *http.Response, 2)}
	requestBody := in.Body

	// Closing both bodies frees a handler that waits on either.
	context.AfterFunc(ctx, func() {
		out.head <- nil
		writer.CloseWithError(context.Cause(ctx))
		_ = requestBody.Close()
	})
	started := t.wire.start(func() {
		defer context.AfterFunc(t.wire.open, func() { cancel(ErrClosed) })()
		err := out.fill(t.handler, in)
		if err == nil && ctx.Err() == nil {
			out.WriteHeader(http.StatusOK)
			_ = writer.Close()
		}
		cancel(err)
	})
	if !started {
		cancel(ErrClosed)
	}

	resp := <-out.head
	if resp == nil {
		return nil, context.Cause(ctx)
	}
	resp.Request, resp.Body = req, replyBody{reader, cancel}
	return resp, nil
}

// reply is the handler's end of a response.
type reply struct {
	header http.Header
	body   *io.PipeWriter
	// head gets the headers once they are final, and nil once the request has ended.
	head chan *http.Response
	sent bool
}

// fill runs the handler, and returns an error if that cut its reply short.
func (r *reply) fill(handler http.Handler, req *http.Request) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the reply was cut short: %v", cause)
		}
	}()
	handler.ServeHTTP(r, req)
	return nil
}

func (r *reply) Header() http.Header { return r.header }

func (r *reply) WriteHeader(code int) {
	if r.sent || code < http.StatusOK && code != http.StatusSwitchingProtocols {
		return
	}
	r.sent = true
	r.head <- &http.Response{
		StatusCode: code, Status: fmt.Sprint(code, " ", http.StatusText(code)),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: r.header.Clone(), ContentLength: -1,
	}
}

func (r *reply) Write(data []byte) (int, error) {
	r.Flush()
	n, err := r.body.Write(data)
	if err != nil {
		// The handler's own context may end a moment later. It must not take this for a fault.
		err = fmt.Errorf("the client has gone: %w", context.Canceled)
	}
	return n, err
}

func (r *reply) Flush() { r.WriteHeader(http.StatusOK) }

// replyBody is the client's end. Closing it ends the request.
type replyBody struct {
	io.Reader
	cancel context.CancelCauseFunc
}

func (b replyBody) Close() error {
	b.cancel(nil)
	return nil
}
