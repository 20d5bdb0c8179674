package login

import (
	"context"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers/openshift/internal/credential"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
	"github.com/outrigger-project/outrigger/installers/openshift/login/internal/password"
)

const tokenSeconds = 24 * 60 * 60

// exchange trades a code for a token.
func (l *login) exchange(w http.ResponseWriter, r *http.Request) error {
	form, err := readForm(r)
	if err != nil {
		return err
	}
	if form.Get("grant_type") != "authorization_code" {
		return refuse("unsupported_grant_type", "grant_type must be authorization_code")
	}
	c, err := l.provenClient(r, form)
	if err != nil {
		return err
	}
	code, err := l.redeem(r.Context(), form.Get("code"))
	switch {
	case err != nil:
		return err
	case code == nil || code.ClientName != c.Name:
		return refuse("invalid_grant", "the code is unknown, used or expired; log in again")
	case code.RedirectURI != redirectURI(c, r, form.Get("redirect_uri")):
		return refuse("invalid_grant", "redirect_uri is not the one that the code was sent to; log in again")
	case !code.VerifiedBy(form.Get("code_verifier")):
		return refuse("invalid_grant", "code_verifier does not fit the code_challenge; log in again")
	}

	secret := credential.NewSecret()
	token := &credential.AccessToken{
		TypeMeta: credential.AccessTokens().TypeMeta(), ObjectMeta: metav1.ObjectMeta{Name: credential.NameOf(secret)},
		Grant: code.Grant, RedirectURI: code.RedirectURI, AuthorizeToken: code.Name, ExpiresIn: tokenSeconds,
	}
	if c.AccessTokenMaxAgeSeconds != nil {
		token.ExpiresIn = *c.AccessTokenMaxAgeSeconds
	}
	if _, err := l.Tokens.Create(r.Context(), token); err != nil {
		return err
	}
	writeJSON(w, http.StatusOK, struct {
		Token     string `json:"access_token"`
		Type      string `json:"token_type"`
		ExpiresIn int32  `json:"expires_in,omitempty"`
		Scope     string `json:"scope,omitempty"`
	}{secret, "Bearer", token.ExpiresIn, strings.Join(token.Scopes, " ")})
	return nil
}

func readForm(r *http.Request) (url.Values, error) {
	const formType = "application/x-www-form-urlencoded"
	if media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); media != formType {
		return nil, refuse("invalid_request", "the Content-Type must be %s", formType)
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxParameters+1))
	if err != nil {
		return nil, refuse("invalid_request", "the body was cut short")
	}
	return parseParameters(string(body))
}

// provenClient returns the client whose name and secret r carries.
func (l *login) provenClient(r *http.Request, form url.Values) (*credential.Client, error) {
	name, secret := form.Get("client_id"), form.Get("client_secret")
	if basicName, basicSecret, sent := r.BasicAuth(); sent {
		name, secret = unescape(basicName), unescape(basicSecret)
	}
	c, err := l.client(r.Context(), name)
	if err != nil || c != nil && c.Secret == "" && secret == "" {
		return c, err
	}
	source := password.Source(r.RemoteAddr)
	if err := l.secretGuesses.Charge(source); err != nil {
		return nil, err
	}
	if c == nil || !c.HasSecret(secret) {
		return nil, refuse("invalid_client", "the client's name or secret is wrong").withStatus(http.StatusUnauthorized)
	}
	l.secretGuesses.Refund(source)
	return c, nil
}

// unescape undoes the form encoding that OAuth puts inside Basic credentials.
func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

// redeem uses a code up, and returns nil if it is not in force. The deletion is
// conditional, so of several attempts at once, on any replica, one gets the code.
func (l *login) redeem(ctx context.Context, secret string) (*credential.AuthorizeToken, error) {
	code, err := l.Codes.Get(ctx, credential.NameOf(secret))
	if err != nil || !credential.InForce(&code.ObjectMeta, code.ExpiresIn, time.Now()) {
		return nil, kit.IgnoreNotFound(err)
	}
	codes := credential.AuthorizeTokens().GVR()
	unchanged := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &code.ResourceVersion}}
	err = l.api.Call(ctx, http.MethodDelete, path.Join("/apis", codes.Group, codes.Version, codes.Resource, code.Name), unchanged, nil)
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil, nil
	}
	return code, err
}
