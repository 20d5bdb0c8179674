package openshift_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift"
	"github.com/outrigger-project/outrigger/installers/openshift/bootstrap"
	"github.com/outrigger-project/outrigger/installers/openshift/identity"
	"github.com/outrigger-project/outrigger/installers/openshift/login"
	"github.com/outrigger-project/outrigger/installers/openshift/oauth"
	"github.com/outrigger-project/outrigger/installers/openshift/projects"
	"github.com/outrigger-project/outrigger/installers/workloads"
)

// Every area, as outrigger serve --enable openshift has them.
func Example() {
	srv, err := coretest.New(core.Config{
		Installers:            []installers.APIInstaller{workloads.New(workloads.Config{}), openshift.New(openshift.Config{})},
		UnprotectedInstallers: []installers.APIInstaller{login.New(login.Config{HTPasswdFile: htpasswdFile})},
	})
	if err != nil {
		log.Panic(err)
	}
	defer srv.Close()

	fmt.Println(groupsOf(srv.Client()))
	// Output: [apps authorization build image network oauth project route security template user]
}

// A server with logins and projects, and no other area.
func Example_chosenAreas() {
	cfg := core.Config{
		Installers: []installers.APIInstaller{
			bootstrap.New(bootstrap.Config{}),
			identity.New(identity.Config{}),
			oauth.New(oauth.Config{}),
			projects.New(projects.Config{}),
		},
		UnprotectedInstallers: []installers.APIInstaller{login.New(login.Config{HTPasswdFile: htpasswdFile})},
	}
	srv, err := coretest.New(cfg)
	if err != nil {
		log.Panic(err)
	}
	defer srv.Close()

	fmt.Println(groupsOf(srv.Client()))
	// Output: [oauth project security user]
}

const htpasswdFile = "login/testdata/users.htpasswd"

// groupsOf returns the first label of each of OpenShift's API groups that is served.
func groupsOf(client *installers.Client) (labels []string) {
	var served metav1.APIGroupList
	if err := client.Call(context.Background(), http.MethodGet, "/apis", nil, &served); err != nil {
		log.Panic(err)
	}
	for _, group := range served.Groups {
		if label, ok := strings.CutSuffix(group.Name, ".openshift.io"); ok {
			labels = append(labels, label)
		}
	}
	slices.Sort(labels)
	return labels
}
