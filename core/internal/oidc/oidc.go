// Package oidc signs users in by the ID tokens of an OpenID Connect issuer. It calls
// the issuer only when a token needs that, so start-up and an idle server never do.
package oidc

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/identity"
	"github.com/outrigger-project/outrigger/internal/standing"
	"github.com/outrigger-project/outrigger/internal/textfile"
)

// Reserved starts the names that are the server's to give.
const Reserved = "system:"

// Config describes an issuer. It has no defaults.
type Config struct {
	IssuerURL, ClientID string
	// CAFile, if set, takes the place of the system's CAs.
	CAFile                        string
	UsernameClaim, UsernamePrefix string
	GroupsClaim, GroupsPrefix     string
	RequiredClaims                map[string]string
	SigningAlgorithms             []string

	Now func() time.Time
	Log *slog.Logger
}

// Issuer checks the tokens of one issuer.
type Issuer struct {
	cfg  Config
	keys *keys
}

// Algorithms returns the signing algorithms that can be accepted.
func Algorithms() []string {
	return []string{
		gooidc.RS256, gooidc.RS384, gooidc.RS512, gooidc.ES256, gooidc.ES384, gooidc.ES512, gooidc.PS256, gooidc.PS384, gooidc.PS512, gooidc.EdDSA,
	}
}

// New reads the CA file, if there is one.
func New(cfg Config) (*Issuer, error) {
	trust := &tls.Config{MinVersion: tls.VersionTLS12}
	if cfg.CAFile != "" {
		text, err := textfile.Read(cfg.CAFile)
		if err != nil {
			return nil, fmt.Errorf("load OIDC CA file: %w", err)
		}
		if trust.RootCAs = x509.NewCertPool(); !trust.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("OIDC CA file %s holds no certificate; it must be PEM, with a line -----BEGIN CERTIFICATE-----", cfg.CAFile)
		}
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, TLSHandshakeTimeout: fetchTimeout, DisableKeepAlives: true}
	return &Issuer{cfg: cfg, keys: &keys{issuer: cfg.IssuerURL, client: &http.Client{Transport: wary{transport}}, now: cfg.Now, log: cfg.Log}}, nil
}

// Authenticate returns a token's owner, and neither a user nor an error if the token
// does not name this issuer. While the issuer's keys cannot be had, it fails with a 503.
func (i *Issuer) Authenticate(ctx context.Context, token string) (*request.User, error) {
	keyID, ours := i.peek(token)
	if !ours {
		return nil, nil
	}
	public, err := i.keys.named(ctx, keyID)
	if err != nil {
		return nil, err
	}
	verified, err := gooidc.NewVerifier(i.cfg.IssuerURL, &gooidc.StaticKeySet{PublicKeys: public}, &gooidc.Config{
		ClientID: i.cfg.ClientID, SupportedSigningAlgs: i.cfg.SigningAlgorithms, Now: i.cfg.Now,
	}).Verify(ctx, token)
	if err != nil {
		return nil, err
	}
	var c claims
	if err := verified.Claims(&c); err != nil {
		return nil, err
	}
	user, err := i.owner(c)
	if err != nil {
		return nil, fmt.Errorf("oidc: %w", err)
	}
	standing.Until(ctx, i.cfg.Now(), verified.Expiry)
	return user, nil
}

// peek reads what a token says of its origin, before anything is verified.
func (i *Issuer) peek(token string) (keyID string, ours bool) {
	parts := strings.SplitN(token, ".", 4)
	decode := func(part string, into any) bool {
		text, err := base64.RawURLEncoding.DecodeString(part)
		return err == nil && json.Unmarshal(text, into) == nil
	}
	var header struct{ Kid string }
	var body struct{ Iss string }
	if len(parts) != 3 || !decode(parts[0], &header) || !decode(parts[1], &body) {
		return "", false
	}
	return header.Kid, body.Iss == i.cfg.IssuerURL || body.Iss == "accounts.google.com" && i.cfg.IssuerURL == "https://"+body.Iss // go-oidc allows this one
}

type claims map[string]json.RawMessage

func (c claims) text(name string) (value string, ok bool) {
	ok = json.Unmarshal(c[name], &value) == nil && string(c[name]) != "null"
	return value, ok
}

func (i *Issuer) owner(c claims) (*request.User, error) {
	for name, want := range i.cfg.RequiredClaims {
		if got, ok := c.text(name); !ok || got != want {
			return nil, fmt.Errorf("the claim %q is missing, or lacks the required value", name)
		}
	}
	name, _ := c.text(i.cfg.UsernameClaim)
	user := &request.User{Name: i.cfg.UsernamePrefix + name}
	switch verified, stated := c["email_verified"]; {
	case name == "":
		return nil, fmt.Errorf("the claim %q, which names the user, is missing or not a string", i.cfg.UsernameClaim)
	case strings.HasPrefix(user.Name, Reserved):
		return nil, fmt.Errorf("the user's name starts with %s, as only the server's own do", Reserved)
	case i.cfg.UsernameClaim == "email" && stated && string(verified) != "true":
		return nil, errors.New("the email address is not verified")
	}
	groups, err := i.groups(c)
	if err != nil {
		return nil, err
	}
	for _, group := range groups {
		if full := i.cfg.GroupsPrefix + group; group != "" && !strings.HasPrefix(full, Reserved) {
			user.Groups = append(user.Groups, full)
		}
	}
	if id, _ := c.text("jti"); id != "" {
		user.Extra = map[string][]string{identity.CredentialID: {"JTI=" + id}}
	}
	return user, nil
}

func (i *Issuer) groups(c claims) (groups []string, _ error) {
	raw, stated := c[i.cfg.GroupsClaim]
	if !stated || i.cfg.GroupsClaim == "" {
		return nil, nil
	}
	if one, ok := c.text(i.cfg.GroupsClaim); ok {
		return []string{one}, nil
	}
	if json.Unmarshal(raw, &groups) != nil {
		return nil, fmt.Errorf("the claim %q, which names the groups, is neither a string nor a list of strings", i.cfg.GroupsClaim)
	}
	return groups, nil
}
