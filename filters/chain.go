// Package filters holds what a request passes through before it reaches a
// handler. Chain puts the filters in the server's order, and each also works
// alone, in any net/http server.
//
// Filters share one request.Info through the request's context. Context makes
// it; where that has not run, the first filter that needs one parses the request
// itself. The exceptions are Impersonation and Authorization, which refuse a
// request that Authentication has not seen.
package filters

import (
	"errors"
	"net/http"
	"slices"

	"github.com/outrigger-project/outrigger/filters/request"
)

// Filter wraps a handler.
type Filter = func(http.Handler) http.Handler

// Config describes a whole chain. Authenticate and Authorize are required.
type Config struct {
	Context ContextConfig
	// OuterFilters run just inside Context, in this order, and so see every request
	// that could be parsed, also one that is then refused.
	OuterFilters []Filter
	// AllowedOrigins are the patterns for CORS.
	AllowedOrigins []string
	// Limits apply to protected requests, and once more to unprotected ones.
	Limits Limits
	// Unprotected returns the handler of a request that needs no credentials,
	// and nil for any other. That handler sees the Authorization header.
	Unprotected func(*request.Info) http.Handler
	// NameIsNamespace is the function for Namespacing.
	NameIsNamespace func(*request.Info) bool
	// Authenticate is the function for Authentication, and Authorize that for
	// Impersonation and Authorization.
	Authenticate Authenticator
	Authorize    Authorizer
	// InnerFilters see protected requests once they are authorized, in this order.
	InnerFilters []Filter
}

// Chain returns protected behind every filter, in this order:
//
//	Context, OuterFilters, CORS, Limiter.BySource, CacheControl, Namespacing,
//	Authentication, Limiter.ByUser, Impersonation, Authorization, InnerFilters
//
// An unprotected request leaves after CORS, and passes only a Limiter of its own.
func Chain(cfg Config, protected http.Handler) (http.Handler, error) {
	if cfg.Authenticate == nil || cfg.Authorize == nil {
		return nil, errors.New("build filter chain: set both Authenticate and Authorize")
	}
	cors, err := CORS(cfg.AllowedOrigins)
	if err != nil {
		return nil, err
	}
	limiter := NewLimiter(cfg.Limits)
	return wrap(wrap(protected, cfg.InnerFilters...),
		Context(cfg.Context),
		func(next http.Handler) http.Handler { return wrap(next, cfg.OuterFilters...) },
		cors,
		unprotected(cfg.Unprotected, NewLimiter(cfg.Limits)),
		limiter.BySource,
		CacheControl,
		Namespacing(cfg.NameIsNamespace),
		endStreams,
		Authentication(cfg.Authenticate),
		limiter.ByUser,
		Impersonation(cfg.Authorize),
		Authorization(cfg.Authorize),
	), nil
}

// wrap puts filters around h, with the first one outermost.
func wrap(h http.Handler, filters ...Filter) http.Handler {
	for _, filter := range slices.Backward(filters) {
		h = filter(h)
	}
	return h
}

// unprotected turns off the chain with the requests that find has a handler for.
// They have a limiter of their own, since anybody can send them.
func unprotected(find func(*request.Info) http.Handler, limiter *Limiter) Filter {
	return func(next http.Handler) http.Handler {
		if find == nil {
			return next
		}
		return withInfo(func(w http.ResponseWriter, r *http.Request, info *request.Info) {
			if h := find(info); h != nil {
				limiter.BySource(h).ServeHTTP(w, r)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
}
