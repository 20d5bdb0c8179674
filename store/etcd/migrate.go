package etcd

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/outrigger-project/outrigger/store"
)

// Import creates a store whose versions all follow above, and has fill write to it.
// Until fill has succeeded, Open refuses the store, and another Import starts over.
func Import(ctx context.Context, cfg Config, above store.Version, fill func(store.Store) error) error {
	s, err := open(ctx, cfg, func(s *Store, ctx context.Context) error { return s.beginImport(ctx, above) })
	if err != nil {
		return err
	}
	defer s.Close()
	if err := fill(s); err != nil {
		return err
	}
	s.stopLoops() // they would take the new marker for a restore
	finished := s.marker
	finished.Importing = false
	if _, err := s.write(ctx, nil, put(s.keys.at(markerName), finished.encode()), put(s.keys.head(), nil)); err != nil {
		return fmt.Errorf("finish %s: %w", s.name(), err)
	}
	return nil
}

func (s *Store) beginImport(ctx context.Context, above store.Version) error {
	id := rand.Text()
	for {
		v, err := s.survey(ctx)
		switch {
		case err != nil:
			return err
		case v.ID == id:
			s.adopt(v)
			return nil
		case v.stored != nil && !v.Importing:
			return fmt.Errorf("it is not empty; choose another etcd prefix, or delete that store with: etcdctl del --prefix %s", s.keys)
		}
		next := marker{Format: format, ID: id, Base: baseAbove(max(above, s.loadSeen().version)), Cluster: v.cluster, Importing: true}
		head, index := s.keys.head(), s.keys.at(indexDir)
		if err := s.replaceMarker(ctx, v.stored.GetModRevision(), next, remove(successor(head), past(head)), remove(index, past(index))); err != nil {
			return err
		}
	}
}

// Export opens a store that exists and that no server has open, and passes it to read.
func Export(ctx context.Context, cfg Config, read func(store.Store) error) error {
	s, err := open(ctx, cfg, (*Store).loadUnused)
	if err != nil {
		return err
	}
	defer s.Close()
	return read(s)
}

func (s *Store) loadUnused(ctx context.Context) error {
	v, err := s.survey(ctx)
	if err != nil {
		return err
	}
	if v.stored == nil {
		return errors.New("there is none; name the etcd prefix that the servers used")
	}
	if err := s.load(ctx); err != nil {
		return err
	}
	now, err := s.read(ctx, under(s.keys.at(replicasDir)), under(s.keys.at(leasesDir)), under(s.keys.at(leadersDir)))
	if err != nil {
		return err
	}
	for _, claims := range now.found {
		if len(claims.Kvs) > 0 {
			return errors.New("a server has it open; stop every replica, and give one that was killed time for its lease to run out")
		}
	}
	return nil
}
