package oauth_test

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log"
	"net/http"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/identity"
	"github.com/outrigger-project/outrigger/installers/openshift/oauth"
)

// An administrator issues a token, of which the server is told only a hash.
func Example() {
	srv, err := coretest.New(core.Config{Installers: []installers.APIInstaller{
		identity.New(identity.Config{}),
		oauth.New(oauth.Config{}),
	}})
	if err != nil {
		log.Panic(err)
	}
	defer srv.Close()
	post := func(path, body string) (reply unstructured.Unstructured) {
		if err := srv.Client().Call(context.Background(), http.MethodPost, "/apis/"+path, json.RawMessage(body), &reply); err != nil {
			log.Panic(err)
		}
		return reply
	}

	secret := rand.Text()
	hash := sha256.Sum256([]byte(secret))
	alice := post("user.openshift.io/v1/users", `{"apiVersion": "user.openshift.io/v1", "kind": "User", "metadata": {"name": "alice"}}`)
	post("oauth.openshift.io/v1/oauthaccesstokens", `{"apiVersion": "oauth.openshift.io/v1", "kind": "OAuthAccessToken",
		"metadata": {"name": "`+oauth.TokenPrefix+base64.RawURLEncoding.EncodeToString(hash[:])+`"},
		"userName": "alice", "userUID": "`+string(alice.GetUID())+`", "clientName": "panel", "redirectURI": "/", "expiresIn": 3600}`)

	review := post("authentication.k8s.io/v1/tokenreviews", `{"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview",
		"spec": {"token": "`+oauth.TokenPrefix+secret+`"}}`)
	owner, _, _ := unstructured.NestedMap(review.Object, "status", "user")
	fmt.Println(owner["username"], owner["groups"])
	// Output: alice [system:authenticated:oauth system:authenticated]
}
