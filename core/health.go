package core

import (
	"context"
	"errors"
	"slices"

	"github.com/outrigger-project/outrigger/installers"
)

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
	if s.manifests != nil {
		checks = append(checks, reached("manifests", s.ready, "the manifests are being applied"))
	}
	return slices.Concat(checks, s.replicaChecks(), s.installed.Checks())
}
