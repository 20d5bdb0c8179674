package oauth

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/outrigger-project/outrigger/installers/openshift/identity"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/credential"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit/kittest"
)

const (
	oauthAPI = " /apis/oauth.openshift.io/v1/"
	userAPI  = " /apis/user.openshift.io/v1/"
	whoAmI   = "GET" + userAPI + "users/~"
)

// env is a server with the users ann and bob.
type env struct {
	kittest.Server
	t *testing.T
}

func start(t *testing.T) env {
	t.Helper()
	t.Parallel()
	e := env{kittest.Start(t, identity.New(identity.Config{}), New(Config{})), t}
	for _, name := range []string{"ann", "bob"} {
		e.admin("POST"+userAPI+"users", `{'metadata':{'name':'`+name+`'}}`, http.StatusCreated)
	}
	return e
}

// admin is kittest.Expect for the administrator.
func (e env) admin(request, body string, code int, fragments ...string) string {
	e.t.Helper()
	return kittest.Expect(e.t, e.Client(), request, body, code, fragments...)
}

// issue has the administrator store a user's token, with further fields.
func (e env) issue(name, fields string, code int, fragments ...string) bearer {
	e.t.Helper()
	owner, err := credential.NewRecords(e.Client()).Users.Get(e.t.Context(), name)
	if err != nil {
		e.t.Fatal(err)
	}
	b := bearer{e, credential.NewSecret()}
	e.admin("POST"+oauthAPI+"oauthaccesstokens", fmt.Sprintf(`{'metadata':{'name':'%s'},'clientName':'c','userName':'%s','userUID':'%s','redirectURI':'/x'%s}`,
		credential.NameOf(b.token), name, owner.UID, fields), code, fragments...)
	return b
}

// bearer is whoever shows a token.
type bearer struct {
	env   env
	token string
}

func (b bearer) expect(request string, code int, fragments ...string) {
	b.env.t.Helper()
	kittest.Expect(b.env.t, b.env.WithToken(b.token), request, "", code, fragments...)
}

func (b bearer) record() string { return oauthAPI + "oauthaccesstokens/" + credential.NameOf(b.token) }
