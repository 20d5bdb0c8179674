package core

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/namespaces"
	"github.com/outrigger-project/outrigger/store"
)

// Run serves until ctx ends, Close is called, or an administrator deletes
// /controllers. It then ends all watches, lets other requests finish, stops the
// plugins, runs the installers' cleanups, and returns nil; Config.ShutdownTimeout
// says how long each may take. A server runs once.
func (s *Server) Run(ctx context.Context) error {
	if s.used.Swap(true) {
		return errUsed
	}
	defer close(s.finished)
	defer context.AfterFunc(ctx, s.shutDown)()

	// Each layer needs those before it, and so stops before them.
	stopFollowers := s.start(throughOutages(s.followers)...)
	s.trials.RevertInterrupted(s.serving)
	stopPlugins := s.start(s.plugins.Run)
	began := make(chan time.Time, 1)
	context.AfterFunc(s.serving, func() { began <- time.Now() })
	err := s.serve(s.serving)
	since := <-began
	s.door.shut(since.Add(s.cfg.drainTime() + s.cfg.unwindTime()))
	defer s.saveLastHistory(since) // once the cleanups have made their writes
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
	s.plugins.AwaitBundled(ctx) // nor one that refuses their tokens and paths
	var group errgroup.Group
	run := func(loop controller.Loop) {
		group.Go(func() error {
			defer s.shutDown()
			return loop(ctx)
		})
	}
	if s.endpoint != nil {
		run(s.serveEndpoint)
	}
	run(func(ctx context.Context) error {
		if !s.retryBootstrap(ctx, failure) {
			return nil
		}
		return controller.Run(ctx, append(throughOutages(s.workers), s.complete)...)
	})
	return group.Wait()
}

func (s *Server) bootstrap(ctx context.Context) error {
	ctx = store.WithReserve(ctx) // or a full store could never be cleaned up
	var group errgroup.Group     // side by side, so that they can share a commit
	group.Go(func() error { return namespaces.Bootstrap(ctx, s.registry) })
	group.Go(func() error { return s.authorizer.Bootstrap(ctx) })
	return group.Wait()
}

// retryBootstrap goes on after a failure, such as a disk that refuses all writes, which leaves the
// server able to read. It reports false if ctx ends first.
func (s *Server) retryBootstrap(ctx context.Context, failure error) bool {
	for wait := time.Second; failure != nil; wait = min(2*wait, 5*time.Minute) {
		if ctx.Err() == nil {
			s.cfg.Logger.Error("cannot create the default namespaces and roles", "error", failure, "retryIn", wait)
		}
		if !pause(ctx, wait) {
			return false
		}
		failure = s.bootstrap(ctx)
	}
	close(s.bootstrapped)
	return true
}

// pause waits, and reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// complete applies the manifests and starts the controllers, once those can know every kind.
func (s *Server) complete(ctx context.Context) error {
	select {
	case <-s.plugins.Settled():
	case <-ctx.Done():
		return nil
	}
	runtimeConfig(s.cfg.RuntimeConfig).warnUnused(s.catalog.Table(), s.cfg.Logger)
	loops := []controller.Loop{s.compare, s.controllers.run}
	if s.manifests != nil {
		if s.manifests.Apply(ctx); ctx.Err() != nil {
			return nil //nolint:nilerr // a shutdown is no failure
		}
		loops = append(loops, s.manifests.Retry)
	}
	close(s.ready)
	return controller.Run(ctx, throughOutages(loops)...)
}
