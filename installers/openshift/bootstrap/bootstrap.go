// Package bootstrap creates what an OpenShift master starts with.
package bootstrap

import (
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

// Config adjusts the default grants.
type Config struct {
	// AnonymousWebhooks lets callers without credentials reach build webhooks.
	AnonymousWebhooks bool
}

// New returns the installer.
func New(Config) installers.APIInstaller { return kit.All() }
