package login

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/identity"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/credential"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit/kittest"
	"github.com/outrigger-project/outrigger/installers/openshift/oauth"
)

const (
	secretWord = "correct horse"
	verifier   = "0123456789-0123456789-0123456789-0123456789"

	oauthAPI = " /apis/oauth.openshift.io/v1/"
	userAPI  = " /apis/user.openshift.io/v1/"
	whoAmI   = "GET" + userAPI + "users/~"
)

// env is a server at which ann, bob and eve have a password.
type env struct {
	kittest.Server
	t *testing.T
}

func start(t *testing.T) env {
	t.Helper()
	t.Parallel()
	return startWith(t, passwords(t))
}

func passwords(t *testing.T) Config {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte(secretWord), bcrypt.MinCost)
	path := filepath.Join(t.TempDir(), "htpasswd")
	if err == nil {
		err = os.WriteFile(path, []byte(strings.ReplaceAll("ann:#\nbob:#\neve:#\n", "#", string(hash))), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return Config{HTPasswdFile: path}
}

func startWith(t *testing.T, cfg Config) env {
	t.Helper()
	return env{kittest.StartConfig(t, core.Config{
		Installers:            []installers.APIInstaller{identity.New(identity.Config{}), oauth.New(oauth.Config{})},
		UnprotectedInstallers: []installers.APIInstaller{New(cfg)},
	}), t}
}

// admin is kittest.Expect for the administrator.
func (e env) admin(request, body string, code int, fragments ...string) {
	e.t.Helper()
	kittest.Expect(e.t, e.Client(), request, body, code, fragments...)
}

type reply struct {
	code   int
	header http.Header
	body   string
	// outcome is the query of the redirect, if there is one.
	outcome url.Values
}

func (r reply) field(name string) any {
	var fields map[string]any
	_ = json.Unmarshal([]byte(r.body), &fields) // any other body has no fields
	return fields[name]
}

// send is a stranger's request. The header's names and values take turns.
func (e env) send(method, path, body string, header ...string) reply {
	e.t.Helper()
	req, err := http.NewRequestWithContext(e.t.Context(), method, e.URL()+path, strings.NewReader(body))
	if err != nil {
		e.t.Fatal(err)
	}
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	resp, err := e.HTTPClient().Transport.RoundTrip(req)
	if err != nil {
		e.t.Error(err)
		return reply{}
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body) // a short one fails the test anyway
	r := reply{code: resp.StatusCode, header: resp.Header, body: string(text)}
	if target, err := resp.Location(); err == nil {
		r.outcome = target.Query()
	}
	return r
}

func basic(name, password string) string {
	req := http.Request{Header: http.Header{}}
	req.SetBasicAuth(name, password)
	return req.Header.Get("Authorization")
}

// encode returns values, changed by a query in which an empty value removes its key.
func encode(values url.Values, changes string) string {
	changed, _ := url.ParseQuery(changes) // the tests' own
	for key, all := range changed {
		if values[key] = all; all[0] == "" {
			delete(values, key)
		}
	}
	return values.Encode()
}

// authorizeURL is what oc asks for, but for the changes.
func (e env) authorizeURL(changes string) string {
	return authorizePath + "?" + encode(url.Values{
		"client_id": {challengingClient}, "response_type": {"code"}, "redirect_uri": {e.URL() + landingPath},
		"code_challenge": {credential.Digest(verifier)}, "code_challenge_method": {"S256"},
	}, changes)
}

func (e env) authorize(name, password, changes string) reply {
	e.t.Helper()
	return e.send(http.MethodGet, e.authorizeURL(changes), "", "X-CSRF-Token", "1", "Authorization", basic(name, password))
}

func (e env) code(name, changes string) string {
	e.t.Helper()
	r := e.authorize(name, secretWord, changes)
	if r.code != http.StatusFound || !r.outcome.Has("code") {
		e.t.Fatalf("authorize %s with %q = %+v, want a code", name, changes, r)
	}
	return r.outcome.Get("code")
}

func (e env) exchange(code, changes string, header ...string) reply {
	e.t.Helper()
	return e.send(http.MethodPost, tokenPath, encode(url.Values{
		"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {verifier},
		"redirect_uri": {e.URL() + landingPath}, "client_id": {challengingClient},
	}, changes), append(header, "Content-Type", "application/x-www-form-urlencoded")...)
}

func (e env) login(name, changes string) bearer {
	e.t.Helper()
	return e.bearerOf(e.exchange(e.code(name, changes), ""))
}

func (e env) bearerOf(r reply) bearer {
	e.t.Helper()
	token, ok := r.field("access_token").(string)
	if !ok || r.code != http.StatusOK {
		e.t.Fatalf("exchange = %+v, want a token", r)
	}
	return bearer{e, token}
}

// bearer sends requests over the network, with a token.
type bearer struct {
	env   env
	token string
}

func (b bearer) expect(request string, code int, fragments ...string) {
	b.env.t.Helper()
	kittest.Expect(b.env.t, b.env.WithToken(b.token), request, "", code, fragments...)
}

func (b bearer) record() string { return oauthAPI + "oauthaccesstokens/" + credential.NameOf(b.token) }
