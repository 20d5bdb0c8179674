package filters

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/standing"
)

// endStreams ends a long-running request once the filters after it would no longer
// let it in. It cancels the request's context, and cuts off a handler that ignores that.
func endStreams(next http.Handler) http.Handler {
	return withInfo(func(w http.ResponseWriter, r *http.Request, info *request.Info) {
		if !info.LongRunning {
			next.ServeHTTP(w, r)
			return
		}
		ctx, stream := standing.Open(r.Context())
		defer stream.Close()
		out := &guarded{ResponseWriter: w, stream: stream, reads: r.ContentLength != 0}
		if out.reads && r.ProtoMajor == 1 {
			w.Header().Set("Connection", "close") // an interrupted read spoils the connection
		}
		interrupted := make(chan struct{})
		stop := context.AfterFunc(ctx, func() {
			defer close(interrupted)
			out.interrupt()
		})
		defer func() {
			if !stop() {
				<-interrupted // w must not be used once its handler has returned
			}
		}()
		next.ServeHTTP(out, r.WithContext(ctx))
		if err := stream.Settle(); err != nil && !out.begun {
			request.Fail(w, err)
		}
	})
}

// guarded is a stream's ResponseWriter. It lets nothing out while the stream's
// standing is in doubt, or once that is lost.
type guarded struct {
	http.ResponseWriter
	stream *standing.Stream
	reads  bool
	begun  bool

	mu       sync.Mutex
	hijacked net.Conn
}

// admit is called before anything is sent.
func (g *guarded) admit() error {
	err := g.stream.Settle()
	g.begun = g.begun || err == nil
	return err
}

func (g *guarded) WriteHeader(status int) {
	if g.admit() == nil {
		g.ResponseWriter.WriteHeader(status)
	}
}

func (g *guarded) Write(data []byte) (int, error) {
	if err := g.admit(); err != nil {
		return 0, err
	}
	return g.ResponseWriter.Write(data)
}

// FlushError is what http.ResponseController calls.
func (g *guarded) FlushError() error {
	if err := g.admit(); err != nil {
		return err
	}
	return http.NewResponseController(g.ResponseWriter).Flush()
}

// Flush implements http.Flusher, which has no way to report an error.
func (g *guarded) Flush() { _ = g.FlushError() }

// Hijack implements http.Hijacker.
func (g *guarded) Hijack() (conn net.Conn, buffers *bufio.ReadWriter, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.admit(); err != nil {
		return nil, nil, err
	}
	g.hijacked, buffers, err = http.NewResponseController(g.ResponseWriter).Hijack()
	return g.hijacked, buffers, err
}

// Unwrap lets http.ResponseController reach the connection.
func (g *guarded) Unwrap() http.ResponseWriter { return g.ResponseWriter }

// interrupt wakes a handler that waits for its client, which a context does not.
func (g *guarded) interrupt() {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.stream.Settle() == nil: // the request ended in another way
	case g.hijacked != nil:
		_ = g.hijacked.Close() // the handler may have done so
	default:
		limitReply(g.ResponseWriter, time.Now())
		if g.reads {
			_ = http.NewResponseController(g.ResponseWriter).SetReadDeadline(time.Now()) // fails only where there is no connection
		}
	}
}
