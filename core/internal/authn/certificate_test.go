package authn_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/authn"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
)

func year(n int) time.Time { return time.Date(n, time.January, 1, 0, 0, 0, 0, time.UTC) }

// issue returns a client certificate for 2000 to 2100, with its chain. With no
// issuer it signs itself.
func issue(issuer *tls.Certificate, name string, edits ...func(*x509.Certificate)) *tls.Certificate {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: year(2000), NotAfter: year(2100),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	for _, edit := range edits {
		edit(template)
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey))
	return &tls.Certificate{Certificate: append([][]byte{der}, issuer.Certificate...), PrivateKey: key, Leaf: must(x509.ParseCertificate(der))}
}

func authority(c *x509.Certificate) { c.IsCA, c.BasicConstraintsValid = true, true }

// signIn starts a server, and returns a function that asks it who the caller is,
// on one connection for as long as that lasts.
func signIn(t *testing.T, cfg authn.Config, http2 bool, cert *tls.Certificate) func(authorization string) string {
	server := httptest.NewUnstartedServer(filters.Authentication(must(authn.New(cfg)).Request)(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user := request.UserFrom(r.Context())
		fmt.Fprintf(w, "%s/%s in %v", user.Name, user.UID, user.Groups)
	})))
	server.EnableHTTP2, server.TLS = http2, &tls.Config{ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	t.Cleanup(server.Close)
	if transport, ok := server.Client().Transport.(*http.Transport); ok && cert != nil {
		transport.TLSClientConfig.Certificates = []tls.Certificate{*cert}
	}
	return func(authorization string) string {
		r := must(http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil))
		r.Header.Set("Authorization", authorization)
		response, err := server.Client().Do(r)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if body := must(io.ReadAll(response.Body)); response.StatusCode == http.StatusOK {
			return string(body)
		}
		return response.Status
	}
}

const (
	refused   = "401 Unauthorized"
	anonymous = "system:anonymous/ in [system:unauthenticated]"
	annSigned = "ann/ in [system:authenticated]"
	bobsToken = "bob/2 in [system:authenticated]"
)

func trusting(ca *tls.Certificate) func() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(ca.Leaf)
	return func() *x509.CertPool { return pool }
}

func TestRequest_BelievesOnlyWhatItCanVerify(t *testing.T) {
	ca := issue(nil, "ca", authority)
	cfg := authn.Config{ClientCAs: trusting(ca), TokenFile: tokenFile(t, "s3cret,bob,2"), Now: func() time.Time { return year(2050) }}
	ann, stranger := issue(ca, "ann"), issue(issue(nil, "ca", authority), "ann")
	for name, tc := range map[string]struct {
		cert         *tls.Certificate
		header, want string
	}{
		"nothing":               {nil, "", anonymous},
		"a token":               {nil, "Bearer s3cret", bobsToken},
		"a loosely typed token": {nil, "bearer   s3cret", bobsToken},
		"an unknown token":      {nil, "Bearer other", refused},
		"another scheme":        {nil, "Basic s3cret", anonymous},

		"a certificate": {ann, "", annSigned},
		"with groups and a UID": {issue(ca, "ann", func(c *x509.Certificate) {
			c.Subject.Organization = []string{"dev", "ops"}
			c.Subject.ExtraNames = []pkix.AttributeTypeAndValue{{Type: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57683, 2}, Value: "u1"}}
		}), "", "ann/u1 in [dev ops system:authenticated]"},
		"through an intermediate":      {issue(issue(ca, "site", authority), "ann"), "", annSigned},
		"signed by a user":             {issue(ann, "admin"), "", refused},
		"signed by itself":             {issue(nil, "ann"), "", refused},
		"from a CA of the same name":   {stranger, "", refused},
		"for a server":                 {issue(ca, "ann", func(c *x509.Certificate) { c.ExtKeyUsage[0] = x509.ExtKeyUsageServerAuth }), "", refused},
		"expired":                      {issue(ca, "ann", func(c *x509.Certificate) { c.NotAfter = year(2049) }), "", refused},
		"without a name":               {issue(ca, "", func(c *x509.Certificate) { c.Subject.Organization = []string{"ops"} }), "", refused},
		"a certificate before a token": {ann, "Bearer s3cret", annSigned},
		"a token for a bad one":        {stranger, "Bearer s3cret", bobsToken},
	} {
		t.Run(name, func(t *testing.T) {
			for _, http2 := range []bool{false, true} {
				ask := signIn(t, cfg, http2, tc.cert)
				if first, second := ask(tc.header), ask(tc.header); first != tc.want || second != tc.want {
					t.Errorf("HTTP/2 %t: %s and then %s, want %s", http2, first, second, tc.want)
				}
			}
		})
	}
}

func TestRequest_TrustsNoCertificateWithoutACA(t *testing.T) {
	if got := signIn(t, authn.Config{}, true, issue(nil, "ann"))(""); got != anonymous {
		t.Errorf("caller = %s, want %s", got, anonymous)
	}
}

func TestRequest_ChecksTheWholeChainsDatesOnAnOpenConnection(t *testing.T) {
	ca := issue(nil, "ca", authority)
	site := issue(ca, "site", authority, func(c *x509.Certificate) { c.NotBefore, c.NotAfter = year(2040), year(2060) })
	var now atomic.Int32
	ask := signIn(t, authn.Config{ClientCAs: trusting(ca), Now: func() time.Time { return year(int(now.Load())) }}, true, issue(site, "ann"))
	for _, step := range []struct {
		year int32
		want string
	}{{2050, annSigned}, {2061, refused}, {2039, refused}, {2059, annSigned}} {
		if now.Store(step.year); ask("") != step.want {
			t.Errorf("in %d: %s, want %s", step.year, ask(""), step.want)
		}
	}
}
