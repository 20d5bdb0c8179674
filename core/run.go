package core

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/namespaces"
	"github.com/outrigger-project/outrigger/installers"
)

// Run serves until ctx ends, Close is called, or an administrator deletes
// /controllers. It then ends all watches, lets other requests finish, stops the
// plugins, runs the installers' cleanups, and returns nil. A server runs once.
func (s *Server) Run(ctx context.Context) error {
	if !s.running.TryLock() {
		return errUsed
	}
	defer s.running.Unlock()
	if s.used {
		return errUsed
	}
	s.used = true
	defer context.AfterFunc(ctx, s.shutDown)()

	// Each layer needs those before it, and so stops before them.
	stopFollowers := s.start(s.followers...)
	stopPlugins := s.start(s.plugins.Run)
	err := s.serve(s.serving)
	return errors.Join(err, stopPlugins(), s.installed.Close(ctx), stopFollowers())
}

var errUsed = errors.New("the server has been run or closed already; make another with New")

// start runs loops until stop is called. If one fails, the server shuts down.
func (s *Server) start(loops ...controller.Loop) (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() {
		err := controller.Run(ctx, loops...)
		if err != nil {
			s.shutDown()
		}
		done <- err
	}()
	return func() error {
		cancel()
		return <-done
	}
}

func (s *Server) serve(ctx context.Context) error {
	// Connections wait for the first attempt, so that none meets a server without roles.
	failure := s.bootstrap(ctx)
	var group errgroup.Group
	run := func(loop controller.Loop) {
		group.Go(func() error {
			defer s.shutDown()
			return loop(ctx)
		})
	}
	if s.endpoint != nil {
		run(func(ctx context.Context) error { return s.endpoint.serve(ctx, s.handler, s.cfg.Logger) })
	}
	run(func(ctx context.Context) error {
		if !s.retryBootstrap(ctx, failure) {
			return nil
		}
		return controller.Run(ctx, append(s.workers, s.complete)...)
	})
	return group.Wait()
}

func (s *Server) bootstrap(ctx context.Context) error {
	var group errgroup.Group // side by side, so that they can share a commit
	group.Go(func() error { return namespaces.Bootstrap(ctx, s.registry) })
	group.Go(func() error { return s.authorizer.Bootstrap(ctx) })
	return group.Wait()
}

// retryBootstrap goes on after a failure, such as a full disk, which leaves the
// server able to read. It reports false if ctx ends first.
func (s *Server) retryBootstrap(ctx context.Context, failure error) bool {
	for pause := time.Second; failure != nil; pause = min(2*pause, 5*time.Minute) {
		if ctx.Err() == nil {
			s.cfg.Logger.Error("cannot create the default namespaces and roles", "error", failure, "retryIn", pause)
		}
		select {
		case <-time.After(pause):
			failure = s.bootstrap(ctx)
		case <-ctx.Done():
			return false
		}
	}
	close(s.bootstrapped)
	return true
}

// complete starts the controllers once they can know every kind.
func (s *Server) complete(ctx context.Context) error {
	select {
	case <-s.plugins.Settled():
	case <-ctx.Done():
		return nil
	}
	runtimeConfig(s.cfg.RuntimeConfig).warnUnused(s.catalog.Table(), s.cfg.Logger)
	close(s.ready)
	return s.controllers.run(ctx)
}

func (s *Server) liveness() []installers.Check {
	return []installers.Check{
		{Name: "ping", Ready: func(context.Context) error { return nil }},
		{Name: "store", Ready: func(context.Context) error { return s.store.Err() }},
	}
}

func (s *Server) readiness() []installers.Check {
	reached := func(name string, point <-chan struct{}, until string) installers.Check {
		return installers.Check{Name: name, Ready: func(context.Context) error {
			select {
			case <-point:
				return nil
			default:
				return errors.New(until)
			}
		}}
	}
	checks := append(s.liveness(),
		reached("bootstrap", s.bootstrapped, "the default namespaces and roles are not there yet"),
		reached("plugins", s.plugins.Settled(), "the plugins are starting"),
		installers.Check{Name: "shutdown", Ready: func(context.Context) error {
			if s.serving.Err() != nil {
				return errors.New("the server is shutting down")
			}
			return nil
		}},
	)
	return append(checks, s.installed.Checks()...)
}
