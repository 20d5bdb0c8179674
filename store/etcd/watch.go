package etcd

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/etcd/internal/cluster"
	"github.com/outrigger-project/outrigger/store/internal/feed"
	"github.com/outrigger-project/outrigger/store/internal/validate"
)

// replayBytes bounds a batch from history. It is larger than a live one, because
// etcd attends to watchers of its history only ten times a second.
const replayBytes = 4 * feed.MaxBatchBytes

// Watch implements store.Store. It fails with ErrExpired or ErrFuture if after is
// outside the history of the range.
func (s *Store) Watch(ctx context.Context, r store.Range, after store.Version) (store.Watcher, error) {
	if err := validate.Watch(r); err != nil {
		return nil, err
	}
	if err := s.admit(ctx, after); err != nil {
		return nil, err
	}
	if latest := s.hub.Version(); after < latest {
		switch from, _, err := s.locate(ctx, r.Collection, after); {
		case err != nil:
			return nil, err
		case from == 0:
			after = latest
		}
	}
	return s.hub.Watch(r, after), nil
}

// locate returns the revisions that hold the changes of a collection after a
// version, or zeros if there are none.
func (s *Store) locate(ctx context.Context, collection string, after store.Version) (from, to int64, err error) {
	now, err := s.read(ctx, &pb.RangeRequest{Key: s.keys.mark(collection)})
	if err != nil {
		return 0, 0, err
	}
	mark := only(now.found[0])
	if s.last(mark) <= after {
		return 0, 0, nil
	}
	then, err := s.readAt(ctx, collection, after, math.MaxInt32)
	if err != nil {
		return 0, 0, err
	}
	if then.split {
		return then.revision, mark.ModRevision, nil
	}
	return then.revision + 1, mark.ModRevision, nil
}

// replay implements feed.Source.
func (s *Store) replay(ctx context.Context, r store.Range, after store.Version, peek bool) ([]*store.Event, store.Version, error) {
	for {
		// If etcd is compacted meanwhile, the collection's mark tells whether that matters.
		if events, end, err := s.changes(ctx, r, after, s.hub.Version(), peek); !errors.Is(err, cluster.ErrCompacted) {
			return events, end, err
		}
	}
}

// changes reads history, no further than until, which ends a transaction.
func (s *Store) changes(ctx context.Context, r store.Range, after, until store.Version, peek bool) (events []*store.Event, end store.Version, err error) {
	from, to, err := s.locate(ctx, r.Collection, after)
	if err != nil || from == 0 {
		return nil, until, err
	}
	if peek && r.Prefix == "" {
		return nil, after, nil // something is due
	}
	bounded, cancel := context.WithTimeout(ctx, cluster.Timeout)
	defer cancel()
	end, size := after, 0
	for t, err := range s.transactions(bounded, r.Collection, from) {
		if err != nil {
			return events, end, s.interrupted(ctx, err, end > after)
		}
		if s.end(t.mark.ModRevision) > until {
			break
		}
		due, err := s.due(t, r, after)
		if err != nil {
			return nil, 0, err
		}
		if peek && len(due) > 0 {
			return nil, due[0].Version - 1, nil
		}
		for _, event := range due {
			size += feed.Size(event)
		}
		events, end = append(events, due...), s.end(t.mark.ModRevision)
		if t.mark.ModRevision >= to || end == until {
			break
		}
		if size >= replayBytes {
			return events, end, nil
		}
	}
	return events, until, nil
}

// interrupted returns the error of a reading of history that has broken off, or
// nil if what it has read can be used.
func (s *Store) interrupted(ctx context.Context, err error, progress bool) error {
	switch ended := s.usable(ctx); {
	case ended != nil:
		return ended
	case progress:
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w: etcd does not send its history", store.ErrUnavailable)
	}
	return err
}

// errBrokenHistory sends a reader to the latest snapshot, which needs no history.
var errBrokenHistory = fmt.Errorf("%w: a change since then is damaged or partly compacted", store.ErrExpired)

func (s *Store) due(t transaction, r store.Range, after store.Version) (events []*store.Event, err error) {
	if !t.whole() {
		return nil, errBrokenHistory
	}
	for i, change := range t.changes {
		key, v := s.keys.parse(change.Kv.Key), s.version(t, i)
		if v <= after || !strings.HasPrefix(key.ID, r.Prefix) {
			continue
		}
		event, err := s.event(key, v, change)
		if err != nil {
			return nil, err
		}
		events = append(events, event)
	}
	return events, nil
}
