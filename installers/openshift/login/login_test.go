package login

import (
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/credential"
)

func TestLogin_GoesAsOCExpects(t *testing.T) {
	e := start(t)
	if r := e.send(http.MethodGet, metadataPath, ""); r.field("issuer") != e.URL() || r.field("token_endpoint") != e.URL()+tokenPath {
		t.Errorf("the metadata is %+v", r)
	}
	wrong := e.authorize("ann", "wrong", "")
	for name, r := range map[string]reply{
		"no password": e.send(http.MethodGet, e.authorizeURL(""), "", "X-CSRF-Token", "1"), "a wrong one": wrong, "a stranger": e.authorize("zoe", secretWord, ""),
	} {
		if r.code != http.StatusUnauthorized || r.header.Get("WWW-Authenticate") != `Basic realm="openshift"` || r.body != wrong.body {
			t.Errorf("%s gets %+v, want the one challenge", name, r)
		}
	}
	if r := e.send(http.MethodGet, e.authorizeURL(""), "", "Authorization", basic("ann", secretWord)); r.code != http.StatusUnauthorized || r.header.Get("WWW-Authenticate") != "" {
		t.Errorf("a password that a browser sends unasked gets %+v, want 401 and no challenge", r)
	}
	e.admin("GET"+userAPI+"users", "", 200, `'items':[]`)

	code := e.code("ann", "")
	e.admin("GET"+oauthAPI+"oauthauthorizetokens", "", 200, credential.NameOf(code), "!"+code, `'expiresIn':300`)
	bearer{e, code}.expect(whoAmI, 401)
	r := e.exchange(code, "client_id=", "Authorization", basic(challengingClient, ""))
	if r.field("token_type") != "Bearer" || r.field("expires_in") != 86400.0 || r.header.Get("Cache-Control") != "no-store" {
		t.Errorf("exchange = %+v", r)
	}
	ann := e.bearerOf(r)
	ann.expect(whoAmI, 200, `'name':'ann'`, `'identities':['htpasswd:ann']`, `'groups':['system:authenticated','system:authenticated:oauth']`)
	e.admin("GET"+ann.record(), "", 200, "!"+ann.token, `'scopes':['user:full']`)
	bearer{e, credential.NameOf(ann.token)}.expect(whoAmI, 401)
	e.admin("GET"+oauthAPI+"oauthclientauthorizations/ann:"+challengingClient, "", 200)
	for resource, want := range map[string]string{
		"oauthaccesstokens?fieldSelector=userName=ann": "Z|" + e.URL() + landingPath + "|user:full",
		"oauthclients": challengingClient + "|true|default|" + landingPath,
	} {
		if rows := e.Rows(t, strings.TrimSpace(oauthAPI)+resource); len(rows) != 1 || !strings.HasSuffix(rows[0], want) {
			t.Errorf("%s print as %q, want %q", resource, rows, want)
		}
	}
}

// A page's fetch sends an Origin, cannot read a redirect, and can only follow it.
func TestLogin_WorksForAPageOfTheSameOrigin(t *testing.T) {
	e := start(t)
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, e.URL()+e.authorizeURL("state="+url.QueryEscape("a&b <c>")), nil)
	req.Header = http.Header{"X-Csrf-Token": {"1"}, "Authorization": {basic("ann", secretWord)}, "Sec-Fetch-Site": {"same-origin"}}
	resp, err := e.HTTPClient().Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	landed := resp.Request.URL.Query()
	if resp.StatusCode != http.StatusOK || landed.Get("state") != "a&b <c>" {
		t.Fatalf("the redirect ends at %s with %s", resp.Request.URL, resp.Status)
	}
	e.bearerOf(e.exchange(landed.Get("code"), "", "Origin", e.URL())).expect(whoAmI, 200)
}

func TestAuthorize_RefusesBadRequests(t *testing.T) {
	e := start(t)
	landing := url.QueryEscape(e.URL() + landingPath)
	for _, changes := range []string{
		"client_id=", "client_id=nobody", "client_id=..%2Fusers", "client_id=a&client_id=b", "state=" + strings.Repeat("x", maxParameters),
		"redirect_uri=https://elsewhere.example" + landingPath, "redirect_uri=" + landing + "/more", "redirect_uri=" + landing + "%3Fa", "redirect_uri=" + landingPath,
	} {
		if r := e.authorize("ann", secretWord, changes); r.code != http.StatusBadRequest || r.outcome != nil {
			t.Errorf("%.80s gets %+v, want 400 and no redirect", changes, r)
		}
	}
	for changes, want := range map[string]string{
		"response_type=token":                    "unsupported_response_type",
		"code_challenge=&code_challenge_method=": "invalid_request",
		"code_challenge=short":                   "invalid_request",
		"code_challenge_method=MD5":              "invalid_request",
		"scope=user:full+user:root":              "invalid_scope",
		"scope=role:admin":                       "invalid_scope",
		"scope=role:a/b:c":                       "invalid_scope",
		"scope=role:admin:p:!":                   "invalid_scope",
	} {
		if r := e.authorize("ann", secretWord, changes); r.outcome.Get("error") != want || r.outcome.Has("code") {
			t.Errorf("%s gets %+v, want the error %s", changes, r, want)
		}
	}
	for _, path := range Paths() {
		if r := e.send(http.MethodPut, path, ""); r.code != http.StatusMethodNotAllowed {
			t.Errorf("PUT %s = %+v", path, r)
		}
	}
	e.admin("GET"+oauthAPI+"oauthauthorizetokens", "", 200, `'items':[]`)
}

func TestAuthorize_SaysSoIfThereAreNoPasswords(t *testing.T) {
	t.Parallel()
	if r := startWith(t, Config{}).authorize("ann", secretWord, ""); !strings.Contains(r.outcome.Get("error_description"), "--htpasswd-file") {
		t.Errorf("authorize = %+v", r)
	}
}

func TestLogin_GuessesRunIntoALimit(t *testing.T) {
	e := start(t)
	e.admin("POST"+oauthAPI+"oauthclients", `{'metadata':{'name':'app'},'secret':'s3cret','grantMethod':'auto'}`, 201)
	for name, guess := range map[string]func() reply{
		"a password":        func() reply { return e.authorize("ann", "wrong", "") },
		"a client's secret": func() reply { return e.exchange("any", "client_id=app&client_secret=wrong") },
	} {
		r := guess()
		for i := 0; i < 100 && r.code == http.StatusUnauthorized; i++ {
			r = guess()
		}
		if r.code != http.StatusTooManyRequests || r.header.Get("Retry-After") == "" {
			t.Errorf("guessing %s ends with %+v, want 429", name, r)
		}
	}
}

func TestExchange_ACodeWorksOnceAndForItsOwnerAlone(t *testing.T) {
	e := start(t)
	e.admin("POST"+oauthAPI+"oauthclients", `{'metadata':{'name':'other'},'grantMethod':'auto','redirectURIs':['`+landingPath+`']}`, 201)
	for _, changes := range []string{
		"code_verifier=", "code_verifier=" + verifier + "x", "code_verifier=" + credential.Digest(verifier), "client_id=other", "redirect_uri=https://elsewhere.example/",
	} {
		code := e.code("ann", "")
		for _, attempt := range []string{changes, ""} { // a failed attempt uses the code up too
			if r := e.exchange(code, attempt); r.code != http.StatusBadRequest || r.field("error") != "invalid_grant" {
				t.Errorf("%q after a code for %q gets %+v, want invalid_grant", attempt, changes, r)
			}
		}
	}
	code := e.code("ann", "code_challenge_method=&code_challenge="+verifier)
	for changes, want := range map[string]string{"code=" + credential.NameOf(code): "invalid_grant", "code=": "invalid_grant", "grant_type=password": "unsupported_grant_type"} {
		if r := e.exchange(code, changes); r.field("error") != want {
			t.Errorf("%s gets %+v, want %s", changes, r, want)
		}
	}
	// A finalizer keeps the record, so that its deletion succeeds more than once.
	held := e.code("ann", "")
	e.admin("PATCH"+oauthAPI+"oauthauthorizetokens/"+credential.NameOf(held), `{'metadata':{'finalizers':['example.com/hold']}}`, 200)
	for _, code := range []string{code, held} {
		var tokens atomic.Int32
		var all sync.WaitGroup
		for range 8 {
			all.Go(func() {
				if e.exchange(code, "").code == http.StatusOK {
					tokens.Add(1)
				}
			})
		}
		if all.Wait(); tokens.Load() != 1 {
			t.Errorf("8 attempts at once got %d tokens", tokens.Load())
		}
	}
}

func TestClient_IsHeldToItsSettings(t *testing.T) {
	e := start(t)
	e.admin("POST"+oauthAPI+"oauthclients", `{'metadata':{'name':'app'},'secret':'a+b','additionalSecrets':['old'],'grantMethod':'prompt',
		'redirectURIs':['https://app.example/back?x=1'],'accessTokenMaxAgeSeconds':600,'scopeRestrictions':[
			{'literals':['user:info']},{'clusterRole':{'roleNames':['view'],'namespaces':['*'],'allowEscalation':true}}]}`, 201)
	const asApp = "client_id=app&redirect_uri=&code_challenge=&code_challenge_method="
	if r := e.authorize("ann", "wrong", asApp+"&scope=user:info"); r.code != http.StatusUnauthorized || r.header.Get("WWW-Authenticate") != "" {
		t.Errorf("a client without challenges gets %+v", r)
	}
	refused := func(scope, want string) {
		t.Helper()
		if r := e.authorize("ann", secretWord, asApp+"&scope="+scope); r.outcome.Get("error") != want || r.outcome.Get("x") != "1" {
			t.Errorf("the scope %q gets %+v, want %s", scope, r, want)
		}
	}
	refused("", "invalid_scope")
	refused("role:edit:p", "invalid_scope")
	refused("user:info", "access_denied")
	uid := e.uidOf("ann")
	e.admin("POST"+oauthAPI+"oauthclientauthorizations", `{'userName':'ann','userUID':'`+uid+`','clientName':'app','scopes':['user:info']}`, 201, `'name':'ann:app'`)
	refused("role:view:p", "access_denied")

	const back = "client_id=app&redirect_uri=&code_verifier="
	code := e.code("ann", asApp+"&scope=user:info")
	for _, secret := range []string{"", "wrong"} {
		if r := e.exchange(code, back+"&client_secret="+secret); r.code != http.StatusUnauthorized {
			t.Errorf("the secret %q gets %+v", secret, r)
		}
	}
	if r := e.exchange(code, back, "Authorization", basic("app", "a%2Bb")); r.field("expires_in") != 600.0 {
		t.Errorf("exchange = %+v, want a token for 600 s", r)
	}
	e.bearerOf(e.exchange(e.code("ann", asApp+"&scope=user:info"), back+"&client_secret=old")).expect(whoAmI, 200)
	if r := e.exchange(e.code("ann", asApp+"&scope=user:info"), "client_id=app&redirect_uri=&client_secret=old"); r.field("error") != "invalid_grant" {
		t.Errorf("a verifier whose challenge was stripped gets %+v", r)
	}
	coretest.Eventually(t, func() error {
		_, err := credential.NewRecords(e.Client()).OAuthClients.Get(t.Context(), challengingClient) // made at start, though nobody asked
		return err
	})
}

func (e env) uidOf(name string) string {
	e.t.Helper()
	u, err := credential.NewRecords(e.Client()).Users.Get(e.t.Context(), name)
	if err != nil {
		e.t.Fatal(err)
	}
	return string(u.UID)
}

func TestClaim_NeverTakesAnothersUser(t *testing.T) {
	e := start(t)
	denied := func(name, why string) {
		t.Helper()
		if r := e.authorize(name, secretWord, ""); !strings.Contains(r.outcome.Get("error_description"), why) || r.outcome.Has("code") {
			t.Errorf("%s gets %+v, want %q", name, r, why)
		}
	}
	e.admin("POST"+userAPI+"users", `{'metadata':{'name':'ann'},'fullName':'Adopted'}`, 201)
	e.login("ann", "").expect(whoAmI, 200, "Adopted")

	e.admin("POST"+userAPI+"users", `{'metadata':{'name':'bob'},'identities':['ldap:bob']}`, 201)
	denied("bob", "belongs to another identity")
	e.admin("POST"+userAPI+"identities", `{'providerName':'htpasswd','providerUserName':'bob'}`, 201)
	denied("bob", "mapped to no user")
	e.admin("POST"+userAPI+"useridentitymappings", `{'identity':{'name':'htpasswd:bob'},'user':{'name':'ann'}}`, 201)
	e.login("bob", "").expect(whoAmI, 200, `'name':'ann'`)

	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			if _, err := (&login{Records: credential.NewRecords(e.Client())}).claim(t.Context(), "eve"); err != nil {
				t.Errorf("one of several first logins: %v", err)
			}
		})
	}
	all.Wait()
	e.admin("DELETE"+userAPI+"users/eve", "", 200)
	denied("eve", "mapped to no user")
}

func TestLogin_GivesATokenTheScopesThatItAskedFor(t *testing.T) {
	e := start(t)
	e.Project(t, "one", "ann")
	viewer := e.login("ann", "scope=user:info+role:view:one")
	e.admin("GET"+viewer.record(), "", 200, `'scopes':['user:info','role:view:one']`)
	viewer.expect("GET /api/v1/namespaces/one/configmaps", 200)
	viewer.expect("GET /api/v1/namespaces/one/secrets", 403)
}
