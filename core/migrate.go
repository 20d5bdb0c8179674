package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/outrigger-project/outrigger/core/internal/backup"
	"github.com/outrigger-project/outrigger/core/internal/migrate"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt"
	"github.com/outrigger-project/outrigger/store/etcd"
)

// Engine is a kind of store.
type Engine string

// The engines.
const (
	// EngineBbolt is the file in the data directory.
	EngineBbolt Engine = "bbolt"
	// EngineEtcd is the store that replicas share.
	EngineEtcd Engine = "etcd"
)

// Migration describes the move of a store between a data directory and etcd.
type Migration struct {
	// To is the engine that gets the copy.
	To Engine
	// DataDir and Etcd are as in Config.
	DataDir string
	Etcd    EtcdConfig
	// Progress, if set, gets lines of text for a person to read.
	Progress io.Writer
	// Logger hears of recoveries. The default is slog.Default.
	Logger *slog.Logger
}

// Migrate copies a store that no server has open to a place that has none, and
// verifies the copy. Objects keep all but their resourceVersions, which rise past
// any issued before. The source keeps its records. If Migrate is interrupted, no
// server opens the part that it wrote, and the next call starts over.
func Migrate(ctx context.Context, m Migration) error {
	if m.DataDir == "" {
		return errNoDataDir
	}
	m.Progress, m.Logger = cmp.Or(m.Progress, io.Discard), cmp.Or(m.Logger, slog.Default())
	remote := m.Etcd.engine(m.DataDir, m.Logger)
	if err := remote.Check(); err != nil {
		return err
	}
	file := filepath.Join(m.DataDir, storeFile)

	var err error
	switch m.To {
	case EngineEtcd:
		err = m.toEtcd(ctx, file, remote)
	case EngineBbolt:
		err = m.toBbolt(ctx, file, remote)
	default:
		return fmt.Errorf("there is no engine %q; give %s or %s", m.To, EngineEtcd, EngineBbolt)
	}
	if errors.Is(err, context.Canceled) {
		return fmt.Errorf("the migration was interrupted (%w), and the source is as it was; migrate again", err)
	}
	return err
}

func (m Migration) toEtcd(ctx context.Context, file string, remote etcd.Config) (err error) {
	if lock, err := lockDataDir(m.DataDir); err == nil { // or else the store's own lock says why not
		defer lock.Close()
		if _, err := backup.Finish(m.DataDir, ""); err != nil {
			return err
		}
	}
	if _, err := os.Stat(file); err != nil {
		return fmt.Errorf("find the store to migrate: %w; name the data directory that the server used", err)
	}
	source, err := bolt.Open(file, bolt.Options{Log: m.Logger})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	latest, err := source.Version(ctx)
	if err != nil {
		return err
	}
	return etcd.Import(ctx, remote, latest, func(target store.Store) error {
		return migrate.Copy(ctx, target, source, latest, m.Progress)
	})
}

func (m Migration) toBbolt(ctx context.Context, file string, remote etcd.Config) error {
	// A new directory would have new keys, which no client trusts.
	if _, err := os.Stat(m.DataDir); err != nil {
		return fmt.Errorf("find the data directory: %w; name that of one of the replicas", err)
	}
	return etcd.Export(ctx, remote, func(source store.Store) error {
		latest, err := source.Version(ctx)
		if err != nil {
			return err
		}
		return bolt.Import(file, latest, func(target store.Store) error {
			return migrate.Copy(ctx, target, source, latest, m.Progress)
		})
	})
}
