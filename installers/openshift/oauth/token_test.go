package oauth

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/credential"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit/kittest"
)

func TestToken_EndsOnceItHasGoneUnused(t *testing.T) {
	made := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	token := &credential.AccessToken{ObjectMeta: metav1.ObjectMeta{UID: "a", CreationTimestamp: metav1.NewTime(made)}, InactivityTimeoutSeconds: 60}
	a := newAuthenticator(credential.Records{})
	for _, use := range []struct {
		at   int32
		want bool
	}{{50, true}, {100, true}, {159, true}, {219, false}, {220, false}} {
		if got := a.activity.use(token, made.Add(credential.Seconds(use.at))); got != use.want {
			t.Errorf("a use after %d s = %v", use.at, got)
		}
	}
}

func TestToken_Ends(t *testing.T) {
	e := start(t)
	ann := e.issue("ann", "", 201)
	brief, held := e.issue("ann", `,'expiresIn':1`, 201), e.issue("ann", "", 201)

	held.expect(whoAmI, 200)
	e.admin("PATCH"+held.record(), `{'metadata':{'finalizers':['example.com/hold']}}`, 200)
	e.admin("DELETE"+held.record(), "", 200)
	held.expect(whoAmI, 401)

	coretest.WaitGone(t, credential.NewRecords(e.Client()).Tokens, credential.NameOf(brief.token))
	brief.expect(whoAmI, 401)

	ann.expect(whoAmI, 200)
	e.admin("DELETE"+userAPI+"users/ann", "", 200)
	ann.expect(whoAmI, 401)
	e.admin("POST"+userAPI+"users", `{'metadata':{'name':'ann'}}`, 201)
	ann.expect(whoAmI, 401)
}

func TestToken_LogoutEndsOnesOwnAlone(t *testing.T) {
	e := start(t)
	ann, bob := e.issue("ann", "", 201), e.issue("bob", "", 201)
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
	ann, idle := e.issue("ann", "", 201), e.issue("ann", `,'inactivityTimeoutSeconds':3600`, 201)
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

	info := e.issue("ann", `,'scopes':['user:info']`, 201)
	info.expect(whoAmI, 200)
	info.expect(in("one", "configmaps"), 403)
	info.expect("DELETE"+info.record(), 200)

	viewer := e.issue("ann", `,'scopes':['role:view:one','role:cluster-admin:others']`, 201)
	viewer.expect(in("one", "configmaps"), 200)
	for _, refused := range []string{in("one", "secrets"), in("two", "configmaps"), in("others", "configmaps"), whoAmI} {
		viewer.expect(refused, 403)
	}
	e.issue("ann", `,'scopes':['role:view:*']`, 201).expect(in("two", "configmaps"), 200)
}

func TestKinds_RefuseWhatWouldNotBeEnforced(t *testing.T) {
	e := start(t)
	ann := e.issue("ann", `,'expiresIn':3600`, 201)
	e.issue("ann", `,'scopes':['user:root']`, 422, "scopes")
	e.issue("ann", `,'expiresIn':-1`, 422, "expiresIn")
	e.issue("ann", `,'expiresIn':9999999999`, 422, "expiresIn")
	for _, change := range []string{`{'userName':'bob'}`, `{'expiresIn':0}`, `{'scopes':['user:info']}`} {
		e.admin("PATCH"+ann.record(), change, 422, "may change")
	}
	e.admin("PATCH"+ann.record(), `{'metadata':{'labels':{'a':'b'}},'inactivityTimeoutSeconds':3600}`, 200)

	named := `'metadata':{'name':'` + credential.NameOf("x") + `'},'clientName':'c','userName':'ann','userUID':'1','redirectURI':'/x'`
	e.admin("POST"+oauthAPI+"oauthauthorizetokens", "{"+named+`,'expiresIn':300}`, 201)
	e.admin("PATCH"+oauthAPI+"oauthauthorizetokens/"+credential.NameOf("x"), `{'userName':'bob'}`, 422, "may change")
	e.admin("DELETE"+oauthAPI+"oauthauthorizetokens/"+credential.NameOf("x"), "", 200)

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
