package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/timeout"
)

// exchange is one request.
type exchange struct {
	*Gateway
	w http.ResponseWriter
	r *http.Request
	// outer is the request as the server has authorized it, and inner the one
	// that its path holds.
	outer, inner *request.Info
	// patience is how long a member has to answer.
	patience time.Duration
	// changed is closed when route may have gone out of date.
	changed <-chan struct{}
	route
	form form
	// begun says that the reply's headers have been sent.
	begun bool
}

func (g *Gateway) serve(w http.ResponseWriter, r *http.Request, path string, work func(*exchange, context.Context) error) {
	x := &exchange{Gateway: g, w: w, r: r, outer: request.From(r.Context()), changed: g.Directory.Changed()}
	switch err := x.run(r.Context(), path, work); {
	case err == nil:
	case !x.begun:
		request.Fail(w, err)
	default:
		if r.Context().Err() == nil {
			g.Log.Warn("a reply for the site was cut short", "id", x.outer.ID, "path", path, "error", err)
		}
		panic(http.ErrAbortHandler) // or it could look whole
	}
}

// run sets the bounds that the server leaves to a raw stream.
func (x *exchange) run(ctx context.Context, path string, work func(*exchange, context.Context) error) (err error) {
	x.inner, err = request.Parse(&http.Request{Method: x.r.Method, URL: &url.URL{Path: path, RawQuery: x.r.URL.RawQuery}})
	if err != nil {
		return err
	}
	if x.r.Header.Get("Upgrade") != "" && (x.inner.Subresource != "" || x.inner.Verb == "watch") {
		return apierrors.NewBadRequest("connections cannot be upgraded here; for exec, attach or a WebSocket, go to the member itself")
	}
	bound, err := timeout.Of(x.inner.Query, x.RequestTimeout)
	if err != nil {
		return err
	}
	x.patience = min(x.MemberTimeout, bound/2) // so that there is time to answer without a member

	var cancel context.CancelFunc
	if x.inner.Verb == "watch" {
		ctx, cancel = context.WithCancel(ctx)
	} else {
		release, err := x.requests.take(x.outer.User.Name, 1)
		if err != nil {
			return err
		}
		defer release()
		ctx, cancel = context.WithTimeout(ctx, bound)
		if x.r.ContentLength != 0 {
			_ = http.NewResponseController(x.w).SetReadDeadline(time.Now().Add(bound)) // fails only where there is no connection
		}
	}
	defer cancel()
	defer x.unblockAtEnd(ctx)()

	if err = work(x, ctx); err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return apierrors.NewTimeoutError(fmt.Sprintf("the request did not finish within %v: %v", bound, err), 0)
	}
	return err
}

// unblockAtEnd interrupts a write to a client that does not read, once ctx has
// ended. The returned function must run before the handler returns.
func (x *exchange) unblockAtEnd(ctx context.Context) (stop func()) {
	done := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(done)
		_ = http.NewResponseController(x.w).SetWriteDeadline(time.Now().Add(timeout.LastWords)) // fails only where there is no connection
	})
	return func() {
		if !cancel() {
			<-done
		}
	}
}

func (x *exchange) begin(code int, contentType string) {
	x.begun = true
	if contentType != "" {
		x.w.Header().Set("Content-Type", contentType)
	}
	x.w.WriteHeader(code)
}

// Write sends part of a reply, which is a 200 in JSON unless it has been begun.
func (x *exchange) Write(data []byte) (int, error) {
	if !x.begun {
		x.begin(http.StatusOK, jsonType)
	}
	return x.w.Write(data)
}

func (x *exchange) flush() error { return http.NewResponseController(x.w).Flush() }
