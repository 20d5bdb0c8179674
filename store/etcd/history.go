package etcd

import (
	"context"
	"errors"
	"fmt"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/etcd/internal/cluster"
	"github.com/outrigger-project/outrigger/store/internal/validate"
)

// admit checks that v is of this epoch and has been issued. Another replica may
// have done that, so it waits until this process knows of it.
func (s *Store) admit(ctx context.Context, v store.Version) error {
	if v > s.hub.Version() {
		if _, err := s.Version(ctx); err != nil {
			return err
		}
	}
	if err := s.usable(ctx); err != nil {
		return err
	}
	return validate.Snapshot(v, s.end(s.since), s.hub.Version())
}

// recollection is what ranges of a collection held at a version.
type recollection struct {
	found []*pb.RangeResponse
	// revision is the one that was read.
	revision int64
	// split says that it changed the collection after that version.
	split bool
}

// readAt reads at v's revision. If etcd has compacted that, the oldest that it has
// left will do, as long as the collection did not change in between. So a busy
// collection, or a neighbour in the same etcd, does not expire a quiet one.
func (s *Store) readAt(ctx context.Context, collection string, v store.Version, maxBytes int, spans ...*pb.RangeRequest) (recollection, error) {
	spans = append(spans, &pb.RangeRequest{Key: s.keys.mark(collection)})
	for {
		revision := max(s.revision(v), s.compacted.Load())
		for _, span := range spans {
			span.Revision = revision
		}
		then, err := s.readUpTo(ctx, maxBytes, spans...)
		if errors.Is(err, cluster.ErrCompacted) {
			if err = s.findCompacted(ctx, revision); err == nil {
				continue
			}
		}
		if err != nil {
			return recollection{}, err
		}
		changed := s.last(only(then.found[len(spans)-1])) > v
		if changed && revision > s.revision(v) {
			return recollection{}, fmt.Errorf("%w: %s (the oldest is %s)", store.ErrExpired, v, s.end(revision))
		}
		return recollection{found: then.found, revision: revision, split: changed}, nil
	}
}

// findCompacted searches for the oldest revision that etcd has, which it does not
// tell a reader. gone is one that it lacks.
func (s *Store) findCompacted(ctx context.Context, gone int64) error {
	now, err := s.read(ctx)
	if err != nil {
		return err
	}
	for kept := now.revision; gone+1 < kept; {
		middle := gone + (kept-gone)/2
		switch _, err := s.read(ctx, &pb.RangeRequest{Key: s.keys.head(), Revision: middle, CountOnly: true}); {
		case err == nil:
			kept = middle
		case errors.Is(err, cluster.ErrCompacted):
			gone = middle
		default:
			return err
		}
	}
	s.compacted.raise(gone + 1)
	return nil
}

// Forget implements store.Store, by compacting the whole etcd. Its files keep the
// bytes until it is defragmented, and its log has turned over.
func (s *Store) Forget(ctx context.Context, upTo store.Version) error {
	latest, err := s.Version(ctx)
	if err != nil || upTo < s.end(s.since) {
		return err
	}
	revision := s.revision(min(upTo, latest))
	if err := s.client.Compact(ctx, revision); err != nil {
		return s.explain(err)
	}
	s.compacted.raise(revision)
	return nil
}

// compactor bounds etcd's history. Only writes move it, so an idle store is left alone.
type compactor struct {
	store *Store
	// bytes have been written since the revision checkpoint.
	bytes      int
	checkpoint int64
}

// after is told of each transaction. Every replica is, and they compact at the
// same ones, so that none has to be chosen.
func (c *compactor) after(ctx context.Context, t transaction) {
	cfg, revision := &c.store.cfg, t.mark.ModRevision
	var oldest int64
	// etcd counts the writes to a key, so restarts do not put this off.
	if t.mark.Version%int64(cfg.historyChanges/4+1) == 0 {
		oldest = revision - int64(cfg.historyChanges)
	}
	for _, change := range t.changes {
		c.bytes += len(change.PrevKv.GetValue())
	}
	if c.bytes > cfg.historyBytes {
		oldest = max(oldest, c.checkpoint)
		c.bytes, c.checkpoint = 0, revision
	}
	if oldest <= c.store.compacted.Load() {
		return
	}
	if err := c.store.client.Compact(ctx, oldest); err == nil {
		c.store.compacted.raise(oldest)
	} else if ctx.Err() == nil {
		cfg.Log.Warn("could not compact etcd", "error", err)
	}
}
