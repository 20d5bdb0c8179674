// Package authn finds out who sent a request, from its client certificate or
// its bearer token.
package authn

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/filewatch"
	"github.com/outrigger-project/outrigger/internal/identity"
)

// Config names the sources of identity.
type Config struct {
	// ClientCAs, if set, returns the issuers of client certificates: the same pool
	// until they change.
	ClientCAs func() *x509.CertPool
	// Admit, if set, has the last word on each use of a certificate that root vouches for.
	Admit func(ctx context.Context, leaf, root *x509.Certificate) error
	// TokenFile, if set, is the path of a file of static tokens.
	TokenFile string
	// ServiceAccounts, if set, checks the tokens that the server has issued.
	ServiceAccounts TokenVerifier
	// OIDC, if set, returns the owner of an ID token, and neither a user nor an error
	// for any other token.
	OIDC func(ctx context.Context, token string) (*request.User, error)
	// Audience is the server's own name. A token that names no audiences is
	// good for this one alone.
	Audience string
	// Now is time.Now by default.
	Now func() time.Time
	// Log, if set, gets warnings and, at debug level, why credentials were refused.
	Log *slog.Logger
}

// TokenVerifier returns a token's owner, and those of the audiences that the
// token is good for. For another issuer's token it returns no user and no error.
type TokenVerifier func(ctx context.Context, token string, audiences []string) (*request.User, []string, error)

// Authenticator is the union of all sources.
type Authenticator struct {
	certificates    *certificates
	static          *tokenFile
	serviceAccounts TokenVerifier
	oidc            func(context.Context, string) (*request.User, error)
	installed       installed
	audiences       []string
	log             *slog.Logger
}

var errUnknownToken = errors.New("invalid bearer token")

// New reads the token file, if there is one.
func New(cfg Config) (*Authenticator, error) {
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	cfg.Log = cmp.Or(cfg.Log, slog.New(slog.DiscardHandler))
	a := &Authenticator{serviceAccounts: cfg.ServiceAccounts, oidc: cfg.OIDC, audiences: []string{cfg.Audience}, log: cfg.Log}
	if cfg.ClientCAs != nil {
		a.certificates = &certificates{roots: cfg.ClientCAs, admit: cfg.Admit, now: cfg.Now}
	}
	if cfg.TokenFile != "" {
		a.static = &tokenFile{path: cfg.TokenFile, log: cfg.Log}
		if _, err := a.static.load(); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// Run follows the token file, if there is one, until ctx ends.
func (a *Authenticator) Run(ctx context.Context) error {
	if a.static == nil {
		return nil
	}
	if info, err := os.Stat(a.static.path); err == nil && !info.Mode().IsRegular() {
		return nil // a pipe can be read only once
	}
	return filewatch.Run(ctx, a.static.reload, a.static.path)
}

// ClientCAsChanged has the certificates of open streams checked again.
func (a *Authenticator) ClientCAsChanged() {
	if a.certificates != nil {
		a.certificates.grounds.ChangedAll()
	}
}

// Request is a filters.Authenticator. A good certificate comes before a token,
// and a good token makes up for a bad certificate.
func (a *Authenticator) Request(r *http.Request) (user *request.User, err error) {
	if a.certificates != nil && r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
		if user, err = a.certificates.authenticate(r.Context(), r.TLS.PeerCertificates); err == nil {
			return user, nil
		}
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); token != "" && strings.EqualFold(scheme, "Bearer") {
		user, _, err = a.Token(r.Context(), token, nil)
	}
	if err != nil {
		a.log.DebugContext(r.Context(), "credentials refused", "source", r.RemoteAddr, "reason", err)
	}
	return user, err
}

// Token returns a bearer token's owner, and those of the audiences that it is
// good for, or else an error. No audiences means the server's own.
func (a *Authenticator) Token(ctx context.Context, token string, audiences []string) (*request.User, []string, error) {
	if len(audiences) == 0 {
		audiences = a.audiences
	}
	forServer := slices.Contains(audiences, a.audiences[0])
	if a.static != nil && forServer {
		if user := a.static.owner(ctx, token); user != nil {
			return user, a.audiences, nil
		}
	}
	if a.serviceAccounts != nil {
		// The verdict is final, so that no installer is shown one of these tokens.
		switch user, matched, err := a.serviceAccounts(ctx, token, audiences); {
		case err != nil:
			return nil, nil, err
		case user != nil:
			return identity.Complete(user), matched, nil
		}
	}
	if !forServer {
		return nil, nil, errUnknownToken
	}
	user, err := a.delegated(ctx, token)
	if err != nil {
		return nil, nil, err
	}
	return identity.Complete(user), a.audiences, nil
}

// delegated asks those who know only of tokens for the server itself.
func (a *Authenticator) delegated(ctx context.Context, token string) (*request.User, error) {
	if a.oidc != nil {
		if user, err := a.oidc(ctx, token); user != nil || err != nil {
			return user, err
		}
	}
	return a.installed.authenticate(ctx, token)
}
