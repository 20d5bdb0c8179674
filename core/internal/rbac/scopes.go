package rbac

import (
	"context"
	"strings"

	"github.com/outrigger-project/outrigger/filters"
)

// WithinScopes reports whether one of a credential's scopes allows access; see
// request.ExtraScopes. Discovery is within all, since no client works without it.
func (a *Authorizer) WithinScopes(ctx context.Context, scopes []string, access filters.Access) bool {
	for _, scope := range append([]string{"system:discovery"}, scopes...) {
		key := objectKey{name: scope}
		if namespace, name, local := strings.Cut(scope, "/"); local {
			if namespace == "" || namespace != access.Namespace {
				continue
			}
			key.name = name
		}
		if rules, _ := a.policy.rulesOf(key); anyAllows(rules, &access) {
			a.policy.grounds.Note(ctx, key.asRole())
			return true
		}
	}
	return false
}
