package guest

import (
	"bufio"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/plugins/internal/wire"
)

// serveHTTP serves routes and streams, for the rest of the process' life.
func (s *server) serveHTTP() error {
	file := os.NewFile(wire.HTTPListenerFD, "http")
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return fmt.Errorf("open the listener for routes: %w", err)
	}
	go func() {
		slog.Error("routes are no longer served", "err", http.Serve(listener, s))
		os.Exit(1)
	}()
	return nil
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.life.RLock()
	defer s.life.RUnlock()
	req, err := wire.DecodeRequest(r.Header.Get(wire.HeaderRequest))
	if err != nil {
		request.Fail(w, apierrors.NewBadRequest(err.Error()))
		return
	}
	handler, ok := s.functions.handlers[req.Function]
	if !ok {
		request.Fail(w, s.unknownFunction(req.Function))
		return
	}
	r = r.WithContext(withCaller(r.Context(), req.Caller))
	r.RemoteAddr = r.Header.Get(wire.HeaderRemoteAddr)
	r.Header.Del(wire.HeaderRemoteAddr)
	r.Header.Del(wire.HeaderRequest)
	_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/1 supports it

	reply := &response{ResponseWriter: w, ctx: r.Context()}
	defer func() {
		cause := recover()
		if cause == nil {
			reply.begin()
			return
		}
		if cause != http.ErrAbortHandler { //nolint:errorlint // net/http compares it so
			if err := s.panicked(req.Function, cause); !reply.begun {
				request.Fail(reply, err)
				return
			}
		}
		panic(http.ErrAbortHandler)
	}()
	handler.ServeHTTP(reply, r)
}

// response adds the handler's warnings to the headers, just before they leave.
type response struct {
	http.ResponseWriter
	ctx   context.Context
	begun bool
}

func (r *response) begin() {
	if r.begun {
		return
	}
	r.begun = true
	for _, text := range warnings(r.ctx) {
		r.Header().Add(wire.HeaderWarning, url.QueryEscape(text))
	}
}

func (r *response) WriteHeader(code int) {
	r.begin()
	r.ResponseWriter.WriteHeader(code)
}

func (r *response) Write(data []byte) (int, error) {
	r.begin()
	return r.ResponseWriter.Write(data)
}

func (r *response) Flush() {
	r.begin()
	_ = http.NewResponseController(r.ResponseWriter).Flush() // the next Write reports it
}

func (r *response) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	r.begin()
	return http.NewResponseController(r.ResponseWriter).Hijack()
}

func (r *response) Unwrap() http.ResponseWriter { return r.ResponseWriter }
