package core

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/changes"
	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/crd"
	"github.com/outrigger-project/outrigger/core/internal/expiry"
	"github.com/outrigger-project/outrigger/core/internal/gc"
	"github.com/outrigger-project/outrigger/core/internal/install"
	"github.com/outrigger-project/outrigger/core/internal/namespaces"
	"github.com/outrigger-project/outrigger/core/internal/quota"
	"github.com/outrigger-project/outrigger/core/internal/rbac"
	"github.com/outrigger-project/outrigger/core/internal/reconcile"
	"github.com/outrigger-project/outrigger/core/internal/reviews"
	"github.com/outrigger-project/outrigger/core/internal/router"
	"github.com/outrigger-project/outrigger/core/internal/services"
	"github.com/outrigger-project/outrigger/core/internal/trial"
	"github.com/outrigger-project/outrigger/core/internal/webhook/admission"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/kube"
)

// openAPIs builds the write pipeline, and installs what runs in this process.
// Stages run in the order in which they are added here.
func (s *Server) openAPIs(ctx context.Context) (err error) {
	st, cat, reg, log := s.store, s.catalog, s.registry, s.cfg.Logger
	s.installed, err = install.New(ctx, install.Config{
		Store: st, Catalog: cat, SetAuthenticators: s.authenticator.Set, Reserved: router.Reserved, URL: s.URL(), Log: log,
	})
	if err != nil {
		return err
	}
	if err := s.installBuiltIn(ctx, "kubernetes", installers.APIInstallFunc(s.installKubernetes)); err != nil {
		return err
	}
	// These come before the stored definitions, so that none can keep them from starting.
	if err := s.installEmbedders(ctx); err != nil {
		return err
	}

	namespaces.Enforce(reg)
	if s.authorizer, err = rbac.New(ctx, st, reg, log); err != nil {
		return err
	}
	if err := services.Register(reg, netip.MustParsePrefix(s.cfg.ServiceClusterIPRange)); err != nil {
		return err
	}
	s.installed.Admit(reg)
	webhooks, err := admission.New(ctx, admission.Config{
		Store: st, Catalog: cat, Registry: reg, Caller: &s.caller, Authorize: s.authorize, Log: log,
	})
	if err != nil {
		return err
	}
	definitions, err := crd.New(ctx, crd.Config{
		Store: st, Catalog: cat, Registry: reg, Caller: &s.caller, GroupOwner: s.installed.GroupOwner, Log: log,
	})
	if err != nil {
		return err
	}

	quotas := quota.New(st, cat, reg, log)
	if s.trials, err = trial.New(ctx, trial.Config{Store: st, Registry: reg, Recount: quotas.Recount, Shared: s.etcd != nil, Log: log}); err != nil {
		return err
	}

	s.followers = []controller.Loop{s.authorizer.Run, webhooks.Run, definitions.Run, s.trials.Follow}
	s.controllers.work = s.alone("controllers",
		gc.New(st, cat, reg, log).Run, namespaces.NewDeleter(st, cat, reg, time.Now, log).Run,
		s.authorizer.RunAggregation, quotas.Run,
	)
	s.workers = []controller.Loop{
		s.trials.AfterRestoring(s.alone("reconcilers",
			reconcile.New(st, cat, reg, log).Run, expiry.New(st, cat, reg, time.Now, log).Run, s.installed.RunObservers, s.history.Run)),
		s.trials.AfterRestoring(s.installed.RunTasks),
		s.trials.Run,
	}

	return errors.Join(
		s.installBuiltIn(ctx, "definitions", definitions),
		s.installBuiltIn(ctx, "webhooks", webhooks),
		s.installBuiltIn(ctx, "changes", &changes.API{Catalog: cat, Registry: reg, Keeper: s.trials, Authorize: s.authorize}),
		s.installBuiltIn(ctx, "reviews", reviews.New(reviews.Config{Token: s.authenticator.Token, Authorize: s.review, Rules: s.rules})),
	)
}

func (s *Server) installBuiltIn(ctx context.Context, name string, installer installers.APIInstaller) error {
	return s.install(ctx, install.Request{Source: catalog.Source{Origin: catalog.BuiltIn, Name: name}, Installer: installer})
}

func (s *Server) install(ctx context.Context, req install.Request) error {
	req.Client, req.User = s.client, serverUser
	if err := s.installed.Install(ctx, req); err != nil {
		return fmt.Errorf("install %s: %w", req.Source, err)
	}
	return nil
}

// installKubernetes adds the subresources that need more than an installer is given.
func (s *Server) installKubernetes(ctx context.Context, c *installers.Container) ([]string, error) {
	lines, err := kube.New().InstallAPI(ctx, c)
	for i := range c.Resources {
		switch r := &c.Resources[i]; r.GroupResource() {
		case corev1.Resource("namespaces"):
			r.Subresources = append(r.Subresources, namespaces.Finalize(s.registry))
		case corev1.Resource("serviceaccounts"):
			r.Subresources = append(r.Subresources, s.tokens.Subresource())
		}
	}
	return lines, err
}

func (s *Server) installEmbedders(ctx context.Context) error {
	for i, installer := range slices.Concat(s.cfg.Installers, s.cfg.UnprotectedInstallers) {
		req := install.Request{Source: catalog.Source{Origin: catalog.Installer, Name: strconv.Itoa(i + 1)}, Installer: installer}
		if i >= len(s.cfg.Installers) {
			req.Installer, req.Unprotected = withoutResources(installer), func(string) bool { return true }
		}
		if err := s.install(ctx, req); err != nil {
			return err
		}
	}
	return nil
}

func withoutResources(installer installers.APIInstaller) installers.APIInstallFunc {
	return func(ctx context.Context, c *installers.Container) ([]string, error) {
		lines, err := installer.InstallAPI(ctx, c)
		if err == nil && len(c.Resources) > 0 {
			err = errors.New("resources are always protected; add them through Config.Installers")
		}
		return lines, err
	}
}
