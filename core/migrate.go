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

// MigrateOptions says where Migrate copies a store.
type MigrateOptions struct {
	// To is the engine that gets the copy.
	To Engine
	// Etcd is the one to copy to, or from.
	Etcd EtcdConfig
	// Progress, if set, gets lines of text for a person to read.
	Progress io.Writer
	// Logger hears of recoveries. The default is slog.Default.
	Logger *slog.Logger
}

// Migrate copies a store that no server has open from a data directory to etcd, or
// back, and verifies the copy. The target must have no store. Objects keep all but their
// resourceVersions, which rise past any issued before. The source keeps its records. If
// Migrate is interrupted, no server opens the part that it wrote, and the next call starts over.
func Migrate(ctx context.Context, dataDir string, opts MigrateOptions) error {
	if dataDir == "" {
		return errNoDataDir
	}
	m := migration{dataDir: dataDir, file: filepath.Join(dataDir, storeFile), progress: orDiscard(opts.Progress), log: cmp.Or(opts.Logger, slog.Default())}
	m.remote = opts.Etcd.engine(dataDir, m.log)
	if err := m.remote.Validate(); err != nil {
		return err
	}

	var err error
	switch opts.To {
	case EngineEtcd:
		err = m.toEtcd(ctx)
	case EngineBbolt:
		err = m.toBbolt(ctx)
	default:
		return fmt.Errorf("there is no engine %q; give %s or %s", opts.To, EngineEtcd, EngineBbolt)
	}
	if errors.Is(err, context.Canceled) {
		return fmt.Errorf("the migration was interrupted (%w), and the source is as it was; migrate again", err)
	}
	return err
}

type migration struct {
	dataDir, file string
	remote        etcd.Config
	progress      io.Writer
	log           *slog.Logger
}

func (m migration) toEtcd(ctx context.Context) (err error) {
	if lock, err := lockDataDir(m.dataDir); err == nil { // or else the store's own lock says why not
		defer lock.Close()
		if _, err := backup.Finish(m.dataDir, ""); err != nil {
			return err
		}
	}
	if _, err := os.Stat(m.file); err != nil {
		return fmt.Errorf("find the store to migrate: %w; name the data directory that the server used", err)
	}
	source, err := bolt.Open(m.file, bolt.Options{Log: m.log})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	latest, err := source.Version(ctx)
	if err != nil {
		return err
	}
	return etcd.Import(ctx, m.remote, latest, func(target store.Store) error {
		return migrate.Copy(ctx, target, source, latest, m.progress)
	})
}

func (m migration) toBbolt(ctx context.Context) error {
	// A new directory would have new keys, which no client trusts.
	if _, err := os.Stat(m.dataDir); err != nil {
		return fmt.Errorf("find the data directory: %w; name that of one of the replicas", err)
	}
	return etcd.Export(ctx, m.remote, func(source store.Store) error {
		latest, err := source.Version(ctx)
		if err != nil {
			return err
		}
		return bolt.Import(m.file, latest, func(target store.Store) error {
			return migrate.Copy(ctx, target, source, latest, m.progress)
		})
	})
}
