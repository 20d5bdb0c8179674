package core

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/authn"
	"github.com/outrigger-project/outrigger/core/internal/loopback"
	"github.com/outrigger-project/outrigger/core/internal/router"
	"github.com/outrigger-project/outrigger/core/internal/serviceaccount"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/textfile"
)

// openAccess loads the ways in which a client can sign in.
func (s *Server) openAccess() (err error) {
	s.clientCAs = s.keys.ClientCAs()
	if path := s.cfg.ClientCAFile; path != "" {
		if err := addClientCAs(s.clientCAs, path); err != nil {
			return err
		}
	}
	if s.tokens, err = serviceaccount.New(s.store, s.keys.ServiceAccountKey(), time.Now); err != nil {
		return err
	}
	s.authenticator, err = authn.New(authn.Config{
		ClientCAs: s.clientCAs, TokenFile: s.cfg.TokenAuthFile, ServiceAccounts: s.tokens.Verify,
		Audience: serviceaccount.Issuer, Now: time.Now, Log: s.cfg.Logger,
	})
	return err
}

func addClientCAs(pool *x509.CertPool, path string) error {
	text, err := textfile.Read(path)
	if err != nil {
		return fmt.Errorf("load client CA file: %w", err)
	}
	if !pool.AppendCertsFromPEM(text) {
		return fmt.Errorf("client CA file %s holds no certificate; it must be PEM, with a line -----BEGIN CERTIFICATE-----", path)
	}
	return nil
}

// protect returns routes behind the filter chain.
func (s *Server) protect(routes *router.Router) (http.Handler, error) {
	chain, err := filters.Chain(s.observe(filters.Config{
		Context:        filters.ContextConfig{Timeout: s.cfg.RequestTimeout, LongRunning: routes.LongRunning, Log: s.cfg.Logger},
		AllowedOrigins: s.cfg.CORSAllowedOrigins,
		Limits:         filters.Limits{Reads: s.cfg.MaxRequestsInFlight, Writes: s.cfg.MaxMutatingRequestsInFlight, Reserved: callbackPool},
		Unprotected:    routes.Unprotected,
		Authenticate:   s.caughtUp(s.authenticate),
		Authorize:      s.authorize,
		Filters:        append([]filters.Filter{loopback.Track}, s.cfg.Filters...),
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
	return s.authenticator.Request(r)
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
