package filters

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/timeout"
)

// ContextConfig configures Context. The zero value works.
type ContextConfig struct {
	// Timeout bounds a request that is not long-running. The default is a
	// minute, and a negative value means no bound.
	Timeout time.Duration
	// Parse takes the place of request.Parse. With an error, it may still return
	// an Info, whose Path is then the one that is logged.
	Parse func(*http.Request) (*request.Info, error)
	// LongRunning reports whether a request that is not a watch is a stream.
	LongRunning func(*request.Info) bool
	// Log gets panics and, at debug level, a line for each request but health
	// checks and renewals of Leases. The default is slog.Default.
	Log *slog.Logger
}

// Context parses the request into a request.Info, and gives it an id and a
// deadline, which a client can shorten with ?timeout=. It sends what
// request.Warn collects as Warning headers, and answers a panic with a Status.
func Context(cfg ContextConfig) Filter {
	cfg.Timeout = cmp.Or(cfg.Timeout, time.Minute)
	cfg.Log = cmp.Or(cfg.Log, slog.Default())
	if cfg.Parse == nil {
		cfg.Parse = request.Parse
	}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { cfg.serve(w, r, next) })
	}
}

func (c *ContextConfig) serve(w http.ResponseWriter, r *http.Request, next http.Handler) {
	info, err := c.Parse(r)
	if info == nil {
		info = &request.Info{Path: r.URL.Path} // for the log
	}
	info.ID = string(uuid.NewUUID())
	w.Header().Set("Audit-Id", info.ID)
	out := &response{ResponseWriter: w, info: info}
	if c.Log.Enabled(r.Context(), slog.LevelDebug) {
		defer logAccess(c.Log, r, out, time.Now())
	}
	defer c.recoverPanic(out)

	if err == nil {
		if !info.LongRunning && c.LongRunning != nil {
			info.LongRunning = c.LongRunning(info)
		}
		out.deadline, err = deadline(info, c.Timeout)
	}
	if err != nil {
		limitBody(w, r, time.Now().Add(timeout.LastWords))
		request.Fail(out, err)
		return
	}

	ctx := request.NewContext(r.Context(), info)
	if !out.deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, out.deadline)
		defer cancel()
		if r.Method == http.MethodGet || r.Method == http.MethodHead {
			limitBody(w, r, time.Now().Add(timeout.LastWords)) // nobody reads it, yet HTTP/1 waits for it
		} else {
			limitBody(w, r, out.deadline)
		}
	}
	next.ServeHTTP(out, r.WithContext(ctx))

	if out.status == 0 && !out.deadline.IsZero() && ctx.Err() != nil {
		out.fail(ctx.Err()) // silence would read as success
	}
	out.begin(http.StatusOK)
	if out.status >= http.StatusBadRequest {
		limitBody(w, r, time.Now().Add(timeout.LastWords)) // HTTP/1 reads the rest of a body before it replies
	}
}

func (c *ContextConfig) recoverPanic(out *response) {
	cause := recover()
	if cause == nil {
		return
	}
	if cause == http.ErrAbortHandler { //nolint:errorlint // net/http compares it in the same way
		panic(cause)
	}
	c.Log.Error("handler panicked", "id", out.info.ID, "path", out.info.Path, "panic", cause, "stack", string(debug.Stack()))
	if out.status != 0 {
		panic(http.ErrAbortHandler) // a reply that is cut short must not look whole
	}
	out.fail(fmt.Errorf("the handler panicked; the server's log has the cause under the id %s", out.info.ID))
}

// withInfo is a handler that needs a request.Info, and makes one if the Context
// filter has not.
type withInfo func(http.ResponseWriter, *http.Request, *request.Info)

func (serve withInfo) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	info := request.From(r.Context())
	if info == nil {
		var err error
		if info, err = request.Parse(r); err != nil {
			request.Fail(w, err)
			return
		}
		r = r.WithContext(request.NewContext(r.Context(), info))
	}
	serve(w, r, info)
}
