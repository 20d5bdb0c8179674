package oidc_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/oidc"
	"github.com/outrigger-project/outrigger/core/internal/oidc/oidctest"
	"github.com/outrigger-project/outrigger/internal/standing"
)

const (
	ann         = "user ann in []"
	foreign     = "another issuer's"
	unavailable = "cannot be checked"
)

type env struct {
	*oidctest.Issuer
	t       *testing.T
	checker *oidc.Issuer
	seconds atomic.Int64
	log     strings.Builder
}

func newEnv(t *testing.T, edit func(*oidc.Config)) *env {
	e := &env{Issuer: oidctest.Start(t), t: t}
	cfg := oidc.Config{
		IssuerURL: e.URL, ClientID: oidctest.ClientID, CAFile: e.CAFile, UsernameClaim: "sub", GroupsClaim: "groups", SigningAlgorithms: []string{"ES256"},
		Now: func() time.Time { return time.Unix(e.seconds.Load(), 0) }, Log: slog.New(slog.NewTextHandler(&e.log, nil)),
	}
	if edit != nil {
		edit(&cfg)
	}
	var err error
	if e.checker, err = oidc.New(cfg); err != nil {
		t.Fatal(err)
	}
	return e
}

func (e *env) want(token, verdict string) {
	e.t.Helper()
	got := foreign
	if user, err := e.checker.Authenticate(e.t.Context(), token); err != nil {
		got = err.Error()
	} else if user != nil {
		got = fmt.Sprint("user ", user.Name, " in ", user.Groups)
	}
	if !strings.Contains(got, verdict) {
		e.t.Errorf("verdict = %s, want %s", got, verdict)
	}
}

func TestIssuer_BelievesOnlyWhatHolds(t *testing.T) {
	email := func(c *oidc.Config) { c.UsernameClaim = "email" }
	required := func(c *oidc.Config) { c.RequiredClaims = map[string]string{"hd": "example.com"} }
	for name, tc := range map[string]struct {
		claims, want string
		edit         func(*oidc.Config)
	}{
		"a plain token":         {`{}`, ann, nil},
		"among audiences":       {`{"aud":["other","outrigger"]}`, ann, nil},
		"for another client":    {`{"aud":"other"}`, "expected audience", nil},
		"of another issuer":     {`{"iss":"https://example.com"}`, foreign, nil},
		"expired":               {`{"exp":-1}`, "expired", nil},
		"with no expiry":        {`{"exp":null}`, "expired", nil},
		"not valid yet":         {`{"nbf":3600}`, "not before", nil},
		"by another algorithm":  {`{}`, "unexpected signature algorithm", func(c *oidc.Config) { c.SigningAlgorithms = []string{"RS256"} }},
		"from an unknown CA":    {`{}`, unavailable, func(c *oidc.Config) { c.CAFile = "" }},
		"with no name":          {`{"sub":""}`, "names the user", nil},
		"with one group":        {`{"groups":"ops"}`, "ann in [ops]", nil},
		"with unusable groups":  {`{"groups":[1]}`, "list of strings", nil},
		"with prefixes":         {`{"groups":["a","b"]}`, "user u:ann in [g:a g:b]", func(c *oidc.Config) { c.UsernamePrefix, c.GroupsPrefix = "u:", "g:" }},
		"with a system group":   {`{"groups":["system:masters","ops"]}`, "ann in [ops]", nil},
		"with a system name":    {`{"sub":"system:plugin:net"}`, "starts with system:", nil},
		"completing to one":     {`{"sub":"tem:apiserver"}`, "starts with system:", func(c *oidc.Config) { c.UsernamePrefix = "sys" }},
		"with an address":       {`{"email":"a@example.com","email_verified":true}`, "user a@example.com in", email},
		"an unverified address": {`{"email":"a@example.com","email_verified":false}`, "not verified", email},
		"with a required claim": {`{"hd":"example.com"}`, ann, required},
		"with another value":    {`{"hd":"example.org"}`, "required value", required},
		"without it":            {`{}`, "required value", required},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t, tc.edit)
			e.want(e.Token(tc.claims), tc.want)
		})
	}
}

func TestIssuer_IsNotCalledWithoutNeed(t *testing.T) {
	e := newEnv(t, nil)
	for _, token := range []string{"", "s3cret", "a.b.c", "e30.e30."} {
		e.want(token, foreign)
	}
	if e.Fetches.Load() != 0 {
		t.Error("the issuer was called before it was named")
	}
	good, other := strings.Split(e.Token(`{}`), "."), strings.Split(e.Token(`{"sub":"bob"}`), ".")
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() {
			e.want(strings.Join(good, "."), ann)
			e.want(good[0]+"."+other[1]+"."+good[2], "failed to verify signature")
			e.want("eyJraWQiOiJ4In0."+good[1]+"."+good[2], "does not list")
		})
	}
	group.Wait()
	if got := e.Fetches.Load(); got != 1 {
		t.Errorf("the keys were fetched %d times, want once", got)
	}
}

func TestIssuer_HealsAndOutlastsOutages(t *testing.T) {
	e := newEnv(t, nil)
	token := e.Token(`{}`)
	for _, step := range []struct {
		down  bool
		want  string
		lines int
	}{{true, unavailable, 1}, {true, unavailable, 1}, {false, ann, 2}, {true, ann, 3}} {
		e.Down.Store(step.down)
		e.seconds.Add(3600)
		e.want(token, step.want)
		if got := strings.Count(e.log.String(), "\n"); got != step.lines {
			t.Errorf("log = %s, want %d lines", &e.log, step.lines)
		}
	}
}

func TestIssuer_FollowsItsKeys(t *testing.T) {
	e := newEnv(t, nil)
	first := e.Token(`{}`)
	e.want(first, ann)
	e.Rotate()
	e.seconds.Add(2)
	second := e.Token(`{}`)
	e.want(second, ann)
	e.want(first, "does not list")
	e.Rotate()
	e.seconds.Add(300)
	e.want(second, "does not list") // though no token has named the new key
}

func TestIssuer_EndsAStreamWithItsToken(t *testing.T) {
	e := newEnv(t, nil)
	e.seconds.Store(100)
	token := e.Token(`{"exp":100}`)
	ctx, stream := standing.Open(t.Context())
	defer stream.Close()
	err := standing.Check(ctx, func(ctx context.Context) error {
		_, err := e.checker.Authenticate(ctx, token)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	e.seconds.Add(1)
	<-ctx.Done()
	if cause := context.Cause(ctx); !strings.Contains(cause.Error(), "expired") {
		t.Errorf("the stream ended with %v", cause)
	}
}
