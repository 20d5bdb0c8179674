package core_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/core/internal/oidc/oidctest"
	"github.com/outrigger-project/outrigger/installers"
)

func TestUsers_AreRevokedOnOpenConnections(t *testing.T) {
	onEachStore(t, core.Config{}, func(t *testing.T, a, b *coretest.Server) {
		admin := core.NewAdmin(a.DataDir)
		add := func(name string) caller {
			kubeconfig, err := admin.AddUser(t.Context(), name, []string{"ops"})
			noError(t, err)
			return withKubeconfig(t, b, kubeconfig)
		}
		coretest.Eventually(t, func() error { // the administrator is recorded in the background
			list, err := admin.Users(t.Context())
			if err == nil && len(list) == 0 {
				err = errors.New("there is no user yet")
			}
			return err
		})
		bind(t, a, "view", "Group", "ops")
		ann, bob := add("ann"), add("bob")
		ann.gets(http.StatusOK, namespacesPath)
		anns, bobs := ann.watch(), bob.watch()

		if count, err := admin.RevokeUser(t.Context(), "ann"); count != 1 || err != nil {
			t.Fatalf("RevokeUser = %d, %v", count, err)
		}
		ann.gets(http.StatusUnauthorized, namespacesPath)
		post(t, b, namespacesPath, `{"metadata":{"name":"later"}}`, nil)
		anns.endsWithout("later")
		bobs.shows("later")

		add("ann").gets(http.StatusOK, namespacesPath)
		ann.gets(http.StatusUnauthorized, namespacesPath)
		list, err := core.NewAdmin(b.DataDir).Users(t.Context())
		if err != nil || len(list) != 3 || fmt.Sprint(list[1].Name, list[1].Groups) != "ann[ops]" {
			t.Errorf("Users = %v, %v; want admin, ann and bob", list, err)
		}
	})
}

func TestUsers_TheOwnerOutlivesTheRevocationOfAdmin(t *testing.T) {
	onEachStore(t, core.Config{}, func(t *testing.T, a, b *coretest.Server) {
		old := withKubeconfig(t, b, readFile(t, a.KubeconfigFile()))
		watch := old.watch()
		_, err := core.NewAdmin(a.DataDir).RevokeUser(t.Context(), "admin")
		noError(t, err)
		old.gets(http.StatusUnauthorized, namespacesPath)
		watch.ends()
		withKubeconfig(t, b, readFile(t, a.KubeconfigFile())).gets(http.StatusOK, namespacesPath)
	})
}

func TestUsers_StayRevokedWhenTheStoreIsRestored(t *testing.T) {
	s := coretest.Start(t)
	admin, database := core.NewAdmin(s.DataDir), filepath.Join(s.DataDir, "store.db")
	restart := func(meanwhile func()) {
		s.Close()
		meanwhile()
		s = coretest.StartConfig(t, core.Config{DataDir: s.DataDir})
	}
	ann, err := admin.AddUser(t.Context(), "ann", []string{"system:masters"})
	noError(t, err)
	var backup []byte
	restart(func() { backup = readFile(t, database) })
	withKubeconfig(t, s, ann).gets(http.StatusOK, namespacesPath)
	_, err = admin.RevokeUser(t.Context(), "ann")
	noError(t, err)
	restart(func() { noError(t, os.WriteFile(database, backup, 0o600)) })
	withKubeconfig(t, s, ann).gets(http.StatusUnauthorized, namespacesPath)
	withKubeconfig(t, s, readFile(t, s.KubeconfigFile())).gets(http.StatusOK, namespacesPath)
}

func TestUsers_OfAnOperatorsCANeedNoRecord(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	noError(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "ann"}, NotAfter: time.Unix(1<<37, 0), IsCA: true, BasicConstraintsValid: true}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	noError(t, err)
	s := coretest.StartConfig(t, core.Config{ClientCAFile: tempFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))})
	newCaller(t, s, tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}).gets(http.StatusOK, "/api")
}

func TestWatch_EndsWithItsCredentialOrItsRight(t *testing.T) {
	tokens := tempFile(t, "t-ann,ann,1\nt-bob,bob,2\nt-cy,cy,3\nt-di,di,4\nt-ed,ed,5\n")
	onEachStore(t, core.Config{TokenAuthFile: tokens}, func(t *testing.T, a, b *coretest.Server) {
		const account = namespacesPath + "/default/serviceaccounts"
		post(t, a, account, `{"metadata":{"name":"agent"}}`, nil)
		var issued authenticationv1.TokenRequest
		post(t, a, account+"/agent/token", `{}`, &issued)
		post(t, a, rbacPath+"clusterroles", `{"metadata":{"name":"watcher"},"rules":[{"verbs":["watch"],"apiGroups":[""],"resources":["namespaces"]}]}`, nil)
		bind(t, a, "view", "Group", "system:serviceaccounts")
		bind(t, a, "view", "User", "ann")
		bind(t, a, "watcher", "User", "bob")
		bind(t, a, "cluster-admin", "User", "cy")
		bind(t, a, "view", "User", "di")
		bind(t, a, "edit", "User", "di")

		kept := bearer(t, b, "t-di").watch()
		for _, tc := range []struct {
			who     caller
			deleted string
			then    int
		}{
			{bearer(t, b, "t-cy").as("di"), rbacPath + "clusterrolebindings/cluster-admin-cy", http.StatusForbidden},
			{bearer(t, b, "t-ann"), rbacPath + "clusterrolebindings/view-ann", http.StatusForbidden},
			{bearer(t, b, "t-bob"), rbacPath + "clusterroles/watcher", http.StatusForbidden},
			{bearer(t, b, issued.Status.Token), account + "/agent", http.StatusUnauthorized},
		} {
			watch := tc.who.watch()
			noError(t, a.Client().Call(t.Context(), http.MethodDelete, tc.deleted, nil, nil))
			watch.ends()
			tc.who.gets(tc.then, namespacesPath+"?watch=true")
		}
		noError(t, a.Client().Call(t.Context(), http.MethodDelete, rbacPath+"clusterrolebindings/view-di", nil, nil))
		post(t, b, namespacesPath, `{"metadata":{"name":"later"}}`, nil)
		kept.shows("later") // by its other binding
	})
}

func TestTokenFile_IsFollowedWhileServing(t *testing.T) {
	tokens := tempFile(t, "t-ann,ann,1,system:masters\nt-bob,bob,2,system:masters\nt-cy,cy,3,system:masters\n")
	s := coretest.StartConfig(t, core.Config{TokenAuthFile: tokens})
	removed, demoted, kept := bearer(t, s, "t-ann").watch(), bearer(t, s, "t-bob").watch(), bearer(t, s, "t-cy").watch()
	noError(t, os.Rename(tempFile(t, "t-bob,bob,2\nt-cy,cy,3,system:masters\nt-di,di,4\n"), tokens))
	removed.ends()
	demoted.ends()
	bearer(t, s, "t-ann").gets(http.StatusUnauthorized, "/api")
	bearer(t, s, "t-di").gets(http.StatusOK, "/api")
	post(t, s, namespacesPath, `{"metadata":{"name":"later"}}`, nil)
	kept.shows("later")
}

func TestOIDC_NamesUsersAsKubernetesDoes(t *testing.T) {
	issuer := oidctest.Start(t)
	token := issuer.Token(`{"email":"ann@example.com","roles":["ops"]}`)
	for want, cfg := range map[string]core.OIDCConfig{
		issuer.URL + "#ann [system:authenticated]": {},
		"ann@example.com [system:authenticated]":   {UsernameClaim: "email"},
		"ann [sso:ops system:authenticated]":       {UsernamePrefix: "-", GroupsClaim: "roles", GroupsPrefix: "sso:"},
	} {
		cfg.IssuerURL, cfg.ClientID, cfg.CAFile, cfg.SigningAlgorithms = issuer.URL, oidctest.ClientID, issuer.CAFile, []string{"ES256"}
		s := coretest.StartConfig(t, core.Config{OIDC: cfg})
		bearer(t, s, token).gets(http.StatusOK, "/api")
		var review authenticationv1.TokenReview
		post(t, s, "/apis/authentication.k8s.io/v1/tokenreviews", `{"spec":{"token":"`+token+`"}}`, &review)
		if got := fmt.Sprint(review.Status.User.Username, " ", review.Status.User.Groups); got != want {
			t.Errorf("the token is that of %s, want %s", got, want)
		}
	}
	issuer.Down.Store(true)
	s := coretest.StartConfig(t, core.Config{OIDC: core.OIDCConfig{IssuerURL: issuer.URL, ClientID: oidctest.ClientID, CAFile: issuer.CAFile}})
	bearer(t, s, token).gets(http.StatusServiceUnavailable, "/api")
	newCaller(t, s).gets(http.StatusOK, "/livez")
}

func TestAuthorization_ByAWebhookAlsoAnswersReviewsAndEscalation(t *testing.T) {
	var down atomic.Bool // were it closed, another server could get its port
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			panic(http.ErrAbortHandler)
		}
		var review authorizationv1.SubjectAccessReview
		_ = json.NewDecoder(r.Body).Decode(&review) // an empty one gets no opinion
		fmt.Fprintf(w, `{"status":{"allowed":%t,"denied":%t,"reason":"by policy"}}`, review.Spec.User == "ann", review.Spec.User == "bob")
	}))
	defer webhook.Close()
	s := coretest.StartConfig(t, core.Config{TokenAuthFile: tempFile(t, "t-ann,ann,1\nt-bob,bob,2\nt-cy,cy,3\nt-di,di,4"), Authorization: core.AuthorizationConfig{
		Modes:             []string{"Webhook", "RBAC"},
		WebhookConfigFile: tempFile(t, `{current-context: c, contexts: [{name: c, context: {cluster: w}}], clusters: [{name: w, cluster: {server: "`+webhook.URL+`"}}]}`),
	}})
	bind(t, s, "view", "Group", "system:authenticated")
	bearer(t, s, "t-bob").gets(http.StatusForbidden, namespacesPath)
	bearer(t, s, "t-cy").gets(http.StatusOK, namespacesPath)
	bearer(t, s, "t-ann").send(http.StatusCreated, http.MethodPost, rbacPath+"clusterroles",
		`{"metadata":{"name":"all"},"rules":[{"verbs":["*"],"apiGroups":["*"],"resources":["*"]}]}`).Close()
	var review authorizationv1.SubjectAccessReview
	post(t, s, "/apis/authorization.k8s.io/v1/subjectaccessreviews", `{"spec":{"user":"bob","nonResourceAttributes":{"verb":"get","path":"/api"}}}`, &review)
	if want := (authorizationv1.SubjectAccessReviewStatus{Denied: true, Reason: "by policy"}); review.Status != want {
		t.Errorf("review = %+v, want %+v", review.Status, want)
	}
	down.Store(true)
	bearer(t, s, "t-di").gets(http.StatusServiceUnavailable, "/api/v1/secrets")
}

func TestAuthorization_LeavesStrangersTheProbesInEveryMode(t *testing.T) {
	for mode, want := range map[string]struct{ stranger, user int }{"RBAC": {403, 403}, "AlwaysAllow": {401, 200}, "AlwaysDeny": {403, 403}} {
		s := coretest.StartConfig(t, core.Config{TokenAuthFile: tempFile(t, "t-ann,ann,1"), Authorization: core.AuthorizationConfig{Modes: []string{mode}}})
		bind(t, s, "cluster-admin", "User", "system:anonymous") // which also shows that the server's own calls pass
		stranger := newCaller(t, s)
		stranger.gets(http.StatusOK, "/livez")
		stranger.gets(http.StatusOK, "/version")
		stranger.gets(want.stranger, "/api")
		stranger.as("admin").gets(want.stranger, namespacesPath)
		bearer(t, s, "t-ann").gets(want.user, namespacesPath)
	}
}

func TestRoles_TakeInAnInstallersKind(t *testing.T) {
	type spec struct {
		Server string `json:"server"`
	}
	kind := installers.Kind[spec, struct{}]{APIVersion: "time.example.com/v1", Name: "Clock", Plural: "clocks", MinRole: installers.RoleView}
	s := coretest.Start(t, kind)
	watch, err := s.Client().RoundTrip(httptest.NewRequestWithContext(t.Context(), http.MethodGet, rbacPath+"clusterroles?watch=true&fieldSelector=metadata.name=view", nil))
	noError(t, err)
	defer watch.Body.Close()
	openWatch{t, watch.Body}.shows("time.example.com")
}

func TestConfig_SaysWhatIsWrongWithIdentity(t *testing.T) {
	const url = "https://login.example.com"
	for want, cfg := range map[string]core.Config{
		"issuer URL is not set":  {OIDC: core.OIDCConfig{GroupsClaim: "groups"}},
		"plain https URL":        {OIDC: core.OIDCConfig{IssuerURL: "http://login.example.com", ClientID: "a"}},
		"client ID is not set":   {OIDC: core.OIDCConfig{IssuerURL: url}},
		`starts with "system:"`:  {OIDC: core.OIDCConfig{IssuerURL: url, ClientID: "a", UsernamePrefix: "system:"}},
		"no groups claim":        {OIDC: core.OIDCConfig{IssuerURL: url, ClientID: "a", GroupsPrefix: "sso:"}},
		`"HS256" is not support`: {OIDC: core.OIDCConfig{IssuerURL: url, ClientID: "a", SigningAlgorithms: []string{"HS256"}}},
		`"Node" is not support`:  {Authorization: core.AuthorizationConfig{Modes: []string{"Node", "RBAC"}}},
		"twice":                  {Authorization: core.AuthorizationConfig{Modes: []string{"RBAC", "RBAC"}}},
		"no webhook config file": {Authorization: core.AuthorizationConfig{Modes: []string{"Webhook"}}},
		"add Webhook":            {Authorization: core.AuthorizationConfig{WebhookAuthorizedTTL: time.Minute}},
	} {
		cfg.DataDir = "data"
		if _, err := cfg.Complete(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("Complete = %v, want %q", err, want)
		}
	}
}
