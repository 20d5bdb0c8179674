package etcd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/etcd/internal/cluster"
)

// sighting is what Config.SeenFile holds: a version that a store has had.
type sighting struct {
	id      string
	version store.Version
}

const sightingFields = "store %s\nversion %d\n"

// of returns the version, if it is of that store.
func (s sighting) of(id string) store.Version {
	if s.id != id {
		return 0
	}
	return s.version
}

// baseOfNew returns the base for a store that may take the place of the one seen.
func (s sighting) baseOfNew() store.Version {
	if s.id == "" {
		return 0
	}
	return baseAbove(s.version)
}

func (s *Store) loadSeen() (seen sighting) {
	text, err := os.ReadFile(s.cfg.SeenFile)
	if err == nil {
		_, err = fmt.Sscanf(string(text), sightingFields, &seen.id, &seen.version)
	}
	if err == nil {
		return seen
	}
	if !errors.Is(err, fs.ErrNotExist) {
		s.cfg.Log.Warn("cannot tell whether etcd was restored; writing the file anew", "file", s.cfg.SeenFile, "error", err)
	}
	return sighting{}
}

// saveSeen writes nothing if the file is up to date.
func (s *Store) saveSeen() error {
	if s.cfg.SeenFile == "" {
		return nil
	}
	return atomicfile.Write(s.cfg.SeenFile, fmt.Appendf(nil, sightingFields, s.marker.ID, s.end(s.seen.Load())), 0o600)
}

func (s *Store) noteSeen() {
	if err := s.saveSeen(); err != nil {
		s.cfg.Log.Warn("could not note the store's last version", "error", err)
	}
}

func (s *Store) keepSeen(ctx context.Context) {
	for cluster.Sleep(ctx, time.Minute) == nil {
		s.noteSeen()
	}
}
