package core

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt"
)

// engine is a store that can say why it has stopped.
type engine interface {
	store.Store
	Err() error
}

func (s *Server) openStore(ctx context.Context) error {
	if err := s.openEngine(ctx); err != nil {
		return err
	}
	return s.encryptStore(ctx)
}

func (s *Server) openEngine(ctx context.Context) error {
	if len(s.cfg.Etcd.Servers) > 0 {
		return s.openEtcd(ctx)
	}
	local, err := bolt.Open(filepath.Join(s.cfg.DataDir, "store.db"), bolt.Options{Log: s.cfg.Logger})
	if err != nil {
		return err
	}
	s.store = local
	return nil
}

func (s *Server) openEtcd(ctx context.Context) error {
	if err := s.lockDataDir(); err != nil {
		return err
	}
	shared, err := s.cfg.Etcd.open(ctx, s.cfg.DataDir, s.cfg.Logger)
	if err != nil {
		return err
	}
	s.etcd, s.store = shared, shared
	return nil
}

// lockDataDir does for a replica what bbolt's own lock does otherwise.
func (s *Server) lockDataDir() error {
	dir, err := os.Open(s.cfg.DataDir)
	if err != nil {
		return fmt.Errorf("open the data directory: %w", err)
	}
	s.closers = append(s.closers, dir.Close)
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil { //nolint:gosec // a descriptor fits
		return fmt.Errorf("lock %s: %w; each replica needs a data directory of its own", s.cfg.DataDir, err)
	}
	return nil
}
