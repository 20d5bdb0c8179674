package projects_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/projects"
)

// A request makes a namespace, with its requester as admin.
func Example() {
	srv, err := coretest.New(core.Config{Installers: []installers.APIInstaller{projects.New(projects.Config{})}})
	if err != nil {
		log.Panic(err)
	}
	defer srv.Close()
	ctx := context.Background()

	request := json.RawMessage(`{"apiVersion": "project.openshift.io/v1", "kind": "ProjectRequest",
		"metadata": {"name": "shop"}, "displayName": "The shop"}`)
	var project metav1.PartialObjectMetadata
	if err := srv.Client().Call(ctx, http.MethodPost, "/apis/project.openshift.io/v1/projectrequests", request, &project); err != nil {
		log.Panic(err)
	}
	admins, err := installers.ClientFor[rbacv1.RoleBinding](srv.Client(), "rbac.authorization.k8s.io/v1", "rolebindings").In("shop").Get(ctx, "admin")
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(project.Annotations["openshift.io/display-name"], "is run by", admins.Subjects[0].Name)
	// Output: The shop is run by system:apiserver
}
