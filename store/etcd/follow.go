package etcd

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/etcd/internal/cluster"
	"github.com/outrigger-project/outrigger/store/internal/feed"
)

// transaction is the changes to records that a watch has seen before a mark.
type transaction struct {
	changes []*mvccpb.Event
	mark    *mvccpb.KeyValue
}

// whole is false if something other than a Store has written to the records.
func (t transaction) whole() bool {
	return len(t.changes) == len(t.mark.Value) &&
		!slices.ContainsFunc(t.changes, func(e *mvccpb.Event) bool { return e.Kv.ModRevision != t.mark.ModRevision })
}

func (e epoch) version(t transaction, change int) store.Version {
	return e.first(t.mark.ModRevision) + store.Version(t.mark.Value[change])
}

// transactions yields those of a collection, or of all, from a revision on.
func (s *Store) transactions(ctx context.Context, collection string, from int64) iter.Seq2[transaction, error] {
	return func(yield func(transaction, error) bool) {
		mark := s.keys.mark(collection)
		var changes []*mvccpb.Event
		for event, err := range s.client.Watch(ctx, mark, past(mark), from) {
			switch {
			case err != nil:
				yield(transaction{}, err)
			case bytes.Equal(event.Kv.Key, mark):
				if !yield(transaction{changes: changes, mark: event.Kv}, nil) {
					return
				}
				changes = nil
			case len(changes) <= store.MaxOps && s.keys.parse(event.Kv.Key).ID != "":
				changes = append(changes, event)
			}
		}
	}
}

func (e epoch) event(key store.Key, v store.Version, change *mvccpb.Event) (_ *store.Event, err error) {
	event := &store.Event{Key: key, Version: v}
	if change.PrevKv != nil {
		if event.Old, err = e.decode(key, change.PrevKv); isDamage(err) {
			event.Old = &store.Record{Key: key}
		} else if err != nil {
			return nil, err
		}
	} else if change.Kv.Version != 1 {
		return nil, errBrokenHistory // etcd leaves out what it has compacted
	}
	if change.Type == mvccpb.Event_PUT {
		if event.New, err = e.decode(key, change.Kv); isDamage(err) {
			return nil, errBrokenHistory
		} else if err != nil {
			return nil, err
		}
	}
	return event, nil
}

// follow is the process's one lasting watch on the records. It feeds the hub until
// ctx ends, and takes up after an outage where it left off.
func (s *Store) follow(ctx context.Context, now reading) {
	compactor := compactor{store: s, checkpoint: now.head}
	for ok := true; ok; {
		from := s.revision(s.hub.Version()) + 1
		if from > now.head {
			from = now.revision + 1 // what lies between is not ours, and may be compacted
		}
		err := s.drain(ctx, from, &compactor)
		if err != nil && !errors.Is(err, cluster.ErrCompacted) && !errors.Is(err, store.ErrUnavailable) && ctx.Err() == nil {
			s.cfg.Log.Error("cannot watch etcd", "error", err)
			_ = cluster.Sleep(ctx, cluster.Timeout) // reconnect heeds ctx
		}
		if now, ok = s.reconnect(ctx); ok && errors.Is(err, cluster.ErrCompacted) && s.end(now.head) > s.hub.Version() {
			s.hub.Skip(s.end(now.head))
		}
	}
}

// drain publishes transactions until the watch breaks.
func (s *Store) drain(ctx context.Context, from int64, compactor *compactor) error {
	for t, err := range s.transactions(ctx, "", from) {
		if err != nil {
			return err
		}
		if len(t.mark.Value) == 0 { // the marker was written; read stops the store if it differs
			if _, err := s.read(ctx); err != nil {
				return err
			}
		}
		s.seen.raise(t.mark.ModRevision)
		compactor.after(ctx, t)
		s.publish(t)
	}
	return nil
}

func (s *Store) publish(t transaction) {
	end := s.end(t.mark.ModRevision)
	if !t.whole() {
		s.cfg.Log.Warn("another program has written to the store's records in etcd; watchers may have missed that", "prefix", s.cfg.prefix())
		s.hub.Skip(end)
		return
	}
	notices := make([]feed.Notice, len(t.changes))
	for i, change := range t.changes {
		key := s.keys.parse(change.Kv.Key)
		notices[i] = feed.Notice{Collection: key.Collection, Version: s.version(t, i)}
		if s.hub.Watched(key.Collection) {
			// Without an event they turn to history, which has the error for them.
			notices[i].Event, _ = s.event(key, notices[i].Version, change)
		}
	}
	s.hub.Publish(end, notices)
}

// reconnect waits until etcd answers, and is still the store that was opened.
func (s *Store) reconnect(ctx context.Context) (now reading, ok bool) {
	for failed := false; ; failed = true {
		now, err := s.read(ctx)
		switch {
		case err == nil && failed:
			s.cfg.Log.Info("etcd is in reach again")
			return now, true
		case err == nil:
			return now, true
		case s.usable(ctx) != nil:
			return now, false
		case !failed:
			s.cfg.Log.Warn("etcd is out of reach; trying on", "error", err)
		}
		_ = cluster.Sleep(ctx, 100*time.Millisecond) // read heeds ctx
	}
}
