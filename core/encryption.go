package core

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/atomicfile"
	"github.com/outrigger-project/outrigger/internal/crypt"
	"github.com/outrigger-project/outrigger/store"
)

// EncryptionConfig says where the keys are that encrypt objects at rest.
type EncryptionConfig struct {
	_ [0]func() // not comparable, so that it can gain any field

	// KeyFile is created, in a folder that exists, if the store has no keys yet.
	// The default is pki/encryption.key in the data directory.
	KeyFile string
}

// encryption is the store as all of the server sees it.
type encryption struct {
	*crypt.Store
	engine engine
}

func (e encryption) Err() error { return e.engine.Err() }

// rewriteGrace is how long watches and lists get to pass rewritten objects.
const rewriteGrace = 2 * time.Second

func (s *Server) encryptStore(ctx context.Context) error {
	keyFile := s.cfg.Encryption.KeyFile
	if keyFile == "" {
		keyFile = filepath.Join(s.cfg.DataDir, "pki", "encryption.key")
		err := os.Mkdir(filepath.Dir(keyFile), 0o700)
		if err == nil {
			err = atomicfile.SyncDir(s.cfg.DataDir)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("create the key file's folder: %w", err)
		}
	}
	st, err := crypt.Open(ctx, forgetful{s.store, s.saveHistory}, crypt.Options{KeyFile: keyFile, Shared: s.etcd != nil, Grace: rewriteGrace, Log: s.cfg.Logger})
	if err != nil {
		return err
	}
	s.encryption = encryption{st, s.store}
	s.store = s.encryption
	return nil
}

func (s *Server) openEncryption(ctx context.Context) error {
	s.workers = append(s.workers, s.keepEncrypted)
	return s.installBuiltIn(ctx, "encryption", installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		c.ReadinessChecks = append(c.ReadinessChecks, installers.Check{Name: "encryption", Ready: s.encryption.Check})
		return nil, nil
	}))
}

// awaitKeyFile keeps a replica that cannot read Secrets from running controllers for
// those that can. It reports false if ctx ends first.
func (s *Server) awaitKeyFile(ctx context.Context) bool {
	for errors.Is(s.encryption.Check(ctx), store.ErrUnavailable) {
		if !pause(ctx, outagePause) {
			return false
		}
	}
	return true
}

// keepEncrypted follows the catalog, and has each kind that asks for it kept encrypted.
// Every replica does so, since they cannot get in each other's way.
func (s *Server) keepEncrypted(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	kept, plain := map[string]context.CancelFunc{}, map[string]bool{}
	for ctx.Err() == nil {
		table := s.catalog.Table()
		for collection, stop := range kept {
			if r := table.Collection(collection); r == nil || !r.Encrypted {
				stop()
				delete(kept, collection)
			}
		}
		for _, r := range table.Resources() {
			switch {
			case !r.OwnsCollection() || kept[r.Collection] != nil:
			case r.Encrypted:
				ctx, stop := context.WithCancel(ctx)
				wasPlain := plain[r.Collection]
				kept[r.Collection], plain[r.Collection] = stop, false
				running.Go(func() { s.keepCollection(ctx, r.Collection, wasPlain) })
			default:
				plain[r.Collection] = true
			}
		}
		select {
		case <-table.Replaced():
		case <-ctx.Done():
		}
	}
	return nil
}

func (s *Server) keepCollection(ctx context.Context, collection string, wasPlain bool) {
	for wait := time.Second; ; wait = min(2*wait, 5*time.Minute) {
		if err := s.encryption.Keep(ctx, collection, wasPlain); ctx.Err() == nil && !errors.Is(err, store.ErrUnavailable) {
			s.cfg.Logger.Error("cannot encrypt the objects that were stored earlier", "resource", collection, "error", err, "retryIn", wait)
		}
		if !pause(ctx, wait) {
			return
		}
	}
}
