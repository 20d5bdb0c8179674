// Package oidctest runs an OpenID Connect issuer on loopback, for tests.
package oidctest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// ClientID is the tokens' audience.
const ClientID = "outrigger"

// Issuer signs with ES256.
type Issuer struct {
	URL, CAFile string
	// Down has it drop every request, and Fetches counts those for its keys.
	Down    atomic.Bool
	Fetches atomic.Int64

	t   testing.TB
	key atomic.Pointer[jose.JSONWebKey]
}

// Start returns an issuer that lasts as long as the test.
func Start(t testing.TB) *Issuer {
	i := &Issuer{t: t, CAFile: filepath.Join(t.TempDir(), "issuer.crt")}
	i.Rotate()
	server := httptest.NewUnstartedServer(http.HandlerFunc(i.serve))
	server.Config.ErrorLog = log.New(t.Output(), "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	i.URL = server.URL
	i.must(os.WriteFile(i.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	return i
}

func (i *Issuer) serve(w http.ResponseWriter, r *http.Request) {
	switch {
	case i.Down.Load():
		panic(http.ErrAbortHandler)
	case r.URL.Path == "/.well-known/openid-configuration":
		fmt.Fprintf(w, `{"issuer":"https://%s","jwks_uri":"https://%[1]s/keys"}`, r.Host)
	default:
		i.Fetches.Add(1)
		key, _ := i.key.Load().Public().MarshalJSON()
		fmt.Fprintf(w, `{"keys":[{"kty":"future"},%s]}`, key)
	}
}

// Rotate replaces the key.
func (i *Issuer) Rotate() {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	i.must(err)
	i.key.Store(&jose.JSONWebKey{Key: key, KeyID: rand.Text()})
}

// Token returns a lasting token for ann, with the claims of a JSON object laid over
// its own. A null removes one.
func (i *Issuer) Token(overlay string) string {
	claims := map[string]any{"iss": i.URL, "aud": ClientID, "sub": "ann", "exp": int64(1) << 37}
	i.must(json.Unmarshal([]byte(overlay), &claims))
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: i.key.Load()}, nil)
	i.must(err)
	token, err := jwt.Signed(signer).Claims(claims).Serialize()
	i.must(err)
	return token
}

func (i *Issuer) must(err error) {
	if i.t.Helper(); err != nil {
		i.t.Fatal(err)
	}
}
