package login

import (
	"context"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers/openshift/internal/credential"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/scope"
)

// challengingClient is the one that oc logs in as.
const challengingClient = "openshift-challenging-client"

// client returns nil if there is none of that name. It creates oc's if that is missing.
func (l *login) client(ctx context.Context, name string) (*credential.Client, error) {
	if name == "" || len(name) > 253 || len(content.IsPathSegmentName(name)) > 0 {
		return nil, nil
	}
	found, err := l.OAuthClients.Get(ctx, name)
	if name != challengingClient || !apierrors.IsNotFound(err) {
		return found, kit.IgnoreNotFound(err)
	}
	found, err = l.OAuthClients.Create(ctx, &credential.Client{
		TypeMeta: credential.Clients().TypeMeta(), ObjectMeta: metav1.ObjectMeta{Name: name},
		RedirectURIs: []string{landingPath}, RespondWithChallenges: true, GrantMethod: "auto",
	})
	if apierrors.IsAlreadyExists(err) {
		return l.OAuthClients.Get(ctx, name)
	}
	return found, err
}

// redirectURI returns the one of c's that r asks for, in full, or "" if there is none.
// A client that has only one need not name it.
func redirectURI(c *credential.Client, r *http.Request, wanted string) string {
	for _, uri := range c.RedirectURIs {
		if uri[0] == '/' {
			uri = origin(r) + uri
		}
		if uri == wanted || wanted == "" && len(c.RedirectURIs) == 1 {
			return uri
		}
	}
	return ""
}

// checkScopes refuses the scopes that the server does not enforce, or c may not have.
func checkScopes(c *credential.Client, scopes []string) error {
	if _, err := scope.Extra(scopes); err != nil {
		return refuse("invalid_scope", "%v", err)
	}
	for _, wanted := range scopes {
		if len(c.ScopeRestrictions) > 0 && !slices.ContainsFunc(c.ScopeRestrictions, func(r credential.ScopeRestriction) bool { return allows(r, wanted) }) {
			return refuse("invalid_scope", "the client's scopeRestrictions do not allow the scope %q", wanted)
		}
	}
	return nil
}

func allows(r credential.ScopeRestriction, wanted string) bool {
	has := func(list []string, name string) bool {
		return slices.Contains(list, name) || slices.Contains(list, "*")
	}
	role, namespace, isRole := scope.Role(wanted)
	return slices.Contains(r.Literals, wanted) ||
		isRole && r.ClusterRole != nil && has(r.ClusterRole.RoleNames, role) && has(r.ClusterRole.Namespaces, namespace)
}

// consent records that a user lets c have g, or for a client that needs consent
// beforehand, checks that there is such a record.
func (l *login) consent(ctx context.Context, c *credential.Client, g credential.Grant) error {
	given, err := l.Authorizations.Get(ctx, g.AuthorizationName())
	if kit.IgnoreNotFound(err) != nil {
		return err
	}
	ours := given != nil && given.UserUID == g.UserUID
	switch {
	case ours && covers(given.Scopes, g.Scopes):
		return nil
	case c.GrantMethod != "auto":
		return refuse("access_denied", "this client needs the OAuthClientAuthorization %q, with your UID and these scopes; ask an administrator", g.AuthorizationName())
	case given == nil:
		_, err = l.Authorizations.Create(ctx, &credential.ClientAuthorization{TypeMeta: credential.ClientAuthorizations().TypeMeta(), Grant: g})
	default:
		if all := slices.Concat(given.Scopes, g.Scopes); ours && len(all) <= maxScopes {
			g.Scopes = slices.Compact(slices.Sorted(slices.Values(all)))
		}
		given.Grant = g
		_, err = l.Authorizations.Update(ctx, given)
	}
	if apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) {
		return nil // another login of this user's has just recorded it
	}
	return err
}

func covers(given, wanted []string) bool {
	return len(given) == 0 || slices.Contains(given, scope.Full) ||
		!slices.ContainsFunc(wanted, func(s string) bool { return !slices.Contains(given, s) })
}
