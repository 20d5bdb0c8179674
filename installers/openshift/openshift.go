// Package openshift serves the APIs of an OpenShift master, as oc expects them.
// Each area is a package below this one, and can be installed without the rest.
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

// Config holds the settings of each area. The zero value works. It reaches the
// plugin as JSON, so a field that cannot is tagged json:"-".
type Config struct {
	Bootstrap bootstrap.Config
	Projects  projects.Config
	Routes    routes.Config
	Images    images.Config
	Builds    builds.Config
	Legacy    legacy.Config
}

// New returns an installer of every area. Two things belong beside it: workloads.New,
// and oauth.Login among the unprotected installers.
func New(cfg Config) installers.APIInstaller {
	return kit.All(
		bootstrap.New(cfg.Bootstrap),
		identity.New(),
		oauth.New(),
		authorization.New(),
		projects.New(cfg.Projects),
		templates.New(),
		routes.New(cfg.Routes),
		images.New(cfg.Images),
		builds.New(cfg.Builds),
		deployments.New(),
		network.New(),
		legacy.New(cfg.Legacy),
	)
}
