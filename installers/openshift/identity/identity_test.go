package identity_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/installers/openshift/identity"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit/kittest"
)

const (
	users      = " /apis/user.openshift.io/v1/users"
	identities = " /apis/user.openshift.io/v1/identities"
	mappings   = " /apis/user.openshift.io/v1/useridentitymappings"
	groups     = " /apis/user.openshift.io/v1/groups"
)

func TestIdentity_RefusesWhatCouldPassForAnotherName(t *testing.T) {
	t.Parallel()
	s := kittest.Start(t, identity.New(identity.Config{}))
	admin := s.Client()
	for _, bad := range [][3]string{
		{users, `{'metadata':{'name':'system:admin'}}`, "metadata.name"},
		{users, `{'metadata':{'name':'~'}}`, "metadata.name"},
		{users, `{'metadata':{'name':'a%b'}}`, "metadata.name"},
		{users, `{'metadata':{'name':'ann'},'groups':['system:masters']}`, "'field':'groups'"},
		{users, `{'metadata':{'name':'ann'},'identities':['ann']}`, "identities[0]"},
		{groups, `{'metadata':{'name':'system:masters'},'users':['ann']}`, "metadata.name"},
		{groups, `{'metadata':{'name':'ops'},'users':['ann','system:anonymous']}`, "users[1]"},
		{identities, `{'providerName':'a:b','providerUserName':'c'}`, "providerName"},
		{identities, `{'providerName':'a'}`, "providerUserName"},
		{identities, `{'providerName':'a','providerUserName':'b','user':{'name':'ann'}}`, "user.uid"},
		{mappings, `{'identity':{'name':'../users/x'},'user':{'name':'ann'}}`, "identity.name"},
		{mappings, `{'metadata':{'name':'a:c'},'identity':{'name':'a:b'},'user':{'name':'ann'}}`, "metadata.name"},
	} {
		kittest.Expect(t, admin, "POST"+bad[0], bad[1], 422, bad[2])
	}
	kittest.Expect(t, admin, "POST"+users, `{'metadata':{'name':'b64:YTpi','creationTimestamp':null},'groups':null}`, 201)
	kittest.Expect(t, admin, "POST"+identities, `{'metadata':{},'providerName':'a','providerUserName':'b','user':{}}`, 201, `'name':'a:b'`)
	kittest.Expect(t, admin, "PATCH"+identities+"/a:b", `{'providerUserName':'c'}`, 422)
	kittest.Expect(t, admin, "POST"+groups, `{'metadata':{'name':'ops'},'users':['ann','bob']}`, 201)
	if rows := s.Rows(t, strings.TrimSpace(groups)); !slices.Equal(rows, []string{"ops|ann, bob"}) {
		t.Errorf("the groups print as %q", rows)
	}
}

func TestUser_TildeIsTheCallerAndNobodyElse(t *testing.T) {
	t.Parallel()
	s := kittest.Start(t, identity.New(identity.Config{}))
	kittest.Expect(t, s.Client(), "POST"+users, `{'metadata':{'name':'ann'},'fullName':'Ann Lee'}`, 201)

	kittest.Expect(t, s.As("ann", "z", "a", "z"), "GET"+users+"/~", "", 200, `'fullName':'Ann Lee'`, `'groups':['a','system:authenticated','z']`)
	for _, name := range []string{"bob", "system:serviceaccount:p:robot", "https://issuer/#x"} {
		kittest.Expect(t, s.As(name), "GET"+users+"/~", "", 200, `'name':'`+name+`'`, `'kind':'User'`, "system:authenticated", "!Ann")
	}
	for _, refused := range []string{
		"GET" + users, "GET" + users + "/ann", "DELETE" + users + "/~", "PATCH" + users + "/~", "GET" + users + "?watch=true",
		"GET" + identities, "POST" + groups, "POST" + mappings,
	} {
		kittest.Expect(t, s.As("bob"), refused, "{}", 403)
	}
	kittest.Expect(t, s.As("system:anonymous"), "GET"+users+"/~", "", 403)
}

func TestMapping_LivesInItsTwoEnds(t *testing.T) {
	t.Parallel()
	admin := kittest.Start(t, identity.New(identity.Config{})).Client()
	expect := func(request, body string, code int, fragments ...string) {
		t.Helper()
		kittest.Expect(t, admin, request, body, code, fragments...)
	}
	const toAnn = `{'identity':{'name':'idp:a'},'user':{'name':'ann'}}`
	expect("POST"+mappings, toAnn, 422, "no such identity")
	expect("POST"+identities, `{'providerName':'idp','providerUserName':'a'}`, 201)
	expect("POST"+mappings, toAnn, 422, "no such user")
	expect("POST"+users, `{'metadata':{'name':'ann'},'identities':['idp:other']}`, 201)
	expect("POST"+users, `{'metadata':{'name':'bob'}}`, 201)

	expect("POST"+mappings+"?dryRun=All", toAnn, 201)
	expect("GET"+mappings+"/idp:a", "", 404, "useridentitymappings")
	expect("GET"+users+"/ann", "", 200, "!idp:a")
	expect("POST"+mappings, toAnn, 201, `'name':'idp:a'`, `'kind':'UserIdentityMapping'`)
	expect("POST"+mappings, toAnn, 409)
	expect("GET"+users+"/ann", "", 200, `'identities':['idp:other','idp:a']`)

	expect("PUT"+mappings+"/idp:a", `{'metadata':{'name':'idp:a','resourceVersion':'1'},'identity':{'name':'idp:a'},'user':{'name':'bob'}}`, 409)
	expect("PUT"+mappings+"/idp:a", `{'metadata':{'name':'idp:a'},'identity':{'name':'idp:a'},'user':{'name':'bob'}}`, 200)
	expect("GET"+users+"/ann", "", 200, `'identities':['idp:other']`)
	expect("GET"+mappings+"/idp:a", "", 200, `'name':'bob'`)

	// A new user of the old name is another person, whatever it lists.
	expect("DELETE"+users+"/bob", "", 200)
	expect("POST"+users, `{'metadata':{'name':'bob'},'identities':['idp:a']}`, 201)
	expect("GET"+mappings+"/idp:a", "", 404)

	expect("POST"+mappings, toAnn, 201)
	expect("DELETE"+mappings+"/idp:a", "", 200, `'status':'Success'`)
	expect("GET"+users+"/ann", "", 200, `'identities':['idp:other']`)
	expect("GET"+identities+"/idp:a", "", 200, `!'name':'ann'`)
	expect("DELETE"+mappings+"/idp:a", "", 404)
}
