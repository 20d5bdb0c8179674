package conformance

import (
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

const (
	authenticationV1 = "authentication.k8s.io/v1"
	authorizationV1  = "authorization.k8s.io/v1"
)

func whoAmI(c wire.Client) wire.Reply {
	return c.Resource(authenticationV1, "SelfSubjectReview", "selfsubjectreviews", "").Create("", "")
}

func TestAuthentication_OpensOnlyHealthAndVersionToStrangers(t *testing.T) {
	s := newSite(t)
	anonymous := wire.WithToken(t, admin, "")
	for _, path := range []string{"/version", "/healthz", "/livez", "/readyz"} {
		anonymous.Fetch(path).Is(200)
	}
	for _, path := range []string{"/api", "/apis", "/api/v1", "/openapi/v3"} {
		anonymous.Fetch(path).Fails(403, "Forbidden").Mentions(`"system:anonymous"`)
		s.As("guest").Fetch(path).Is(200)
	}
	s.configMaps().Via(anonymous).List("").Is(403)
	s.configMaps().Via(wire.WithToken(t, admin, "unknown")).List("").Fails(401, "Unauthorized")
}

func TestImpersonation_TakesOnAWholeIdentity(t *testing.T) {
	s := newSite(t)
	whoAmI(s.Client).Is(201).Has(`status: {userInfo: {groups: [..., "system:masters", "system:authenticated"]}}`)
	whoAmI(s.As("ann", "one", "two").Header("Impersonate-Uid", "u1").Header("Impersonate-Extra-Example.com%2fscope", "read", "write")).
		Has(`status: {userInfo: {username: ann, uid: u1, groups: [one, two, "system:authenticated"], extra: {example.com/scope: [read, write]}}}`)
	whoAmI(s.As("system:serviceaccount:" + s.ns + ":agent")).
		Has(s.expand(`status: {userInfo: {groups: ["system:serviceaccounts", "system:serviceaccounts:$ns", "system:authenticated"]}}`))
}

// token creates a ServiceAccount unless it exists, and requests a token for it.
func (s site) token(account, spec string) wire.Reply {
	s.t.Helper()
	accounts := s.core("ServiceAccount")
	accounts.Apply(account, "test", "").Has("")
	return accounts.Send("POST", account+"/token", wire.JSON,
		accounts.Manifest("", `apiVersion: `+authenticationV1+`, kind: TokenRequest, spec: {`+spec+`}`))
}

func TestImpersonation_NeedsARightForEachPart(t *testing.T) {
	s := newSite(t)
	agent := wire.WithToken(t, admin, s.token("agent", "").String("status.token"))
	whoAmI(agent.As("ann")).Fails(403, "Forbidden").Mentions(`cannot impersonate resource "users"`)

	s.own(s.cluster(rbacV1, "ClusterRole"), s.ns, `rules: [{verbs: [impersonate], apiGroups: [""], resources: [users, groups], resourceNames: [ann, staff]}]`)
	s.own(s.cluster(rbacV1, "ClusterRoleBinding"), s.ns, `roleRef: {kind: ClusterRole, name: $ns}, subjects: [{kind: ServiceAccount, namespace: $ns, name: agent}]`)
	wire.Until(t, 201, `status: {userInfo: {username: ann}}`, func() wire.Reply { return whoAmI(agent.As("ann", "staff")) })
	whoAmI(agent.As("bob")).Is(403)
	whoAmI(agent.As("ann", "system:masters")).Is(403).Mentions(`resource "groups"`)
	whoAmI(agent.As("ann").Header("Impersonate-Uid", "u1")).Is(403).Mentions(`resource "uids"`)
	whoAmI(agent.As("ann").Header("Impersonate-Extra-Scope", "all")).Is(403).Mentions(`resource "userextras/scope"`)
	whoAmI(agent.As("system:serviceaccount:" + s.ns + ":other")).Is(403).Mentions(`resource "serviceaccounts"`)
}

func TestToken_AuthenticatesItsServiceAccount(t *testing.T) {
	s := newSite(t)
	issued := s.token("agent", "").Is(201).Has(`kind: TokenRequest, spec: {expirationSeconds: 3600, audiences: ["~."]}, status: {token: '~^[^.]+\.[^.]+\.[^.]+$'}`)
	expiry := must(time.Parse(time.RFC3339, issued.String("status.expirationTimestamp")))(t)
	if left := time.Until(expiry); left < 50*time.Minute || left > 61*time.Minute {
		t.Errorf("the token expires in %s, want an hour", left)
	}
	token := issued.String("status.token")
	user := s.expand(`{username: "system:serviceaccount:$ns:agent", uid: "` + s.core("ServiceAccount").Get("agent").UID() + `",
		groups: ["system:serviceaccounts", "system:serviceaccounts:$ns", "system:authenticated"]}`)
	whoAmI(wire.WithToken(t, admin, token)).Has(`status: {userInfo: ` + user + `}`)
	s.reviewToken(token, "").Has(`status: {authenticated: true, user: ` + user + `}`)
	whoAmI(wire.WithToken(t, admin, token[:len(token)-8]+"AAAAAAAA")).Fails(401, "Unauthorized")

	s.token("agent", `expirationSeconds: 599`).Invalid("spec.expirationSeconds")
	s.core("ServiceAccount").Send("POST", "absent/token", wire.JSON, "{}").Fails(404, "NotFound")
}

func (s site) reviewToken(token, spec string) wire.Reply {
	return s.cluster(authenticationV1, "TokenReview").Create("", `spec: {token: "`+token+`", `+spec+`}`)
}

func TestToken_IsGoodOnlyForItsAudience(t *testing.T) {
	s := newSite(t)
	token := s.token("agent", `audiences: [vault]`).String("status.token")
	whoAmI(wire.WithToken(t, admin, token)).Is(401)
	s.reviewToken(token, `audiences: [other, vault]`).Has(`status: {authenticated: true, audiences: [vault]}`)
	s.reviewToken(token, `audiences: [other]`).Has(`status: {authenticated: null}`)
	s.reviewToken("unknown", "").Is(201).Has(`status: {authenticated: null}`)
	s.reviewToken("", "").Fails(400, "BadRequest")
}

func TestToken_DiesWithWhatItIsBoundTo(t *testing.T) {
	s := newSite(t)
	s.secrets().Add("anchor", "")
	bound := wire.WithToken(t, admin, s.token("kept", `boundObjectRef: {apiVersion: v1, kind: Secret, name: anchor}`).Is(201).String("status.token"))
	plain := wire.WithToken(t, admin, s.token("replaced", "").String("status.token"))
	whoAmI(bound).Is(201)
	whoAmI(plain).Is(201)

	s.secrets().Delete("anchor").Is(200)
	s.core("ServiceAccount").Delete("replaced").Is(200)
	s.core("ServiceAccount").Add("replaced", "")
	wire.Until(t, 401, "", func() wire.Reply { return whoAmI(bound) })
	wire.Until(t, 401, "", func() wire.Reply { return whoAmI(plain) })
}

func TestReviews_TellWhatAUserMayDo(t *testing.T) {
	s := newSite(t)
	user := s.grant("reader", `{verbs: [get], apiGroups: [""], resources: [configmaps], resourceNames: [a]}`)
	attributes := func(name string) string {
		return s.expand(`resourceAttributes: {verb: get, resource: configmaps, namespace: $ns, name: ` + name + `}`)
	}
	const yes, no = `status: {allowed: true}`, `status: {allowed: false}`

	self := s.cluster(authorizationV1, "SelfSubjectAccessReview").Via(user)
	self.Add("", `spec: {`+attributes("a")+`}`).Has(`status: {allowed: true, reason: "~reader"}`)
	self.Add("", `spec: {`+attributes("b")+`}`).Has(no)
	self.Add("", `spec: {nonResourceAttributes: {verb: get, path: /apis}}`).Has(yes)
	self.Create("", `spec: {}`).Invalid()

	others := s.cluster(authorizationV1, "SubjectAccessReview")
	others.Add("", `spec: {groups: ["system:masters"], `+attributes("b")+`}`).Has(yes)
	others.Create("", `spec: {`+attributes("a")+`}`).Invalid("spec.user")
	others.Via(user).Create("", `spec: {user: ann, `+attributes("a")+`}`).Is(403)
	others.List("").Is(405)

	local := s.namespaced(authorizationV1, "LocalSubjectAccessReview")
	local.Add("", `spec: {user: `+s.ns+`, `+attributes("a")+`}`).Has(yes)
	local.Create("", `spec: {user: ann, resourceAttributes: {namespace: default}}`).Invalid()

	s.cluster(authorizationV1, "SelfSubjectRulesReview").Via(user).Add("", `spec: {namespace: `+s.ns+`}`).
		Has(`status: {incomplete: false, resourceRules: [..., {verbs: [get], resources: [configmaps], resourceNames: [a]}],
			nonResourceRules: [..., {nonResourceURLs: [..., /apis]}]}`)
}
