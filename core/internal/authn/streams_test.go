package authn_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/authn"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/standing"
)

// lasts opens a stream, calls meanwhile, and returns how long the stream stays open.
func lasts(t *testing.T, a *authn.Authenticator, r *http.Request, meanwhile func()) time.Duration {
	t.Helper()
	start := time.Now()
	ctx, stream := standing.Open(t.Context())
	defer stream.Close()
	err := standing.Check(ctx, func(ctx context.Context) error {
		_, err := a.Request(r.WithContext(ctx))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	meanwhile()
	<-ctx.Done()
	return time.Since(start).Truncate(time.Second)
}

func TestRequest_EndsAStreamWithItsCertificate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ca := issue(nil, "ca", authority, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(time.Hour) })
		var pool atomic.Pointer[x509.CertPool]
		pool.Store(trusting(ca)())
		a := must(authn.New(authn.Config{ClientCAs: pool.Load}))
		r := &http.Request{TLS: &tls.ConnectionState{PeerCertificates: []*x509.Certificate{issue(ca, "ann").Leaf}}}
		if got := lasts(t, a, r, func() { pool.Store(x509.NewCertPool()); a.ClientCAsChanged() }); got != 0 {
			t.Errorf("the stream outlived the trust in its CA by %v", got)
		}
		pool.Store(trusting(ca)())
		if got := lasts(t, a, r, a.ClientCAsChanged); got != time.Hour {
			t.Errorf("the stream lasted %v, want its CA's hour", got)
		}
	})
}

func TestRequest_EndsAStreamWhenItsInstallerSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, r := must(authn.New(authn.Config{})), &http.Request{Header: http.Header{"Authorization": {"Bearer x-ann"}}}
		var ended atomic.Bool
		set := func(list ...installers.Authenticator) {
			if err := a.Set("login", list); err != nil {
				t.Fatal(err)
			}
		}
		set(named("x-")...)
		if got := lasts(t, a, r, func() { set() }); got != 0 {
			t.Errorf("the stream outlived its installer by %v", got)
		}
		set(installers.Authenticator{TokenPrefix: "x-", Authenticate: func(context.Context, string) (*request.User, error) {
			if ended.Load() {
				return nil, nil
			}
			return &request.User{Name: "ann"}, nil
		}})
		if got := lasts(t, a, r, func() { ended.Store(true) }); got != time.Minute {
			t.Errorf("the stream outlived its token by %v, want a minute", got)
		}
	})
}
