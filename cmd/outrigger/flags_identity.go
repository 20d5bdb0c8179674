package main

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/settings"
	"github.com/outrigger-project/outrigger/core"
)

func registerIdentityFlags(set *pflag.FlagSet, c *core.Config) {
	o, a := &c.OIDC, &c.Authorization
	set.StringVar(&o.IssuerURL, "oidc-issuer-url", "", "the https `URL` of an OpenID Connect issuer whose ID tokens sign users in")
	set.StringVar(&o.ClientID, "oidc-client-id", "", "the `audience` that its tokens must have")
	set.StringVar(&o.CAFile, "oidc-ca-file", "", "a PEM `file` of the issuer's CAs (default: the system's)")
	set.StringVar(&o.UsernameClaim, "oidc-username-claim", "", "the `claim` that names the user (default sub)")
	set.StringVar(&o.UsernamePrefix, "oidc-username-prefix", "", "the `text` before each name; - is none (default: the issuer's URL and #, or none for email)")
	set.StringVar(&o.GroupsClaim, "oidc-groups-claim", "", "the `claim` that lists the user's groups")
	set.StringVar(&o.GroupsPrefix, "oidc-groups-prefix", "", "the `text` before each group")
	set.Var((*claims)(&o.RequiredClaims), "oidc-required-claim", "a `claim=value` that a token must have; repeat it for more")
	settings.MarkPairs(set, "oidc-required-claim")
	set.StringSliceVar(&o.SigningAlgorithms, "oidc-signing-algs", nil, "the `algorithms` that tokens may be signed with (default RS256)")

	set.StringSliceVar(&a.Modes, "authorization-mode", nil, "the `modes` that decide, in order: RBAC, Webhook, AlwaysAllow, AlwaysDeny (default RBAC)")
	set.StringVar(&a.WebhookConfigFile, "authorization-webhook-config-file", "", "a kubeconfig `file` that leads to the webhook")
	set.Func("authorization-webhook-cache-authorized-ttl", "the `duration` for which its consent is kept (default 5m)", setTTL(&a.WebhookAuthorizedTTL))
	set.Func("authorization-webhook-cache-unauthorized-ttl", "the `duration` for which its refusal is kept (default 30s)", setTTL(&a.WebhookUnauthorizedTTL))
}

// claims is a flag that adds one claim each time that it is given.
type claims map[string]string

func (*claims) Type() string { return "stringArray" }

func (*claims) String() string { return "" }

func (c *claims) Set(pair string) error {
	claim, value, ok := strings.Cut(pair, "=")
	if claim = strings.TrimSpace(claim); !ok || claim == "" {
		return errors.New("give a claim and its value, as in hd=example.com")
	}
	if _, repeated := (*c)[claim]; repeated {
		return errors.New("a claim can have only one value; give it once")
	}
	if *c == nil {
		*c = claims{}
	}
	(*c)[claim] = strings.TrimSpace(value)
	return nil
}

// setTTL reads 0 as "not at all", which in a core.Config is a negative value.
func setTTL(ttl *time.Duration) func(string) error {
	return func(text string) error {
		d, err := time.ParseDuration(text)
		if err != nil || d < 0 {
			return errors.New("give a duration such as 30s, or 0")
		}
		*ttl = cmp.Or(d, -1)
		return nil
	}
}

func checkIdentityFlags(c *core.Config) error {
	for _, list := range [][]string{c.Authorization.Modes, c.OIDC.SigningAlgorithms} {
		for i := range list {
			list[i] = strings.TrimSpace(list[i])
		}
	}
	flag := "oidc-*"
	if c.OIDC.IssuerURL == "" {
		flag = "oidc-issuer-url"
	} else if c.OIDC.ClientID == "" {
		flag = "oidc-client-id"
	}
	return cmp.Or(alone(flag, core.Config{OIDC: c.OIDC}), alone("authorization-mode", core.Config{Authorization: c.Authorization}))
}

func registerTLSFlags(set *pflag.FlagSet, c *core.Config) {
	set.StringVar(&c.TLS.CertFile, "tls-cert-file", "", "a PEM `file` with a serving certificate of your own, and then its chain; it is reloaded on change")
	set.StringVar(&c.TLS.KeyFile, "tls-private-key-file", "", "a PEM `file` with that certificate's key")
}

func checkTLSFlags(c *core.Config) error {
	if (c.TLS.CertFile == "") != (c.TLS.KeyFile == "") {
		return errors.New("--tls-cert-file and --tls-private-key-file go together; give both or neither")
	}
	return nil
}
