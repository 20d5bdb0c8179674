package oauth

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit/kittest"
)

func TestToken_HasTheFormThatOCHashes(t *testing.T) {
	if got, want := nameOf("sha256~tok"), "sha256~GnZ0607njffhrEOak8P6jjyUV4TU3sn9jjARc4svHWI"; got != want {
		t.Errorf("nameOf = %s, want %s", got, want)
	}
	form := regexp.MustCompile(`^sha256~\w[\w-]{42}$`)
	for range 1000 {
		if secret := newSecret(); !form.MatchString(secret) {
			t.Fatalf("newSecret = %s", secret)
		}
	}
}

func TestToken_IsInForceForItsTimeAlone(t *testing.T) {
	made := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, tc := range map[string]struct {
		expiresIn int32
		now       time.Time
		want      bool
	}{
		"just before its end":          {60, made.Add(time.Minute - 1), true},
		"at its end":                   {60, made.Add(time.Minute), false},
		"on a replica a little behind": {60, made.Add(-time.Minute), true},
		"after the clock fell back":    {60, time.Unix(0, 0), false},
		"with no end":                  {0, made.AddDate(100, 0, 0), true},
	} {
		if got := inForce(&metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(made)}, tc.expiresIn, tc.now); got != tc.want {
			t.Errorf("%s: inForce = %v", name, got)
		}
	}

	token := &accessToken{ObjectMeta: metav1.ObjectMeta{UID: "a", CreationTimestamp: metav1.NewTime(made)}, InactivityTimeoutSeconds: 60}
	a := newAuthenticator(nil)
	for _, use := range []struct {
		at   int32
		want bool
	}{{50, true}, {100, true}, {159, true}, {219, false}, {220, false}} {
		if got := a.activity.use(token, made.Add(seconds(use.at))); got != use.want {
			t.Errorf("a use after %d s = %v", use.at, got)
		}
	}
}

// plant stores a token for ann, as an administrator can.
func (e env) plant(fields string, code int, fragments ...string) bearer {
	e.t.Helper()
	b := bearer{e, newSecret()}
	e.admin("POST"+oauthAPI+"oauthaccesstokens", fmt.Sprintf(`{'metadata':{'name':'%s'},'clientName':'c','userName':'ann','userUID':'%s','redirectURI':'/x'%s}`,
		nameOf(b.token), e.uidOf("ann"), fields), code, fragments...)
	return b
}

func TestToken_Ends(t *testing.T) {
	e := start(t)
	ann := e.login("ann", "")
	brief, held := e.plant(`,'expiresIn':1`, 201), e.plant("", 201)

	held.expect(whoAmI, 200)
	e.admin("PATCH"+held.record(), `{'metadata':{'finalizers':['example.com/hold']}}`, 200)
	e.admin("DELETE"+held.record(), "", 200)
	held.expect(whoAmI, 401)

	coretest.WaitGone(t, newRecords(e.Client()).tokens, nameOf(brief.token))
	brief.expect(whoAmI, 401)

	ann.expect(whoAmI, 200)
	e.admin("DELETE"+userAPI+"users/ann", "", 200)
	ann.expect(whoAmI, 401)
	e.admin("POST"+userAPI+"users", `{'metadata':{'name':'ann'}}`, 201)
	ann.expect(whoAmI, 401)
}

func TestToken_LogoutEndsOnesOwnAlone(t *testing.T) {
	e := start(t)
	ann, bob := e.login("ann", ""), e.login("bob", "")
	for _, refused := range []string{
		"DELETE" + ann.record(), "DELETE" + ann.record() + "?dryRun=All", "DELETE" + ann.record() + "?propagationPolicy=Orphan",
		"DELETE" + oauthAPI + "oauthaccesstokens", "GET" + ann.record(), "GET" + oauthAPI + "oauthaccesstokens", "PATCH" + bob.record(),
		"POST" + oauthAPI + "oauthaccesstokens", "GET" + oauthAPI + "oauthauthorizetokens", "GET" + oauthAPI + "oauthclients",
	} {
		bob.expect(refused, 403, "!'ann'")
	}
	ann.expect(whoAmI, 200)
	bob.expect("DELETE"+bob.record(), 200)
	bob.expect(whoAmI, 401)

	e.Allow(t, "keeper", "", `{'apiGroups':['oauth.openshift.io'],'resources':['oauthaccesstokens'],'verbs':['deletecollection']}`)
	kittest.Expect(t, e.As("keeper"), "DELETE"+ann.record(), "", 200)
	ann.expect(whoAmI, 401)
}

func TestToken_FollowsGroupsAndWritesNothing(t *testing.T) {
	e := start(t)
	ann, idle := e.login("ann", ""), e.plant(`,'inactivityTimeoutSeconds':3600`, 201)
	e.admin("POST"+userAPI+"groups", `{'metadata':{'name':'ops'},'users':['bob','ann']}`, 201)
	e.admin("POST"+userAPI+"groups", `{'metadata':{'name':'others'},'users':['anne']}`, 201)
	// The server's own first writes may still be going on; a write for each use would never pause.
	coretest.Eventually(t, func() error {
		before := e.admin("GET"+oauthAPI+"oauthaccesstokens", "", 200)
		ann.expect(whoAmI, 200, `'groups':['ops','system:authenticated','system:authenticated:oauth']`)
		idle.expect(whoAmI, 200)
		if after := e.admin("GET"+oauthAPI+"oauthaccesstokens", "", 200, `'resourceVersion'`); after != before {
			return fmt.Errorf("the store went from %s to %s", before, after)
		}
		return nil
	})
	e.admin("PATCH"+userAPI+"groups/ops", `{'users':['bob']}`, 200)
	ann.expect(whoAmI, 200, "!ops")
}

func TestToken_IsConfinedByItsScopes(t *testing.T) {
	e := start(t)
	e.Project(t, "one", "ann")
	e.Project(t, "two", "ann")
	e.Project(t, "others")
	in := func(namespace, resource string) string { return "GET /api/v1/namespaces/" + namespace + "/" + resource }

	info := e.login("ann", "scope=user:info")
	info.expect(whoAmI, 200)
	info.expect(in("one", "configmaps"), 403)
	info.expect("DELETE"+info.record(), 200)

	viewer := e.login("ann", "scope=role:view:one+role:cluster-admin:others")
	viewer.expect(in("one", "configmaps"), 200)
	for _, refused := range []string{in("one", "secrets"), in("two", "configmaps"), in("others", "configmaps"), whoAmI} {
		viewer.expect(refused, 403)
	}
	e.login("ann", "scope=role:view:*").expect(in("two", "configmaps"), 200)
}

func TestKinds_RefuseWhatWouldNotBeEnforced(t *testing.T) {
	e := start(t)
	ann := e.login("ann", "")
	e.plant(`,'scopes':['user:root']`, 422, "scopes")
	e.plant(`,'expiresIn':-1`, 422, "expiresIn")
	e.plant(`,'expiresIn':9999999999`, 422, "expiresIn")
	for _, change := range []string{`{'userName':'bob'}`, `{'expiresIn':0}`, `{'scopes':['user:info']}`} {
		e.admin("PATCH"+ann.record(), change, 422, "may change")
	}
	e.admin("PATCH"+ann.record(), `{'metadata':{'labels':{'a':'b'}},'inactivityTimeoutSeconds':3600}`, 200)
	e.admin("PATCH"+oauthAPI+"oauthauthorizetokens/"+nameOf(e.code("ann", "")), `{'userName':'bob'}`, 422, "may change")

	named := `'metadata':{'name':'` + nameOf("x") + `'},'clientName':'c','userName':'ann','userUID':'1','redirectURI':'/x'`
	const app = `'metadata':{'name':'app'},'grantMethod':'auto'`
	for _, bad := range [][3]string{
		{"oauthaccesstokens", `'metadata':{'name':'plain-text-token-of-a-good-length-000000'}`, "metadata.name clientName userName userUID redirectURI"},
		{"oauthauthorizetokens", named, "expiresIn"},
		{"oauthauthorizetokens", named + `,'expiresIn':1,'codeChallenge':'short','codeChallengeMethod':'plain'`, "codeChallenge"},
		{"oauthclients", `'metadata':{'name':'app'},'grantMethod':'deny'`, "grantMethod"},
		{"oauthclients", app + `,'redirectURIs':['https://a/#','https://a/b/%2e%2e/c','//a/b','b','']`, "[0] [1] [2] [3] [4]"},
		{"oauthclients", app + `,'additionalSecrets':['a']`, "additionalSecrets"},
		{"oauthclients", app + `,'scopeRestrictions':[{},{'clusterRole':{'roleNames':['*'],'namespaces':['*']}}]`, "[0] allowEscalation"},
	} {
		e.admin("POST"+oauthAPI+bad[0], "{"+bad[1]+"}", 422, strings.Fields(bad[2])...)
	}
}
