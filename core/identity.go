package core

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/outrigger-project/outrigger/core/internal/admin"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
)

// OIDCConfig names an OpenID Connect issuer whose ID tokens sign users in.
type OIDCConfig struct{}

// AuthorizationConfig says who decides on requests.
type AuthorizationConfig struct{}

func (c *Config) completeIdentity() error { return nil }

type identities struct{}

func (s *Server) openIdentity(context.Context) error { return nil }

func (s *Server) authorize(ctx context.Context, access filters.Access) (filters.Decision, error) {
	return s.authorizer.Authorize(ctx, access)
}

func (s *Server) rules(user *request.User, namespace string) ([]rbacv1.PolicyRule, []string) {
	return s.authorizer.Rules(user, namespace)
}

func (s *Server) serveUserCommands(*admin.Server) {}
