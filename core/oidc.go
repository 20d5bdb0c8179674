package core

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/oidc"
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
