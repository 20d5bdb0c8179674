// Package authz puts the ways of deciding on a request in order, as
// kube-apiserver's --authorization-mode does.
package authz

import (
	"cmp"
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/rbac"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/routine"
)

// Mode is a way of deciding.
type Mode string

// The modes.
const (
	RBAC        Mode = "RBAC"
	Webhook     Mode = "Webhook"
	AlwaysAllow Mode = "AlwaysAllow"
	AlwaysDeny  Mode = "AlwaysDeny"
)

// Chain asks each mode until one allows or denies.
type Chain struct {
	Modes []Mode
	// Roles is needed in every mode, for the rights that take no role.
	Roles *rbac.Authorizer
	// Remote is needed for Webhook.
	Remote *Remote
	// Catalog, if set, says which subresources check a credential of their own.
	Catalog *catalog.Catalog
}

// Authorize is a filters.Authorizer. A mode that fails is passed over, and its error
// is returned if no later one decides.
func (c *Chain) Authorize(ctx context.Context, access filters.Access) (filters.Decision, error) {
	if scopes, confined := access.User.Extra[request.ExtraScopes]; confined && !c.Roles.WithinScopes(ctx, scopes, access) {
		return filters.Decision{Denied: true, Reason: "the credential's scopes do not allow it: " + strings.Join(scopes, ", ")}, nil
	}
	if decision := c.Roles.Inherent(ctx, access); decision.Allowed {
		return decision, nil
	}
	if access.User.Name == request.Anonymous {
		return c.anonymous(ctx, access)
	}
	var reasons []string
	var failure error
	for _, mode := range c.Modes {
		decision, err := c.ask(ctx, mode, access)
		if decision.Allowed || decision.Denied {
			return decision, nil
		}
		if failure = cmp.Or(failure, err); decision.Reason != "" {
			reasons = append(reasons, decision.Reason)
		}
	}
	return filters.Decision{Reason: strings.Join(reasons, "\n")}, failure
}

func (c *Chain) ask(ctx context.Context, mode Mode, access filters.Access) (filters.Decision, error) {
	switch mode {
	case RBAC:
		return c.Roles.Authorize(ctx, access)
	case Webhook:
		return c.Remote.Authorize(ctx, access)
	case AlwaysAllow:
		return filters.Decision{Allowed: true}, nil
	default: // as in Kubernetes, AlwaysDeny leaves the last word to later modes
		return filters.Decision{Reason: "Everything is forbidden."}, nil
	}
}

// anonymous gives a stranger at most the public paths, and those that hold a secret.
// It asks no webhook, so that health checks do not depend on one, and strangers cannot flood it.
func (c *Chain) anonymous(ctx context.Context, access filters.Access) (filters.Decision, error) {
	public := access.Resource == "" && IsPublic(access.Verb, access.Path)
	if !slices.Contains(c.Modes, RBAC) {
		return filters.Decision{Allowed: public}, nil
	}
	decision, err := c.Roles.Authorize(ctx, access)
	if decision.Allowed && !public && !c.bringsSecret(access) {
		decision = filters.Decision{Reason: "whatever is bound to them, anonymous callers get only health and version; sign in"}
	}
	return decision, err
}

// bringsSecret reports whether access is to a subresource that checks a credential
// in its path.
func (c *Chain) bringsSecret(access filters.Access) bool {
	if c.Catalog == nil {
		return false
	}
	r := c.Catalog.Table().Resource(schema.GroupResource{Group: access.Group, Resource: access.Resource})
	return r != nil && slices.ContainsFunc(r.Subresources, func(sub installers.Subresource) bool {
		return sub.Name == access.Subresource && sub.SecretPath
	})
}

// IsPublic reports whether a request is for health or version.
func IsPublic(verb, path string) bool {
	return verb == "get" && (routine.ProbePath(path) || path == "/version" || path == "/version/")
}

// Rules returns what user may do in a namespace, and what could not be resolved.
// With a webhook the list is incomplete.
func (c *Chain) Rules(user *request.User, namespace string) (rules []rbacv1.PolicyRule, missing []string, incomplete bool) {
	if slices.Contains(c.Modes, RBAC) {
		rules, missing = c.Roles.Rules(user, namespace)
	} else {
		rules = c.Roles.InherentRules(user)
	}
	if slices.Contains(c.Modes, AlwaysAllow) {
		rules = append(rules, rbac.Everything()...)
	}
	if incomplete = slices.Contains(c.Modes, Webhook); incomplete {
		missing = append(missing, "webhook authorizer does not support user rule resolution")
	}
	return rules, missing, incomplete
}
