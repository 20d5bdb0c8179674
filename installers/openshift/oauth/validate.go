package oauth

import (
	"context"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers/openshift/internal/credential"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/scope"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/user"
)

func validateAccessToken(_ context.Context, token, old *credential.AccessToken) error {
	errs := validateToken(token.Name, &token.Grant, token.RedirectURI)
	if old != nil {
		was := *old
		was.ObjectMeta, was.InactivityTimeoutSeconds = token.ObjectMeta, token.InactivityTimeoutSeconds
		if !reflect.DeepEqual(&was, token) {
			errs = append(errs, field.Forbidden(field.NewPath("token"), "only metadata and inactivityTimeoutSeconds may change"))
		}
	}
	return errs.ToAggregate()
}

func validateAuthorizeToken(_ context.Context, code, old *credential.AuthorizeToken) error {
	errs := validateToken(code.Name, &code.Grant, code.RedirectURI)
	if err := credential.ValidateChallenge(code.CodeChallenge, code.CodeChallengeMethod); err != nil {
		errs = append(errs, err)
	}
	if old != nil {
		was := *old
		if was.ObjectMeta = code.ObjectMeta; !reflect.DeepEqual(&was, code) {
			errs = append(errs, field.Forbidden(field.NewPath("token"), "only metadata may change"))
		}
	}
	return errs.ToAggregate()
}

func validateToken(name string, g *credential.Grant, redirectURI string) field.ErrorList {
	errs := validateGrant(g)
	if !strings.HasPrefix(name, credential.Prefix) || len(name) < 32 {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "name"), field.OmitValueType{},
			"must be "+credential.Prefix+" and the token's SHA-256 in base64url, at least 32 characters in all"))
	}
	return append(errs, validateRedirectURI(field.NewPath("redirectURI"), redirectURI)...)
}

func validateGrant(g *credential.Grant) (errs field.ErrorList) {
	if g.ClientName == "" {
		errs = append(errs, field.Required(field.NewPath("clientName"), ""))
	}
	for _, fault := range user.NameFaults(g.UserName) {
		errs = append(errs, field.Invalid(field.NewPath("userName"), g.UserName, fault))
	}
	if g.UserUID == "" {
		errs = append(errs, field.Required(field.NewPath("userUID"), ""))
	}
	return append(errs, validateScopes(field.NewPath("scopes"), g.Scopes)...)
}

func validateScopes(path *field.Path, scopes []string) field.ErrorList {
	if _, err := scope.Extra(scopes); err != nil {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
	}
	return nil
}

func validateRedirectURI(path *field.Path, uri string) field.ErrorList {
	var fault string
	switch u, err := url.Parse(uri); {
	case uri == "":
		return field.ErrorList{field.Required(path, "")}
	case err != nil || u.Scheme == "" && (u.Host != "" || uri[0] != '/'):
		fault = "must be a URL, or a path on this server"
	case strings.Contains(uri, "#"):
		fault = "may not have a fragment"
	case slices.ContainsFunc(strings.Split(u.Path, "/"), func(segment string) bool { return segment == "." || segment == ".." }):
		fault = `may not have a "." or ".." segment`
	default:
		return nil
	}
	return field.ErrorList{field.Invalid(path, uri, fault)}
}

func validateClient(_ context.Context, c, _ *credential.Client) error {
	var errs field.ErrorList
	for i, uri := range c.RedirectURIs {
		errs = append(errs, validateRedirectURI(field.NewPath("redirectURIs").Index(i), uri)...)
	}
	if len(c.AdditionalSecrets) > 0 && (c.Secret == "" || slices.Contains(c.AdditionalSecrets, "")) {
		errs = append(errs, field.Invalid(field.NewPath("additionalSecrets"), field.OmitValueType{}, "needs a secret, and none may be empty"))
	}
	for i, r := range c.ScopeRestrictions {
		path := field.NewPath("scopeRestrictions").Index(i)
		errs = append(errs, validateScopes(path.Child("literals"), r.Literals)...)
		if (len(r.Literals) == 0) == (r.ClusterRole == nil) {
			errs = append(errs, field.Invalid(path, field.OmitValueType{}, "needs exactly one of literals and clusterRole"))
		} else if r.ClusterRole != nil && !r.ClusterRole.AllowEscalation {
			errs = append(errs, field.Invalid(path.Child("clusterRole", "allowEscalation"), false,
				"must be true, since a role scope includes that role's rights on Secrets"))
		}
	}
	return errs.ToAggregate()
}

func nameAuthorization(_ context.Context, a, old *credential.ClientAuthorization) error {
	if old == nil {
		a.Name = a.AuthorizationName()
	}
	return nil
}

func validateAuthorization(_ context.Context, a, _ *credential.ClientAuthorization) error {
	errs := validateGrant(&a.Grant)
	if a.Name != a.AuthorizationName() {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "name"), a.Name, "must be userName:clientName, so those cannot change"))
	}
	return errs.ToAggregate()
}
