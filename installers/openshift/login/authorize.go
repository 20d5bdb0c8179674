package login

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/outrigger-project/outrigger/installers/openshift/internal/credential"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/scope"
	"github.com/outrigger-project/outrigger/installers/openshift/login/internal/password"
)

const (
	codeSeconds = 300
	// maxParameters bounds a query or a form, in bytes.
	maxParameters = 8 << 10
	maxScopes     = 64
)

// authorize trades a name and a password for a code.
func (l *login) authorize(w http.ResponseWriter, r *http.Request) error {
	query, err := parseParameters(r.URL.RawQuery)
	if err != nil {
		return err
	}
	c, err := l.client(r.Context(), query.Get("client_id"))
	if err != nil {
		return err
	} else if c == nil {
		return refuse("unauthorized_client", "client_id names no OAuthClient")
	}
	target := redirectURI(c, r, query.Get("redirect_uri"))
	back, err := url.Parse(target)
	if target == "" || err != nil {
		return refuse("invalid_request", "redirect_uri must be exactly one of the client's redirectURIs")
	}

	outcome := back.Query()
	secret, err := l.issueCode(w, r, c, target, query)
	if refused, ok := errors.AsType[*refusal](err); ok && refused.status == http.StatusBadRequest {
		outcome.Set("error", refused.Code)
		outcome.Set("error_description", refused.Description)
	} else if err != nil {
		return err
	} else {
		outcome.Set("code", secret)
	}
	if query.Has("state") {
		outcome.Set("state", query.Get("state"))
	}
	back.RawQuery = outcome.Encode()
	w.Header().Set("Location", back.String())
	w.WriteHeader(http.StatusFound)
	return nil
}

func (l *login) issueCode(w http.ResponseWriter, r *http.Request, c *credential.Client, target string, query url.Values) (string, error) {
	code, err := requestedCode(c, query)
	if err != nil {
		return "", err
	}
	name, err := l.identify(w, r, c)
	if err != nil {
		return "", err
	}
	owner, err := l.claim(r.Context(), name)
	if err != nil {
		return "", err
	}
	secret := credential.NewSecret()
	code.Name, code.RedirectURI, code.UserName, code.UserUID = credential.NameOf(secret), target, owner.Name, string(owner.UID)
	if err := l.consent(r.Context(), c, code.Grant); err != nil {
		return "", err
	}
	_, err = l.Codes.Create(r.Context(), code)
	return secret, err
}

// requestedCode returns what a query says of the code that it asks for.
func requestedCode(c *credential.Client, query url.Values) (*credential.AuthorizeToken, error) {
	code := &credential.AuthorizeToken{
		TypeMeta:  credential.AuthorizeTokens().TypeMeta(),
		Grant:     credential.Grant{ClientName: c.Name, Scopes: strings.Fields(cmp.Or(strings.TrimSpace(query.Get("scope")), scope.Full))},
		ExpiresIn: codeSeconds, State: query.Get("state"),
		CodeChallenge: query.Get("code_challenge"), CodeChallengeMethod: query.Get("code_challenge_method"),
	}
	if code.CodeChallenge != "" {
		code.CodeChallengeMethod = cmp.Or(code.CodeChallengeMethod, "plain")
	}
	switch {
	case query.Get("response_type") != "code":
		return nil, refuse("unsupported_response_type", "response_type must be code")
	case code.CodeChallenge == "" && c.Secret == "":
		return nil, refuse("invalid_request", "a client that has no secret must send a code_challenge")
	case credential.ValidateChallenge(code.CodeChallenge, code.CodeChallengeMethod) != nil:
		return nil, refuse("invalid_request", "code_challenge must be 43 to 128 letters, digits and ._~-, and its method plain or S256")
	case len(code.Scopes) > maxScopes:
		return nil, refuse("invalid_scope", "ask for %d scopes at most", maxScopes)
	}
	return code, checkScopes(c, code.Scopes)
}

// identify returns the name whose password r carries.
func (l *login) identify(w http.ResponseWriter, r *http.Request, c *credential.Client) (string, error) {
	switch {
	case l.passwords == nil:
		return "", refuse("access_denied", "this server has no passwords; start it with --htpasswd-file, or log in with a token")
	case r.Header.Get("X-CSRF-Token") == "":
		// Another site's page can have a browser send a password that it remembers, but not this header.
		return "", refuse("access_denied", "send a name and a password by Basic authentication, with any X-CSRF-Token header").withStatus(http.StatusUnauthorized)
	}
	name, secret, sent := r.BasicAuth()
	if sent {
		err := l.passwords.Check(r.Context(), password.Source(r.RemoteAddr), name, secret)
		if !errors.Is(err, password.ErrWrong) {
			return name, err
		}
		l.log.Debug("a password was refused", "source", r.RemoteAddr) // the name may be a password in the wrong field
	}
	if c.RespondWithChallenges {
		w.Header().Set("WWW-Authenticate", `Basic realm="openshift"`)
	}
	return "", refuse("access_denied", "%v", password.ErrWrong).withStatus(http.StatusUnauthorized)
}

// parseParameters refuses a query or a form that could be read in two ways.
func parseParameters(encoded string) (url.Values, error) {
	if len(encoded) > maxParameters {
		return nil, refuse("invalid_request", "the parameters are longer than %d KiB", maxParameters>>10)
	}
	values, err := url.ParseQuery(encoded)
	if err != nil {
		return nil, refuse("invalid_request", "the parameters are not URL-encoded")
	}
	for key, all := range values {
		if len(all) > 1 {
			return nil, refuse("invalid_request", "the parameter %q is repeated", key)
		}
	}
	return values, nil
}
