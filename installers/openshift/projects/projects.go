// Package projects serves project.openshift.io: namespaces as each user sees them,
// and the requests by which users make their own.
//
// The bootstrap area lets users make those requests, and a Config.RequestTemplate
// needs the templates area.
package projects

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

// Config adjusts project requests. The zero value works.
type Config struct {
	_ [0]func() // not comparable, so that it can gain any field

	// RequestTemplate is the NAMESPACE/NAME of the Template that a requested project
	// is made from, with the installer's own rights. By default the project holds one
	// binding, which makes the requester its admin.
	RequestTemplate string
	// RequestMessage is what oc shows to a user who may not request a project.
	RequestMessage string
}

// Validate reports a setting that New's installer would refuse.
func (cfg Config) Validate() error {
	namespace, name, _ := strings.Cut(cfg.RequestTemplate, "/")
	if cfg.RequestTemplate != "" && len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("%q is not the NAMESPACE/NAME of a template, such as default/project-request", cfg.RequestTemplate)
	}
	return nil
}

// New returns the installer of projects and project requests.
func New(cfg Config) installers.APIInstaller {
	return installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		if err := cfg.Validate(); err != nil {
			return nil, fmt.Errorf("set the template for project requests: %w", err)
		}
		all := newStorage(c)
		return kit.Add(c, all.resource(), (&requests{Config: cfg, projects: all, log: c.Log}).resource())
	})
}
