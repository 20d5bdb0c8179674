package core

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/events"
	"github.com/outrigger-project/outrigger/store"
)

// ErrRestart is in the error of a Run that has ended because the store's file is
// damaged, if the server is set to recover. Close it, and New does the recovery.
var ErrRestart = errors.New("starting again, to recover")

// Recovery says what a server does about a store file that is damaged.
type Recovery string

// The choices.
const (
	// RecoverOff has it stop, with a diagnosis, and leave the file as it is.
	RecoverOff Recovery = "off"
	// RecoverAuto has it set the file aside, and go on from the records in it if they
	// are all intact, or else from the last good snapshot.
	RecoverAuto Recovery = "auto"
)

func (s *Server) openUpkeep(context.Context) error {
	if s.followers = append(s.followers, s.deferred...); s.local == nil {
		return nil
	}
	s.followers = append(s.followers, s.stopAtDamage, func(ctx context.Context) error {
		s.local.KeepSnapshots(ctx, s.cfg.ShutdownTimeout/4)
		return nil
	})
	if recovery := s.local.Status().Recovery; recovery != "" {
		s.workers = append(s.workers, func(ctx context.Context) error { return s.announceRecovery(ctx, recovery) })
	}
	return nil
}

// stopAtDamage ends the server, since all it holds in memory came from that file.
func (s *Server) stopAtDamage(ctx context.Context) error {
	select {
	case <-s.local.Damaged():
	case <-ctx.Done():
		return nil
	}
	// As text, or it would pass for an outage.
	diagnosis := filepath.Join(s.cfg.DataDir, storeFile) + ": " + s.local.Status().Damage
	if s.cfg.Store.Recover == RecoverAuto {
		return fmt.Errorf("%s; %w", diagnosis, ErrRestart)
	}
	return fmt.Errorf("%s; outrigger check tells the ways out", diagnosis)
}

func (s *Server) announceRecovery(ctx context.Context, recovery string) error {
	about := &unstructured.Unstructured{}
	about.SetAPIVersion("v1")
	about.SetKind("Namespace")
	about.SetName(metav1.NamespaceSystem)
	if version, err := s.store.Version(ctx); err == nil {
		about.SetResourceVersion(version.String()) // so that no earlier recovery's Event passes for this one
	}
	if err := events.Warn(store.WithReserve(ctx), s.registry, about, "StoreRecovered", recovery); err != nil && ctx.Err() == nil {
		s.cfg.Logger.Warn("could not record the recovery as an Event", "error", err)
	}
	return nil
}
