package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/outrigger-project/outrigger/core/internal/authz"
	"github.com/outrigger-project/outrigger/core/internal/users"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
)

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
