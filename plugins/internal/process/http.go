package process

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/plugins/internal/pb"
	"github.com/outrigger-project/outrigger/plugins/internal/wire"
)

// The sockets in the scratch folder.
const (
	apiSocket    = "api.sock"
	routesSocket = "routes.sock"
)

const idleConnections = 16

// listenForRoutes returns the listening socket that the child is to serve HTTP on.
func (p *Process) listenForRoutes(timeout time.Duration) (*os.File, error) {
	listener, err := p.scratch.Listen(routesSocket)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	p.patient = &http.Transport{
		DialContext:            p.dialRoutes,
		DisableCompression:     true,
		MaxIdleConnsPerHost:    idleConnections,
		MaxResponseHeaderBytes: http.DefaultMaxHeaderBytes,
	}
	p.prompt = p.patient.Clone()
	p.prompt.ResponseHeaderTimeout = timeout
	p.onExit(p.patient.CloseIdleConnections)
	p.onExit(p.prompt.CloseIdleConnections)
	return listener.File()
}

func (p *Process) dialRoutes(ctx context.Context, _, _ string) (net.Conn, error) {
	conn, err := p.scratch.Dial(ctx, routesSocket)
	if socket, ok := conn.(*net.UnixConn); ok {
		return listening{socket}, nil
	}
	return conn, err
}

// listening leaves it to a read to report that the other end has closed. A
// handler may answer and hang up before it has been sent the whole request, and
// net/http would drop that answer for the failed write.
type listening struct{ *net.UnixConn }

func (c listening) Write(data []byte) (int, error) {
	n, err := c.UnixConn.Write(data)
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) {
		return len(data), nil
	}
	return n, err
}

// Routes returns the way to the process' HTTP handlers. Unless the request is
// long-running, a reply must begin within the plugin's call timeout.
func (p *Process) Routes(longRunning bool) http.RoundTripper {
	if longRunning {
		return p.patient
	}
	return p.prompt
}

// serveAPI answers the child's calls to the API until it has ended.
func (p *Process) serveAPI(cfg *Config) error {
	listener, err := p.scratch.Listen(apiSocket)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var open sync.WaitGroup
	server := &http.Server{
		Handler:           p.callers.filter(cfg.API),
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          slog.NewLogLogger(cfg.Log.Handler(), slog.LevelWarn),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				open.Add(1)
			case http.StateClosed, http.StateHijacked:
				open.Done()
			}
		},
	}
	open.Go(func() { _ = server.Serve(listener) }) // it ends only by Close
	p.onExit(func() {
		cancel()
		_ = server.Close()
		open.Wait()
	})
	return nil
}

// callers holds, by handle, the contexts of the requests that a process is serving.
type callers struct {
	byHandle sync.Map
}

// Introduce returns what the process is told of the request that ctx belongs
// to, if any. It can act as that request's user until ctx ends or forget is called.
func (p *Process) Introduce(ctx context.Context) (caller *pb.Caller, forget func()) {
	info := request.From(ctx)
	if info == nil || info.User == nil {
		return wire.EncodeCaller(info, ""), func() {}
	}
	handle := rand.Text()
	p.callers.byHandle.Store(handle, ctx)
	return wire.EncodeCaller(info, handle), func() { p.callers.byHandle.Delete(handle) }
}

// filter puts the caller into the context of a request that asks to act as one,
// and ends that request with the caller's.
func (c *callers) filter(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handle := r.Header.Get(wire.HeaderHandle)
		if handle == "" && r.Header.Get(wire.HeaderAsCaller) == "" {
			api.ServeHTTP(w, r)
			return
		}
		found, _ := c.byHandle.Load(handle)
		caller, ok := found.(context.Context)
		if !ok || caller.Err() != nil {
			request.Fail(w, apierrors.NewUnauthorized("there is no caller to act as: its request has ended, or was not authenticated"))
			return
		}
		ctx, cancel := context.WithCancel(request.NewContext(r.Context(), request.From(caller)))
		defer cancel()
		defer context.AfterFunc(caller, cancel)()
		r.Header.Del(wire.HeaderHandle)
		r.Header.Set(wire.HeaderAsCaller, "true")
		api.ServeHTTP(w, r.WithContext(ctx))
	})
}
