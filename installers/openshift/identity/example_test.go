package identity_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/identity"
)

// A mapping lets a name at an identity provider sign in as a user.
func Example() {
	srv, err := coretest.New(core.Config{Installers: []installers.APIInstaller{identity.New(identity.Config{})}})
	if err != nil {
		log.Panic(err)
	}
	defer srv.Close()
	post := func(path, body string) (reply unstructured.Unstructured) {
		if err := srv.Client().Call(context.Background(), http.MethodPost, "/apis/user.openshift.io/v1/"+path, json.RawMessage(body), &reply); err != nil {
			log.Panic(err)
		}
		return reply
	}

	post("users", `{"apiVersion": "user.openshift.io/v1", "kind": "User", "metadata": {"name": "alice"}}`)
	id := post("identities", `{"apiVersion": "user.openshift.io/v1", "kind": "Identity", "providerName": "htpasswd", "providerUserName": "a.lee"}`)
	mapping := post("useridentitymappings", `{"apiVersion": "user.openshift.io/v1", "kind": "UserIdentityMapping",
		"identity": {"name": "`+id.GetName()+`"}, "user": {"name": "alice"}}`)

	user, _, _ := unstructured.NestedString(mapping.Object, "user", "name")
	fmt.Println(mapping.GetName(), "signs in as", user)
	// Output: htpasswd:a.lee signs in as alice
}
