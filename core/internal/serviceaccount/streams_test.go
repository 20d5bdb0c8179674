package serviceaccount_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/serviceaccount"
	"github.com/outrigger-project/outrigger/internal/standing"
)

func TestForSecret_IgnoresTheClockAndEndsWithItsObjects(t *testing.T) {
	for _, gone := range []string{account, secret} {
		e := newEnv(t)
		token := must(e.tokens.ForSecret(e.Create(account), e.Create(secret)))
		for _, e.now = range []time.Time{time.Unix(0, 0), e.now.AddDate(200, 0, 0)} {
			e.want(token, accepted)
		}
		e.delete(gone)
		e.Create(gone)
		e.want(token, "invalidated")
		if _, err := e.tokens.ForSecret(e.Parse(account), e.Parse(secret)); err == nil {
			t.Error("objects that are not stored got a token")
		}
	}
}

func TestVerify_EndsAStreamWithItsToken(t *testing.T) {
	const held = `{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: lab, name: agent, finalizers: [example.com/hold]}}`
	for name, tc := range map[string]struct {
		account, deleted string
		want             time.Duration
	}{
		"it expires":                    {account, "", time.Hour},
		"its account goes":              {account, account, 0},
		"its Secret goes":               {account, secret, 0},
		"a finalizer holds its account": {held, held, time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			e := newEnv(t)
			e.tokens = must(serviceaccount.New(e.Store, newKey(), time.Now))
			e.Go(func(ctx context.Context) error {
				if err := e.tokens.Run(ctx); ctx.Err() == nil {
					return err
				}
				return nil
			})
			e.Create(tc.account)
			e.Create(secret)
			token, start := e.issue(bound), time.Now()
			synctest.Wait()
			ctx, stream := standing.Open(t.Context())
			defer stream.Close()
			err := standing.Check(ctx, func(ctx context.Context) error {
				_, _, err := e.tokens.Verify(ctx, token, []string{serviceaccount.Issuer})
				return err
			})
			if err != nil {
				t.Fatal(err)
			}
			if tc.deleted != "" {
				e.delete(tc.deleted)
			}
			<-ctx.Done()
			if got := time.Since(start).Round(time.Second); got != tc.want {
				t.Errorf("%s: the stream lasted %v, want %v", name, got, tc.want)
			}
		})
	}
}
