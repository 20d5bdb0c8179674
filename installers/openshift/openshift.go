// Package openshift serves the APIs of an OpenShift master, as oc expects them.
//
// New installs them all. To pick some, use the packages below this one: each is an
// area, whose New takes its Config, and whose comment names the others that it needs.
package openshift

import (
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/authorization"
	"github.com/outrigger-project/outrigger/installers/openshift/bootstrap"
	"github.com/outrigger-project/outrigger/installers/openshift/builds"
	"github.com/outrigger-project/outrigger/installers/openshift/deployments"
	"github.com/outrigger-project/outrigger/installers/openshift/identity"
	"github.com/outrigger-project/outrigger/installers/openshift/images"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
	"github.com/outrigger-project/outrigger/installers/openshift/legacy"
	"github.com/outrigger-project/outrigger/installers/openshift/network"
	"github.com/outrigger-project/outrigger/installers/openshift/oauth"
	"github.com/outrigger-project/outrigger/installers/openshift/projects"
	"github.com/outrigger-project/outrigger/installers/openshift/routes"
	"github.com/outrigger-project/outrigger/installers/openshift/templates"
)

// Config holds the settings of the areas that have any. The zero value works. It can
// travel to a plugin as JSON, but for the functions in it.
type Config struct {
	Bootstrap bootstrap.Config
	Projects  projects.Config
	Routes    routes.Config
	Images    images.Config
	Builds    builds.Config
	Legacy    legacy.Config
}

// New returns an installer of every area but login, which belongs among the
// unprotected installers. Deployment configs need the package workloads beside it.
func New(cfg Config) installers.APIInstaller {
	return kit.All(
		bootstrap.New(cfg.Bootstrap),
		identity.New(identity.Config{}),
		oauth.New(oauth.Config{}),
		authorization.New(authorization.Config{}),
		projects.New(cfg.Projects),
		templates.New(templates.Config{}),
		routes.New(cfg.Routes),
		images.New(cfg.Images),
		builds.New(cfg.Builds),
		deployments.New(deployments.Config{}),
		network.New(network.Config{}),
		legacy.New(cfg.Legacy),
	)
}
