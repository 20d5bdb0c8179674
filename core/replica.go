package core

import (
	"context"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/replica"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/routine"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/etcd"
)

// This file holds what changes when the store is etcd, and other servers share it.

func (s *Server) openReplica(context.Context) error {
	if s.etcd == nil {
		return nil
	}
	keys, err := s.keys.Digest()
	if err != nil {
		return err
	}
	s.agreement = replica.New(keys, func(ctx context.Context, note replica.Note, seen replica.Seen) error {
		return s.etcd.Attend(ctx, etcd.Attendance{TTL: s.leaseTTL(), Note: note, Seen: seen})
	}, s.cfg.Logger)
	s.agreement.SetCAs(s.keys.KeyIDs())

	s.registry.Share(s.etcd.Version)
	s.registry.Await(s.installed.Groups())
	s.followers = append(s.followers, s.installed.Groups().Run)
	return nil
}

// leaseTTL is how long the others wait for a replica that has died.
func (s *Server) leaseTTL() time.Duration { return s.cfg.Peers.Interval * 3 / 2 }

// caughtUp has a replica learn what the others have written of roles, definitions
// and webhooks, before a request is judged by them. Probes do not wait for that.
func (s *Server) caughtUp(authenticate filters.Authenticator) filters.Authenticator {
	if s.etcd == nil {
		return authenticate
	}
	return func(r *http.Request) (*request.User, error) {
		// First, since a token that cannot be checked for now must not get a 401.
		if path := request.From(r.Context()).Path; !routine.ProbePath(path) && path != "/version" {
			if err := s.registry.CatchUp(r.Context()); err != nil {
				return nil, withoutCause(err)
			}
		}
		return authenticate(r)
	}
}

// withoutCause keeps etcd's address from a client that has not signed in yet.
func withoutCause(err error) error {
	status := request.StatusOf(err)
	status.Message = "the server cannot reach its store; its log and /readyz?verbose say why"
	return &apierrors.StatusError{ErrStatus: status}
}

// compare keeps the replica's standing among the others current.
func (s *Server) compare(ctx context.Context) error {
	if s.agreement == nil {
		return nil
	}
	return s.agreement.Run(ctx)
}

// whileInStep runs work, unless the server is a replica that differs from the others.
func (s *Server) whileInStep(ctx context.Context, work controller.Loop) error {
	if s.agreement == nil {
		return work(ctx)
	}
	return s.agreement.WhileInStep(ctx, work)
}

// alone returns a loop that runs loops on just one of the store's servers at a time.
func (s *Server) alone(office string, loops ...controller.Loop) controller.Loop {
	work := func(ctx context.Context) error { return controller.Run(ctx, throughOutages(loops)...) }
	if s.etcd == nil {
		return work
	}
	elected := func(ctx context.Context) error {
		s.cfg.Logger.Info("this replica is elected", "to run", office)
		defer s.cfg.Logger.Info("this replica has stepped down", "from", office)
		// What it decides rests on mirrors, which an outage may have left behind.
		for s.registry.CatchUp(ctx) != nil {
			if !pause(ctx, outagePause) {
				return nil
			}
		}
		return work(ctx)
	}
	return func(ctx context.Context) error {
		if !s.awaitKeyFile(ctx) {
			return nil
		}
		return s.whileInStep(ctx, func(ctx context.Context) error { return s.etcd.Lead(ctx, office, s.leaseTTL(), elected) })
	}
}

const outagePause = time.Second

// throughOutages has each loop start again when it fails because the store is out
// of reach.
func throughOutages(loops []controller.Loop) (lasting []controller.Loop) {
	for _, loop := range loops {
		lasting = append(lasting, func(ctx context.Context) error {
			for {
				if err := loop(ctx); !errors.Is(err, store.ErrUnavailable) || !pause(ctx, outagePause) {
					return err
				}
			}
		})
	}
	return lasting
}

func (s *Server) replicaChecks() []installers.Check {
	if s.etcd == nil {
		return nil
	}
	return []installers.Check{{Name: "etcd", Ready: s.registry.CatchUp}, {Name: "replica", Ready: s.agreement.Check}}
}
