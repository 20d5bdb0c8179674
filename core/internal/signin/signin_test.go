package signin

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/outrigger-project/outrigger/internal/standing"
)

const mine, theirs = ".0123456789abcdef012345", ".fedcba9876543210fedcba"

func issue(t *testing.T, links *Links) (token string) {
	t.Helper()
	code, err := links.Issue(Holder{Name: "ann", Admit: func(context.Context) error { return nil }})
	if err != nil {
		t.Fatal(err)
	}
	return tokenPrefix + code
}

func TestLinks_LetOneBrowserInForAWhile(t *testing.T) {
	type use struct {
		after         time.Duration
		secret, fault string
	}
	for name, uses := range map[string][]use{
		"claimed just in time":          {{LinkLifetime - 1, mine, ""}},
		"claimed too late":              {{LinkLifetime, mine, "has ended"}},
		"a second browser":              {{0, mine, ""}, {0, theirs, "has been used"}, {0, mine, ""}},
		"the code alone claims nothing": {{0, "", "needs a secret"}, {0, ".short", "needs a secret"}, {0, mine, ""}},
		"another code":                  {{0, "A" + mine, "unknown"}},
		"use does not prolong it":       {{time.Minute, mine, ""}, {sessionLifetime - 1, mine, ""}, {1, mine, "has ended"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var links Links
				token := issue(t, &links)
				for i, use := range uses {
					time.Sleep(use.after)
					switch user, err := links.authenticate(t.Context(), token+use.secret); {
					case use.fault == "" && (err != nil || user.Name != "ann"):
						t.Errorf("use %d = %v, %v; want ann", i, user, err)
					case use.fault != "" && (err == nil || !strings.Contains(err.Error(), use.fault)):
						t.Errorf("use %d = %v, %v; want %q", i, user, err, use.fault)
					}
				}
			})
		})
	}
}

func TestLinks_EndAStreamWithItsSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var links Links
		token, began := issue(t, &links)+mine, time.Now()
		ctx, stream := standing.Open(t.Context())
		defer stream.Close()
		if err := standing.Check(ctx, func(ctx context.Context) error {
			_, err := links.authenticate(ctx, token)
			return err
		}); err != nil {
			t.Fatal(err)
		}
		<-ctx.Done()
		if lasted := time.Since(began); lasted != sessionLifetime {
			t.Errorf("the stream lasted %s, want %s", lasted, sessionLifetime)
		}
	})
}

func TestLinks_AreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var links Links
		for range maxLinks {
			issue(t, &links)
		}
		if _, err := links.Issue(Holder{}); err == nil {
			t.Error("a link past the limit was issued")
		}
		time.Sleep(LinkLifetime)
		issue(t, &links)
	})
}

func TestLinks_EndWithTheirHoldersCredential(t *testing.T) {
	var links Links
	revoked := errors.New("revoked")
	code, _ := links.Issue(Holder{Name: "ann", Admit: func(context.Context) error { return revoked }})
	if _, err := links.authenticate(t.Context(), tokenPrefix+code+mine); !errors.Is(err, revoked) {
		t.Errorf("authenticate = %v, want %v", err, revoked)
	}
}
