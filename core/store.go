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

// The files by which each engine marks a data directory.
const (
	storeFile = "store.db"
	seenFile  = "etcd.seen"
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
	if err := s.checkEngine(); err != nil {
		return err
	}
	if len(s.cfg.Etcd.Servers) > 0 {
		return s.openEtcd(ctx)
	}
	local, err := bolt.Open(filepath.Join(s.cfg.DataDir, storeFile), bolt.Options{Log: s.cfg.Logger})
	if err != nil {
		return err
	}
	s.store = local
	return nil
}

// checkEngine keeps a forgotten flag or migration from looking like lost data.
func (s *Server) checkEngine() error {
	dir, onEtcd := s.cfg.DataDir, len(s.cfg.Etcd.Servers) > 0
	holds := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	switch file, seen := holds(storeFile), holds(seenFile); {
	case onEtcd && file && !seen:
		return fmt.Errorf("%s has a store of its own, which etcd would hide; copy it there with outrigger migrate --to etcd, or move %s away", dir, storeFile)
	case !onEtcd && seen && !file:
		return fmt.Errorf("%s is a replica's, with its objects in etcd; name the etcd servers, run outrigger migrate --to bbolt, or delete %s to start empty", dir, seenFile)
	case onEtcd && file:
		s.cfg.Logger.Warn("serving etcd, and not the store in the data directory; delete that if it is no longer needed", "file", filepath.Join(dir, storeFile))
	case seen && !onEtcd:
		s.cfg.Logger.Warn("serving the store in the data directory, and not the etcd that was used before; if that is right, delete the file", "file", filepath.Join(dir, seenFile))
	}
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
