package core

import (
	"context"

	"github.com/outrigger-project/outrigger/core/internal/audit"
	"github.com/outrigger-project/outrigger/core/internal/connlimit"
	"github.com/outrigger-project/outrigger/core/internal/metrics"
	"github.com/outrigger-project/outrigger/core/internal/profiling"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/store"
)

type observers struct {
	connections *connlimit.Limiter
	commits     *metrics.Commits
	requests    *metrics.Requests
	auditor     *audit.Auditor // nil without an audit log
}

// measured returns the store with its commits timed.
func (s *Server) measured(inner store.Store) store.Store { return s.commits().Of(inner) }

func (s *Server) commits() *metrics.Commits {
	if s.observers.commits == nil {
		s.observers.commits = metrics.NewCommits()
	}
	return s.observers.commits
}

func (s *Server) openObservers(ctx context.Context) error {
	log, err := s.openAudit()
	if err != nil {
		return err
	}
	s.observers.requests = metrics.NewRequests(s.catalog)
	figures := metrics.Handler{
		Requests: s.observers.requests, Commits: s.commits(), Connections: s.observers.connections, Audit: log,
		Catalog: s.catalog, Store: s.store, Client: s.client, Version: Version(),
	}
	if s.local != nil {
		figures.StoreStatus = s.local.Status
	}
	return s.installBuiltIn(ctx, "monitoring", installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		c.Routes = append(c.Routes, figures.Route())
		lines := []string{"metrics at /metrics"}
		if s.cfg.Profiling {
			c.Routes, lines = append(c.Routes, profiling.Routes()...), append(lines, "profiles at "+profiling.Root)
		}
		return lines, nil
	}))
}

// observe adds the metrics, the audit log and the count of connections to the filter chain.
func (s *Server) observe(chain filters.Config) filters.Config {
	chain.OuterFilters = append(chain.OuterFilters, s.observers.requests.Observe)
	authorized := []filters.Filter{connlimit.Claim}
	if auditor := s.observers.auditor; auditor != nil {
		chain.OuterFilters, authorized = append(chain.OuterFilters, auditor.Observe), append(authorized, auditor.Admit)
	}
	chain.InnerFilters = append(authorized, chain.InnerFilters...)
	return chain
}
