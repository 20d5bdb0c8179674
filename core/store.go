package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/backup"
	"github.com/outrigger-project/outrigger/internal/atomicfile"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt"
)

// StoreConfig looks after the store in the data directory. A replica has none.
type StoreConfig struct {
	_ [0]func() // not comparable, so that it can gain any field

	// MaxSize is how many bytes its file may grow to, from 2 MiB up. Writes then get 507,
	// as they do on a full disk, and deletions go on. Zero sets no bound.
	MaxSize int64
	// Recover says what to do about a file that is damaged. The default is RecoverOff.
	Recover Recovery
	// SnapshotInterval is how long after a change the snapshot is renewed. The default
	// is 15 minutes, and a negative value keeps none.
	SnapshotInterval time.Duration
}

func (c *Config) completeStore() error {
	s := &c.Store
	s.Recover = cmp.Or(s.Recover, RecoverOff)
	switch onEtcd := len(c.Etcd.Servers) > 0; {
	case s.Recover != RecoverOff && s.Recover != RecoverAuto:
		return fmt.Errorf("recovery cannot be %q; choose off or auto", string(s.Recover))
	case onEtcd && (s.MaxSize != 0 || s.Recover == RecoverAuto || s.SnapshotInterval > 0):
		return errors.New("a replica has no store file to bound, snapshot or recover; leave that unset, and use etcd's own quota and snapshots")
	case onEtcd:
		return nil
	case s.MaxSize != 0 && s.MaxSize < bolt.MinSize:
		return fmt.Errorf("a store of %d bytes is too small; give %dMi or more", s.MaxSize, bolt.MinSize>>20)
	case s.Recover == RecoverAuto && s.SnapshotInterval < 0:
		return errors.New("recovery needs a snapshot to go back to; give a snapshot interval, such as 15m")
	}
	s.SnapshotInterval = cmp.Or(s.SnapshotInterval, 15*time.Minute)
	return nil
}

// engine is a store that can say why it has stopped.
type engine interface {
	store.Store
	Err() error
}

// lockedEngine has the data directory to itself until it has closed.
type lockedEngine struct {
	engine
	lock io.Closer
}

func (e lockedEngine) Close() error { return errors.Join(e.engine.Close(), e.lock.Close()) }

func (s *Server) openStore(ctx context.Context) error {
	if err := makeDataDir(s.cfg.DataDir); err != nil {
		return err
	}
	lock, err := lockDataDir(s.cfg.DataDir)
	switch {
	case errors.Is(err, errInUse) && len(s.cfg.Etcd.Servers) > 0:
		return fmt.Errorf("lock %s: %w; each replica needs a data directory of its own", s.cfg.DataDir, err)
	case errors.Is(err, errInUse):
		return fmt.Errorf("open store %s: %w; stop that, or choose another data directory", filepath.Join(s.cfg.DataDir, storeFile), err)
	case err != nil:
		return err
	}
	opened, err := s.openEngine(ctx)
	if err != nil {
		return errors.Join(err, lock.Close())
	}
	s.store = lockedEngine{opened, lock}
	return s.encryptStore(ctx)
}

func (s *Server) openEngine(ctx context.Context) (_ engine, err error) {
	if found, err := backup.Finish(s.cfg.DataDir, s.cfg.Encryption.KeyFile); err != nil {
		return nil, err
	} else if found {
		s.cfg.Logger.Warn("finished a restore that was cut short")
	}
	if err := s.checkEngine(); err != nil {
		return nil, err
	}
	if len(s.cfg.Etcd.Servers) > 0 {
		s.etcd, err = s.cfg.Etcd.open(ctx, s.cfg.DataDir, s.cfg.Logger)
		return s.etcd, err
	}
	own := s.cfg.Store
	s.local, err = bolt.Open(filepath.Join(s.cfg.DataDir, storeFile), bolt.Options{
		MaxSize: own.MaxSize, SnapshotInterval: max(own.SnapshotInterval, 0), Recover: own.Recover == RecoverAuto, Log: s.cfg.Logger,
	})
	if atomicfile.NoSpace(err) && !errors.Is(err, bolt.ErrDamaged) {
		err = fmt.Errorf("%w; free 1 MiB on that disk", err)
	}
	return s.local, err
}

// checkEngine keeps a forgotten flag or migration from looking like lost data.
func (s *Server) checkEngine() error {
	dir, onEtcd := s.cfg.DataDir, len(s.cfg.Etcd.Servers) > 0
	switch file, seen := holds(dir, storeFile), holds(dir, seenFile); {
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
