package openshift_test

import (
	"log"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/bootstrap"
	"github.com/outrigger-project/outrigger/installers/openshift/identity"
	"github.com/outrigger-project/outrigger/installers/openshift/login"
	"github.com/outrigger-project/outrigger/installers/openshift/oauth"
	"github.com/outrigger-project/outrigger/installers/openshift/projects"
)

// A server with logins and projects, and no other area.
func Example_chosenAreas() {
	srv, err := core.New(core.Config{
		DataDir: "data",
		Installers: []installers.APIInstaller{
			bootstrap.New(bootstrap.Config{}), identity.New(identity.Config{}), oauth.New(oauth.Config{}), projects.New(projects.Config{}),
		},
		UnprotectedInstallers: []installers.APIInstaller{login.New(login.Config{HTPasswdFile: "users.htpasswd"})},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer srv.Close()
}
