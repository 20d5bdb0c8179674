// Package admission sends writes to the webhooks that the stored Mutating- and
// ValidatingWebhookConfigurations name.
package admission

import (
	"context"
	"log/slog"
	"sync"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/mirror"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/webhook"
	"github.com/outrigger-project/outrigger/core/internal/webhook/condition"
	"github.com/outrigger-project/outrigger/core/internal/webhook/configuration"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/store"
)

// Config is what Webhooks needs. Every field is required.
type Config struct {
	Store    store.Store
	Catalog  *catalog.Catalog
	Registry *registry.Registry
	Caller   *webhook.Caller
	// Authorize answers for the authorizer variable of match conditions.
	Authorize filters.Authorizer
	Log       *slog.Logger
}

// Webhooks is webhook admission. It is also the APIInstaller of the two
// configuration kinds.
type Webhooks struct {
	cfg        Config
	conditions *condition.Compiler
	mutating   *hookSet
	validating *hookSet
	mirrors    []*mirror.Mirror
}

// New loads the stored configurations, and adds its stages to the registry.
// Writes of configurations wait for Run.
func New(ctx context.Context, cfg Config) (*Webhooks, error) {
	conditions := condition.NewCompiler(cfg.Authorize)
	a := &Webhooks{cfg: cfg, conditions: conditions, mutating: newHookSet(conditions, cfg.Log), validating: newHookSet(conditions, cfg.Log)}
	for plural, set := range map[string]*hookSet{configuration.Mutating: a.mutating, configuration.Validating: a.validating} {
		m, err := mirror.Load(ctx, cfg.Store, plural+"."+configuration.Group, set.apply)
		if err != nil {
			return nil, err
		}
		cfg.Registry.Await(m)
		a.mirrors = append(a.mirrors, m)
	}
	cfg.Registry.Use(registry.Mutate, a.mutate)
	cfg.Registry.Use(registry.Validate, a.validate)
	cfg.Registry.Use(registry.Validate, a.warnOfVirtual)
	return a, nil
}

// InstallAPI describes the two configuration kinds.
func (a *Webhooks) InstallAPI(_ context.Context, c *installers.Container) ([]string, error) {
	c.Resources = append(c.Resources, configuration.Resources(a.conditions)...)
	return []string{"admission webhooks at /apis/" + configuration.Group + "/v1"}, nil
}

// Run follows changes of the configurations until ctx ends or the store fails.
func (a *Webhooks) Run(ctx context.Context) error {
	var loops []controller.Loop
	for _, m := range a.mirrors {
		loops = append(loops, m.Run)
	}
	return controller.Run(ctx, loops...)
}

// validate calls the matching webhooks at once, and returns the refusal of the
// first in order.
func (a *Webhooks) validate(ctx context.Context, w *registry.Write) error {
	var calls []*call
	for _, h := range a.validating.reviewing(w) {
		c, err := a.match(ctx, h, w)
		if err != nil {
			return err
		}
		if c != nil {
			calls = append(calls, c)
		}
	}
	if len(calls) == 0 {
		return nil
	}
	errs := make([]error, len(calls))
	var running sync.WaitGroup
	for i, c := range calls {
		running.Go(func() {
			_, err := a.send(ctx, c)
			errs[i] = a.applyFailurePolicy(ctx, c.hook, w, err)
		})
	}
	running.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
