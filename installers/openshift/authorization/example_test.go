package authorization_test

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
	"github.com/outrigger-project/outrigger/installers/openshift/authorization"
)

// A binding that is written in OpenShift's form is one of RBAC's, and a review asks RBAC.
func Example() {
	srv, err := coretest.New(core.Config{Installers: []installers.APIInstaller{authorization.New(authorization.Config{})}})
	if err != nil {
		log.Panic(err)
	}
	defer srv.Close()
	const api = "/apis/authorization.openshift.io/v1/namespaces/default/"
	post := func(path, body string) (reply unstructured.Unstructured) {
		if err := srv.Client().Call(context.Background(), http.MethodPost, api+path, json.RawMessage(body), &reply); err != nil {
			log.Panic(err)
		}
		return reply
	}

	post("rolebindings", `{"apiVersion": "authorization.openshift.io/v1", "kind": "RoleBinding",
		"metadata": {"name": "owners"}, "roleRef": {"name": "cluster-admin"}, "userNames": ["alice"]}`)
	for _, user := range []string{"alice", "bob"} {
		review := post("localsubjectaccessreviews", `{"apiVersion": "authorization.openshift.io/v1", "kind": "LocalSubjectAccessReview",
			"user": "`+user+`", "verb": "delete", "resource": "secrets"}`)
		fmt.Println(user, "may delete secrets:", review.Object["allowed"])
	}
	// Output:
	// alice may delete secrets: true
	// bob may delete secrets: false
}
