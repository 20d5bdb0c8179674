// Package install runs installers, and puts what they add into service. Built-in
// APIs, an embedder's installers and plugins all come this way.
package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/mirror"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/store"
)

// Config is what a Set works with. Every field but URL is required.
type Config struct {
	Store   store.Store
	Catalog *catalog.Catalog
	// SetAuthenticators replaces those of one owner.
	SetAuthenticators func(owner string, authenticators []installers.Authenticator) error
	// Reserved reports whether a path is the server's own.
	Reserved func(path string) bool
	// URL is the server's, for the log.
	URL string
	Log *slog.Logger
}

// Set is the installers that are in service.
type Set struct {
	cfg    Config
	groups *groups
	// active is replaced whole, in the order in which admission runs.
	active atomic.Pointer[[]*installation]

	mu sync.Mutex // serializes changes
	// working is the context of tasks, from when they may run.
	working context.Context
	// observing is the present run of RunObservers, if any.
	observing *observing
}

// Request asks for an installer to be put into service.
type Request struct {
	Source    catalog.Source
	Installer installers.APIInstaller
	// Client is what the installer calls the API with.
	Client *installers.Client
	// User is the name under which it does.
	User string
	// Unprotected picks the routes that need no credentials. It may be nil.
	Unprotected func(path string) bool
	// Grant, if set, is told the installer's API groups just before they are served.
	Grant func(groups []string)
}

// New returns an empty set.
func New(ctx context.Context, cfg Config) (*Set, error) {
	groups, err := loadGroups(ctx, cfg.Store, cfg.Log)
	if err != nil {
		return nil, err
	}
	s := &Set{cfg: cfg, groups: groups}
	s.active.Store(&[]*installation{})
	return s, nil
}

// Admit adds the installers' admission hooks to the end of reg's phases.
func (s *Set) Admit(reg *registry.Registry) {
	reg.Use(registry.Mutate, s.mutate)
	reg.Use(registry.Validate, s.validate)
}

// Groups returns the mirror that brings in other servers' claims to API groups.
// It needs to run only if the store is shared.
func (s *Set) Groups() *mirror.Mirror { return s.groups.mirror }

// Install puts an installer into service, in place of any from the same source.
// If it fails, the old one stays.
func (s *Set) Install(ctx context.Context, req Request) error {
	next := &installation{source: req.Source, Container: installers.Container{Client: req.Client, ClientUser: req.User, Log: s.logOf(req.Source)}}
	lines, err := req.Installer.InstallAPI(ctx, &next.Container)
	var old *installation
	if err == nil {
		old, err = s.activate(ctx, next, req)
	}
	if err != nil {
		return errors.Join(err, next.takeDown(ctx))
	}
	for _, line := range lines {
		next.Log.Info("serving " + s.withURL(line))
	}
	if old != nil {
		if err := old.takeDown(ctx); err != nil {
			next.Log.Warn("the replaced version did not clean up", "error", err)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.working != nil && slices.Contains(*s.active.Load(), next) {
		next.startTasks(s.working)
	}
	if s.observing != nil {
		s.observing.start(next)
	}
	return nil
}

func (s *Set) logOf(source catalog.Source) *slog.Logger {
	if source.Origin == catalog.Plugin {
		return s.cfg.Log.With("plugin", source.Name)
	}
	return s.cfg.Log
}

// withURL completes the path that a line ends in.
func (s *Set) withURL(line string) string {
	if last := strings.LastIndexByte(line, ' ') + 1; strings.HasPrefix(line[last:], "/") {
		return line[:last] + s.cfg.URL + line[last:]
	}
	return line
}

func (s *Set) activate(ctx context.Context, next *installation, req Request) (old *installation, _ error) {
	if err := s.check(next); err != nil {
		return nil, err
	}
	entry := catalog.Entry{Resources: next.Resources, Aliases: next.PathAliases}
	for _, route := range next.Routes {
		entry.Routes = append(entry.Routes, catalog.Route{Route: route, Unprotected: req.Unprotected != nil && req.Unprotected(route.Path)})
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	change := map[catalog.Source]catalog.Entry{next.source: entry}
	checkFree := func() error { return s.groups.checkFree(s.cfg.Catalog.Table(), next.source, next.Resources) }
	if err := checkFree(); err != nil {
		return nil, err
	}
	if err := s.cfg.Catalog.Check(change); err != nil {
		return nil, err
	}
	old = s.find(next.source)
	if err := s.cfg.SetAuthenticators(next.source.String(), next.Authenticators); err != nil {
		return nil, err
	}
	err := s.groups.retrying(ctx, func() error {
		if err := checkFree(); err != nil {
			return err
		}
		return s.groups.claim(ctx, next.source, next.Resources)
	})
	if err == nil {
		if req.Grant != nil {
			req.Grant(groupsOf(next.Resources))
		}
		err = s.cfg.Catalog.Set(change)
	}
	if err != nil {
		return nil, errors.Join(err, s.cfg.SetAuthenticators(next.source.String(), cmp.Or(old, &installation{}).Authenticators))
	}
	s.replace(old, next)
	return old, nil
}

// Uninstall takes a source out of service. Its objects and groups stay its own.
func (s *Set) Uninstall(ctx context.Context, source catalog.Source) error {
	s.mu.Lock()
	old := s.find(source)
	s.replace(old, nil)
	err := errors.Join(s.cfg.Catalog.Set(map[catalog.Source]catalog.Entry{source: {}}), s.cfg.SetAuthenticators(source.String(), nil))
	s.mu.Unlock()
	if old == nil {
		return err
	}
	return errors.Join(err, old.takeDown(ctx))
}

func (s *Set) find(source catalog.Source) *installation {
	active := *s.active.Load()
	if i := slices.IndexFunc(active, func(in *installation) bool { return in.source == source }); i >= 0 {
		return active[i]
	}
	return nil
}

// replace keeps plugins last and by name, whichever of them started first.
func (s *Set) replace(old, next *installation) {
	active := slices.DeleteFunc(slices.Clone(*s.active.Load()), func(in *installation) bool { return in == old })
	if next != nil {
		active = append(active, next)
	}
	slices.SortStableFunc(active, func(a, b *installation) int { return cmp.Compare(pluginName(a.source), pluginName(b.source)) })
	s.active.Store(&active)
}

// RunTasks runs the installers' tasks, later ones' too, until ctx ends.
func (s *Set) RunTasks(ctx context.Context) error {
	s.mu.Lock()
	s.working = ctx
	for _, in := range *s.active.Load() {
		in.startTasks(ctx)
	}
	s.mu.Unlock()
	<-ctx.Done()
	for _, in := range *s.active.Load() {
		in.stopTasks()
	}
	return nil
}

// Checks returns the installers' conditions of readiness.
func (s *Set) Checks() []installers.Check {
	var checks []installers.Check
	for _, in := range *s.active.Load() {
		checks = append(checks, in.ReadinessChecks...)
	}
	return checks
}

// Close runs every cleanup, the last installer's first. They can still use the API.
func (s *Set) Close(ctx context.Context) error {
	var errs []error
	for _, in := range slices.Backward(*s.active.Load()) {
		if err := in.takeDown(ctx); err != nil {
			errs = append(errs, fmt.Errorf("clean up %s: %w", in.source, err))
		}
	}
	return errors.Join(errs...)
}

func pluginName(source catalog.Source) string {
	if source.Origin == catalog.Plugin {
		return source.Name
	}
	return ""
}
