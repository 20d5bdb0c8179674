package login_test

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/url"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/identity"
	"github.com/outrigger-project/outrigger/installers/openshift/login"
	"github.com/outrigger-project/outrigger/installers/openshift/oauth"
)

// The two requests of oc login -u alice -p wonderland.
func Example() {
	srv, err := coretest.New(core.Config{
		Installers:            []installers.APIInstaller{identity.New(identity.Config{}), oauth.New(oauth.Config{})},
		UnprotectedInstallers: []installers.APIInstaller{login.New(login.Config{HTPasswdFile: "testdata/users.htpasswd"})},
	})
	if err != nil {
		log.Panic(err)
	}
	defer srv.Close()
	const client = "openshift-challenging-client"
	verifier := rand.Text() + rand.Text()
	challenge := sha256.Sum256([]byte(verifier))

	// The password buys a code, in the address that the reply redirects to.
	req, err := http.NewRequest(http.MethodGet, srv.URL()+"/oauth/authorize?"+url.Values{
		"client_id": {client}, "response_type": {"code"},
		"code_challenge": {base64.RawURLEncoding.EncodeToString(challenge[:])}, "code_challenge_method": {"S256"},
	}.Encode(), nil)
	if err != nil {
		log.Panic(err)
	}
	req.SetBasicAuth("alice", "wonderland")
	req.Header.Set("X-CSRF-Token", "1")
	landing, err := srv.HTTPClient().Do(req)
	if err != nil {
		log.Panic(err)
	}
	defer landing.Body.Close()

	// The code buys a token.
	reply, err := srv.HTTPClient().PostForm(srv.URL()+"/oauth/token", url.Values{
		"client_id": {client}, "grant_type": {"authorization_code"},
		"code": {landing.Request.URL.Query().Get("code")}, "code_verifier": {verifier},
	})
	if err != nil {
		log.Panic(err)
	}
	defer reply.Body.Close()
	var token struct {
		Secret    string `json:"access_token"`
		ExpiresIn int    `json:"expires_in"`
	}
	if err := json.NewDecoder(reply.Body).Decode(&token); err != nil {
		log.Panic(err)
	}
	fmt.Printf("%.7s... lasts %d seconds\n", token.Secret, token.ExpiresIn)
	// Output: sha256~... lasts 86400 seconds
}
