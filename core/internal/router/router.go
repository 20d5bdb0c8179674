// Package router leads a request that has passed the filters to its handler: a
// resource, a fixed route, or a route of an installer.
package router

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/discovery"
	"github.com/outrigger-project/outrigger/core/internal/openapi"
	"github.com/outrigger-project/outrigger/core/internal/rest"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/routine"
)

// Config holds what the routes serve. Every field but Console is required.
type Config struct {
	Catalog *catalog.Catalog
	REST    *rest.Handler
	OpenAPI *openapi.Handler
	Version version.Info
	// Live and Ready return the conditions of liveness and of readiness.
	Live, Ready func() []installers.Check
	// Controllers serves /controllers.
	Controllers http.Handler
	// Complete is closed once the plugins found at start-up have had their turn.
	// Until then, a request for what is missing waits.
	Complete <-chan struct{}
	// Serving ends when the server starts to shut down, and so do all streams.
	Serving context.Context
	// Console is where a browser that asks for the index is sent.
	Console string
}

// Router is the handler of the protected routes, and finds the unprotected ones.
type Router struct {
	cfg   Config
	fixed *chi.Mux
}

// New returns a router of the fixed routes and of whatever the catalog holds.
func New(cfg Config) *Router {
	r := &Router{cfg: cfg, fixed: chi.NewRouter()}
	read := func(pattern string, h http.HandlerFunc) {
		r.fixed.Get(pattern, h)
		r.fixed.Head(pattern, h)
	}
	read("/version", r.serveVersion)
	read("/version/", r.serveVersion)
	read("/healthz/ready", r.serveReady)
	for root, checks := range map[string]func() []installers.Check{"healthz": cfg.Live, "livez": cfg.Live, "readyz": cfg.Ready} {
		read("/"+root, health(root, checks))
		read("/"+root+"/{check}", health(root, checks))
	}
	for _, method := range []string{http.MethodGet, http.MethodHead, http.MethodPut, http.MethodDelete} {
		r.fixed.Method(method, "/controllers", cfg.Controllers)
	}

	listing := r.fixed.With(r.onceComplete)
	groups := discovery.New(cfg.Catalog)
	for _, pattern := range []string{"/api", "/api/*", "/apis", "/apis/*"} {
		listing.Handle(pattern, groups)
	}
	listing.Handle("/openapi/*", cfg.OpenAPI)

	r.fixed.NotFound(notFound)
	r.fixed.MethodNotAllowed(r.methodNotAllowed)
	return r
}

// Reserved reports whether path is the server's own, so that no installer's route
// may have it.
func Reserved(path string) bool {
	root, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return routine.ProbePath(path) || slices.Contains([]string{"", "api", "apis", "openapi", "swaggerapi", "version", "controllers"}, root)
}

func (r *Router) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	info := request.From(req.Context())
	switch {
	case info.Resource != "":
		if r.cfg.REST.Serves(info) || r.awaitComplete(w, req) {
			r.dispatch(r.cfg.REST, w, req, info)
		}
	case Reserved(info.Path):
		// An embedder's own chi router may have left its state in the context.
		state := chi.NewRouteContext()
		state.RoutePath = info.Path // what was authorized; chi would take the path as it was encoded
		r.fixed.ServeHTTP(w, req.WithContext(context.WithValue(req.Context(), chi.RouteCtxKey, state)))
	case r.cfg.Catalog.Table().Route(info.Path) != nil || r.awaitComplete(w, req):
		if route := r.cfg.Catalog.Table().Route(info.Path); route != nil {
			r.dispatch(route.Handler, w, req, info)
		} else {
			notFound(w, req)
		}
	}
}

// Unprotected returns the handler of a request that needs no credentials, or nil.
func (r *Router) Unprotected(info *request.Info) http.Handler {
	switch {
	case info.Resource != "":
		return nil
	case info.Path == "/" && info.Verb == "get":
		return http.HandlerFunc(r.serveIndex)
	case info.Path == "/swaggerapi" || info.Path == "/swaggerapi/":
		return http.HandlerFunc(r.cfg.OpenAPI.ServeIndex)
	}
	route := r.cfg.Catalog.Table().Route(info.Path)
	if route == nil || !route.Unprotected {
		return nil
	}
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { r.dispatch(route.Handler, w, req, info) })
}

// LongRunning reports whether a request that is not a watch is a stream.
func (r *Router) LongRunning(info *request.Info) bool {
	if info.Resource != "" {
		return r.cfg.REST.Streams(info)
	}
	route := r.cfg.Catalog.Table().Route(info.Path)
	return route != nil && route.LongRunning
}

// dispatch ends a stream at shutdown, which would otherwise wait for it.
func (r *Router) dispatch(h http.Handler, w http.ResponseWriter, req *http.Request, info *request.Info) {
	if info.LongRunning {
		ctx, cancel := context.WithCancel(req.Context())
		defer cancel()
		interrupted := make(chan struct{})
		stop := context.AfterFunc(r.cfg.Serving, func() {
			defer close(interrupted)
			cancel()
			// A context does not wake a handler that is reading from its client.
			_ = http.NewResponseController(w).SetReadDeadline(time.Now()) // fails only where there is no connection
		})
		defer func() {
			if !stop() {
				<-interrupted // w must not be used once its handler has returned
			}
		}()
		req = req.WithContext(ctx)
	}
	h.ServeHTTP(w, req)
}

func (r *Router) onceComplete(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if r.awaitComplete(w, req) {
			next.ServeHTTP(w, req)
		}
	})
}

// awaitComplete keeps a client from concluding that a plugin's kind, and so its
// objects, are gone. If it reports false, it has answered.
func (r *Router) awaitComplete(w http.ResponseWriter, req *http.Request) bool {
	select {
	case <-r.cfg.Complete:
		return true
	default:
	}
	select {
	case <-r.cfg.Complete:
		return true
	case <-req.Context().Done():
	case <-r.cfg.Serving.Done():
	}
	request.Fail(w, apierrors.NewServiceUnavailable("the server's plugins have not started yet; try again"))
	return false
}

func notFound(w http.ResponseWriter, _ *http.Request) { request.Fail(w, rest.NotFound()) }

func (r *Router) methodNotAllowed(w http.ResponseWriter, req *http.Request) {
	for _, method := range []string{http.MethodGet, http.MethodHead, http.MethodPut, http.MethodDelete} {
		if r.fixed.Match(chi.NewRouteContext(), method, req.URL.Path) {
			w.Header().Add("Allow", method)
		}
	}
	request.Fail(w, apierrors.NewGenericServerResponse(http.StatusMethodNotAllowed, req.Method, schema.GroupResource{}, "", "", 0, false))
}
