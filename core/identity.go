package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/outrigger-project/outrigger/core/internal/authz"
	"github.com/outrigger-project/outrigger/core/internal/oidc"
	"github.com/outrigger-project/outrigger/core/internal/users"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
)

// OIDCConfig names an OpenID Connect issuer whose ID tokens sign users in. It can
// name no user and no group that starts with "system:".
type OIDCConfig struct {
	// IssuerURL is an https URL, and ClientID the audience that a token must have.
	IssuerURL, ClientID string
	// CAFile holds the issuer's CAs, as PEM. The default is the system's.
	CAFile string
	// UsernameClaim is "sub" by default.
	UsernameClaim string
	// UsernamePrefix goes before each name. The default is IssuerURL and "#", or none
	// for the claim "email". "-" means none.
	UsernamePrefix string
	// GroupsClaim, if set, holds the groups, and GroupsPrefix goes before each.
	GroupsClaim, GroupsPrefix string
	// RequiredClaims must be in a token, with these values.
	RequiredClaims map[string]string
	// SigningAlgorithms is RS256 by default.
	SigningAlgorithms []string
}

// AuthorizationConfig says who decides on requests. In any mode, system:masters and
// the server itself may do everything, and anonymous callers get only health and version.
type AuthorizationConfig struct {
	// Modes are asked in order, until one allows or denies. They are RBAC, which is
	// the default, Webhook, AlwaysAllow and AlwaysDeny.
	Modes []string
	// WebhookConfigFile is a kubeconfig that leads to the webhook.
	WebhookConfigFile string
	// WebhookAuthorizedTTL and WebhookUnauthorizedTTL are how long its answers are kept.
	// The defaults are five minutes and 30 seconds, and a negative value means not at all.
	WebhookAuthorizedTTL, WebhookUnauthorizedTTL time.Duration
}

func (c *Config) completeIdentity() error {
	return cmp.Or(c.OIDC.complete(), c.Authorization.complete())
}

func (c *OIDCConfig) complete() error {
	if c.IssuerURL == "" {
		if c.ClientID+c.CAFile+c.UsernameClaim+c.UsernamePrefix+c.GroupsClaim+c.GroupsPrefix != "" || len(c.RequiredClaims)+len(c.SigningAlgorithms) > 0 {
			return errors.New("the OIDC issuer URL is not set, so the other OIDC settings would do nothing; give it, or leave them out")
		}
		return nil
	}
	switch u, err := url.Parse(c.IssuerURL); {
	case err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(c.IssuerURL, "?# "):
		return errors.New("the OIDC issuer URL is not a plain https URL; give the iss of its tokens, such as https://login.example.com")
	case c.ClientID == "":
		return errors.New("the OIDC client ID is not set; give the audience that the issuer's tokens are for")
	case strings.HasPrefix(c.UsernamePrefix, oidc.Reserved) || strings.HasPrefix(c.GroupsPrefix, oidc.Reserved):
		return fmt.Errorf(`an OIDC prefix starts with %q, as only the server's own names do; give one such as "oidc:"`, oidc.Reserved)
	case c.GroupsPrefix != "" && c.GroupsClaim == "":
		return errors.New("the OIDC groups prefix is set, but no groups claim; give one such as groups")
	}
	for _, algorithm := range c.SigningAlgorithms {
		if !slices.Contains(oidc.Algorithms(), algorithm) {
			return fmt.Errorf("OIDC signing algorithm %q is not supported; choose from %s", algorithm, strings.Join(oidc.Algorithms(), ", "))
		}
	}
	if len(c.SigningAlgorithms) == 0 {
		c.SigningAlgorithms = []string{"RS256"}
	}
	if c.UsernameClaim = cmp.Or(c.UsernameClaim, "sub"); c.UsernameClaim != "email" {
		c.UsernamePrefix = cmp.Or(c.UsernamePrefix, c.IssuerURL+"#")
	}
	return nil
}

func (c *OIDCConfig) open(log *slog.Logger) (*oidc.Issuer, error) {
	cfg := oidc.Config{
		IssuerURL: c.IssuerURL, ClientID: c.ClientID, CAFile: c.CAFile, RequiredClaims: c.RequiredClaims, SigningAlgorithms: c.SigningAlgorithms,
		UsernameClaim: c.UsernameClaim, GroupsClaim: c.GroupsClaim, GroupsPrefix: c.GroupsPrefix, Now: time.Now, Log: log,
	}
	if c.UsernamePrefix != "-" {
		cfg.UsernamePrefix = c.UsernamePrefix
	}
	return oidc.New(cfg)
}

func (c *AuthorizationConfig) complete() error {
	if len(c.Modes) == 0 {
		c.Modes = []string{string(authz.RBAC)}
	}
	for i, mode := range c.Modes {
		switch {
		case !slices.Contains([]authz.Mode{authz.RBAC, authz.Webhook, authz.AlwaysAllow, authz.AlwaysDeny}, authz.Mode(mode)):
			return fmt.Errorf("authorization mode %q is not supported; choose from RBAC, Webhook, AlwaysAllow and AlwaysDeny", mode)
		case slices.Contains(c.Modes[:i], mode):
			return fmt.Errorf("authorization mode %s is there twice; give it once", mode)
		}
	}
	switch {
	case c.has(authz.Webhook) && c.WebhookConfigFile == "":
		return errors.New("authorization mode Webhook has no webhook config file; name a kubeconfig that leads to the webhook")
	case c.has(authz.Webhook):
		c.WebhookAuthorizedTTL, c.WebhookUnauthorizedTTL = cmp.Or(c.WebhookAuthorizedTTL, 5*time.Minute), cmp.Or(c.WebhookUnauthorizedTTL, 30*time.Second)
	case c.WebhookConfigFile != "" || c.WebhookAuthorizedTTL != 0 || c.WebhookUnauthorizedTTL != 0:
		return errors.New("the authorization webhook's settings would do nothing; add Webhook to the authorization modes, or leave them out")
	}
	return nil
}

func (c *AuthorizationConfig) has(mode authz.Mode) bool {
	return slices.Contains(c.Modes, string(mode))
}

type identities struct {
	users *users.Directory
	chain authz.Chain
}

func (s *Server) openIdentity(ctx context.Context) error {
	s.followers = append(s.followers, s.authenticator.Run, s.tokens.Run)
	s.authorizer.AggregateKinds(s.catalog)
	if err := s.openAuthorization(); err != nil {
		return err
	}
	return s.openUsers(ctx)
}

func (s *Server) openAuthorization() (err error) {
	cfg, chain := &s.cfg.Authorization, &s.identities.chain
	chain.Roles, chain.Catalog = s.authorizer, s.catalog
	for _, mode := range cfg.Modes {
		chain.Modes = append(chain.Modes, authz.Mode(mode))
	}
	s.authorizer.EscalateBy(chain.Authorize)
	if cfg.has(authz.AlwaysAllow) {
		s.cfg.Logger.Warn("the authorization mode AlwaysAllow gives every right to whoever signs in, plugins and peers too")
	}
	if !cfg.has(authz.Webhook) {
		return nil
	}
	chain.Remote, err = authz.NewRemote(authz.RemoteConfig{
		File: cfg.WebhookConfigFile, AllowedTTL: cfg.WebhookAuthorizedTTL, RefusedTTL: cfg.WebhookUnauthorizedTTL, Log: s.cfg.Logger,
	})
	if err == nil {
		s.closers = append(s.closers, chain.Remote.Close)
	}
	return err
}

func (s *Server) authorize(ctx context.Context, access filters.Access) (filters.Decision, error) {
	return s.identities.chain.Authorize(ctx, access)
}

func (s *Server) rules(user *request.User, namespace string) (rules []rbacv1.PolicyRule, missing []string, incomplete bool) {
	return s.identities.chain.Rules(user, namespace)
}
