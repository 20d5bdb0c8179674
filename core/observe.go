package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/audit"
	"github.com/outrigger-project/outrigger/core/internal/connlimit"
	"github.com/outrigger-project/outrigger/core/internal/metrics"
	"github.com/outrigger-project/outrigger/core/internal/profiling"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/store"
)

// AuditConfig describes the audit log. The zero value keeps none.
type AuditConfig struct {
	// Path is the log's file, or "-" for standard output.
	Path string
	// MaxSize is the size, in MiB, at which the file becomes a backup, and MaxBackups
	// how many of those are kept. The defaults are 10 and 3.
	MaxSize, MaxBackups int
	// PolicyFile holds an audit.k8s.io/v1 Policy, with the levels None and Metadata. By
	// default the log has changes, streams, refusals, impersonation and reads of Secrets.
	PolicyFile string
}

// MetricsConfig says what the server tells of its own workings, beside /metrics.
type MetricsConfig struct {
	// Profiling serves Go's profiles below /debug/pprof/, to those whose roles allow it.
	Profiling bool
}

// ConnectionsConfig bounds the connections to the server's own listener. At a limit,
// whoever holds the most loses one. A negative value means no bound.
type ConnectionsConfig struct {
	// Max counts all of them, and MaxPerSource those of one IP address. The defaults
	// are 2048 and 1024.
	Max, MaxPerSource int
}

const (
	standardOutput  = "-"
	maxAuditSize    = 1 << 20
	maxAuditBackups = 1000
)

func (c *Config) completeObservers() (err error) {
	c.Connections.Max, c.Connections.MaxPerSource = cmp.Or(c.Connections.Max, 2048), cmp.Or(c.Connections.MaxPerSource, 1024)
	switch a := &c.Audit; {
	case a.Path == "" && *a != AuditConfig{}:
		return errors.New("the audit log has settings but no path; name its file")
	case a.Path == standardOutput && (a.MaxSize != 0 || a.MaxBackups != 0):
		return errors.New("an audit log on standard output has neither a size nor backups; leave those unset, or name a file")
	case a.MaxSize < 0 || a.MaxSize > maxAuditSize:
		return fmt.Errorf("the audit log's size is %d MiB; give one from 1 to %d", a.MaxSize, maxAuditSize)
	case a.MaxBackups < 0 || a.MaxBackups > maxAuditBackups:
		return fmt.Errorf("the audit log has %d backups; give from 1 to %d", a.MaxBackups, maxAuditBackups)
	case a.Path != "" && a.Path != standardOutput:
		a.MaxSize, a.MaxBackups = cmp.Or(a.MaxSize, 10), cmp.Or(a.MaxBackups, 3)
		if a.Path, err = filepath.Abs(a.Path); err != nil {
			return fmt.Errorf("find the working directory: %w", err)
		}
	}
	return nil
}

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
		if s.cfg.Metrics.Profiling {
			c.Routes, lines = append(c.Routes, profiling.Routes()...), append(lines, "profiles at "+profiling.Root)
		}
		return lines, nil
	}))
}

// openAudit returns nil if the server keeps no audit log.
func (s *Server) openAudit() (_ *audit.Log, err error) {
	own, cfg := s.cfg.Audit, audit.Config{Confidential: s.confidential, Self: "system:apiserver"}
	if own.Path == "" {
		return nil, nil
	}
	if own.PolicyFile != "" {
		if cfg.Policy, err = audit.ReadPolicy(own.PolicyFile); err != nil {
			return nil, err
		}
	}
	var out io.WriteCloser = leftOpen{os.Stdout}
	if own.Path != standardOutput {
		if out, err = audit.OpenFile(own.Path, int64(own.MaxSize)<<20, own.MaxBackups); err != nil {
			return nil, err
		}
	}
	cfg.Log = audit.NewLog(out, s.cfg.Logger)
	s.observers.auditor, s.closers = audit.New(cfg), append(s.closers, cfg.Log.Close)
	return cfg.Log, nil
}

type leftOpen struct{ io.Writer }

func (leftOpen) Close() error { return nil }

func (s *Server) confidential(info *request.Info) bool {
	r := s.catalog.Table().Resource(schema.GroupResource{Group: info.Group, Resource: info.Resource})
	return r != nil && audit.Confidential(r)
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
