package core

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/authn"
	"github.com/outrigger-project/outrigger/core/internal/authz"
	"github.com/outrigger-project/outrigger/core/internal/loopback"
	"github.com/outrigger-project/outrigger/core/internal/router"
	"github.com/outrigger-project/outrigger/core/internal/serviceaccount"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
)

// openAccess loads the ways in which a client can sign in.
func (s *Server) openAccess() (err error) {
	if s.tokens, err = serviceaccount.New(s.store, s.keys.ServiceAccountKey(), time.Now); err != nil {
		return err
	}
	cfg := authn.Config{
		ClientCAs: s.keys.ClientCAs, Admit: s.admit, TokenFile: s.cfg.TokenAuthFile, ServiceAccounts: s.tokens.Verify,
		Audience: serviceaccount.Issuer, Now: time.Now, Log: s.cfg.Logger,
	}
	if s.cfg.OIDC.IssuerURL != "" {
		issuer, err := s.cfg.OIDC.open(s.cfg.Logger)
		if err != nil {
			return err
		}
		cfg.OIDC = issuer.Authenticate
	}
	s.authenticator, err = authn.New(cfg)
	return err
}

// protect returns routes behind the filter chain.
func (s *Server) protect(routes *router.Router) (http.Handler, error) {
	chain, err := filters.Chain(s.observe(filters.Config{
		Context:         filters.ContextConfig{Parse: routes.Parse, Timeout: s.cfg.RequestTimeout, LongRunning: routes.LongRunning, Log: s.cfg.Logger},
		AllowedOrigins:  s.cfg.CORSAllowedOrigins,
		Limits:          filters.Limits{Reads: s.cfg.MaxRequestsInFlight, Writes: s.cfg.MaxMutatingRequestsInFlight, Pool: callbackPool},
		Unprotected:     routes.Unprotected,
		NameIsNamespace: routes.NameIsNamespace,
		Authenticate:    s.caughtUp(s.authenticate),
		Authorize:       s.authorize,
		InnerFilters:    append([]filters.Filter{loopback.Track}, s.cfg.Filters...),
	}), routes)
	if err != nil || s.site == nil {
		return chain, err
	}
	return s.site.Serve(chain), nil
}

func (s *Server) authenticate(r *http.Request) (*request.User, error) {
	if call := loopback.From(r.Context()); call != nil {
		return call.User, nil
	}
	if s.site != nil {
		if peer, err := s.site.Authenticate(r); peer != nil || err != nil {
			return peer, err
		}
	}
	user, err := s.authenticator.Request(r)
	// As in Kubernetes, AlwaysAllow turns anonymous access off, though here probes still pass.
	if info := request.From(r.Context()); user == nil && err == nil && s.cfg.Authorization.has(authz.AlwaysAllow) && !authz.IsPublic(info.Verb, info.Path) {
		return nil, errors.New("the request has no credentials")
	}
	return user, err
}

// review decides by every role and binding that a watch may have shown, so that whoever
// asks again after each change is never left with an old answer.
func (s *Server) review(ctx context.Context, access filters.Access) (filters.Decision, error) {
	if s.etcd == nil { // a replica has caught up already
		latest, err := s.store.Version(ctx)
		if err == nil {
			err = s.authorizer.CatchUp(ctx, latest)
		}
		if err != nil {
			return filters.Decision{}, err
		}
	}
	return s.authorize(ctx, access)
}

// callbackPool gives each sender inside the server slots of its own, since the
// requests that wait for its calls may hold all the ordinary ones.
func callbackPool(r *http.Request) string {
	if call := loopback.From(r.Context()); call != nil {
		return call.Sender.Name
	}
	return ""
}

// as returns the API as a sender inside the server reaches it.
func (s *Server) as(sender *request.User) http.Handler {
	return loopback.As(sender, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.handler == nil {
			request.Fail(w, errors.New("the server cannot answer while it is being set up; call the API from a Task, not from InstallAPI"))
			return
		}
		s.handler.ServeHTTP(w, r)
	}))
}
