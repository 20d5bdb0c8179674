// Package bootstrap creates what an OpenShift master starts with: the default
// roles and bindings, the security context constraints, the shared and the
// infrastructure namespace, and the service accounts of each project.
//
// Each is created once. What an administrator then changes or deletes stays so.
package bootstrap

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

const (
	// shared holds the templates and image streams that everybody may use.
	shared = "openshift"
	// infra holds this package's notes of what it has created.
	infra = "openshift-infra"
)

// Config adjusts the default grants. The zero value works.
type Config struct {
	_ [0]func() // not comparable, so that it can gain any field

	// AnonymousWebhooks lets callers without credentials reach build webhooks.
	AnonymousWebhooks bool
}

// New returns the installer of the defaults and of security context constraints. It
// grants roles, so as a plugin it needs every right.
func New(cfg Config) installers.APIInstaller {
	return installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		a := newAPI(c)
		c.Tasks = append(c.Tasks, installers.Task{Name: "bootstrap", Run: func(ctx context.Context) error {
			if err := a.setAnonymousWebhooks(ctx, cfg.AnonymousWebhooks); err != nil {
				return err
			}
			return a.createDefaults(ctx)
		}})
		c.Admission = append(c.Admission, installers.Admission{
			Name: "defaults", Resources: []schema.GroupResource{{Group: oauth, Resource: "oauthaccesstokens"}}, Validate: a.precedeLogin,
		})
		c.Observers = append(c.Observers, installers.Observer{
			Name: "project service accounts", Resource: corev1.SchemeGroupVersion.WithResource("namespaces"), Changed: a.furnish,
		})
		return kit.Add(c, constraints().Stored(kit.Hooks[securityContextConstraints]{Validate: validateConstraints}))
	})
}
