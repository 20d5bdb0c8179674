package bolt

import (
	"context"
	"errors"
	"strings"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/internal/record"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/internal/feed"
	"github.com/outrigger-project/outrigger/store/internal/validate"
)

// Watch implements store.Store. It fails with ErrExpired or ErrFuture if after is
// outside the history of the range.
func (s *Store) Watch(ctx context.Context, r store.Range, after store.Version) (store.Watcher, error) {
	if err := validate.Watch(r); err != nil {
		return nil, err
	}
	_, position, err := s.replay(ctx, r, after, true)
	if err != nil {
		return nil, err
	}
	return s.hub.Watch(r, position), nil
}

// replay implements feed.Source.
func (s *Store) replay(ctx context.Context, r store.Range, after store.Version, peek bool) (events []*store.Event, end store.Version, err error) {
	limit := feed.MaxEvents
	if peek {
		limit = 0
	} else {
		s.residence.bound(s)
	}
	err = s.view(ctx, func(tx *bbolt.Tx, durable store.Version) error {
		latest, err := reach(tx, durable, r.Collection, after)
		if err != nil {
			return err
		}
		var due []change
		if due, end, err = findDue(tx, r, after, latest, limit); err != nil {
			return err
		}
		if events, err = rebuild(tx, due); err == nil && len(events) < len(due) {
			end = due[len(events)].version - 1
		}
		return err
	})
	return events, end, err
}

// findDue returns the next changes in r, which are all that there are up to end.
func findDue(tx *bbolt.Tx, r store.Range, after, latest store.Version, limit int) (due []change, end store.Version, err error) {
	for c, err := range changesAfter(tx, after) {
		if err != nil {
			return nil, 0, err
		}
		if c.version > latest {
			break
		}
		collection, id := split(c.key)
		if r.Collection != "" && r.Collection != string(collection) || !strings.HasPrefix(record.Borrow(id), r.Prefix) {
			continue
		}
		if len(due) == limit {
			return due, c.version - 1, nil
		}
		due = append(due, c)
	}
	return due, latest, nil
}

// rebuild makes events of as many of the changes as fit in a batch.
func rebuild(tx *bbolt.Tx, changes []change) ([]*store.Event, error) {
	if len(changes) == 0 {
		return nil, nil
	}
	written, err := findWritten(tx, changes)
	if err != nil {
		return nil, err
	}
	var view record.View
	events := make([]*store.Event, 0, len(changes))
	for i, size := 0, 0; i < len(changes) && size < feed.MaxBatchBytes; i++ {
		c := changes[i]
		event := &store.Event{Key: record.ParseKey(c.key), Version: c.version}
		if c.old != nil {
			switch err := view.Parse(c.key, c.old); {
			case err == nil:
				event.Old = view.Copy(event.Key)
			case errors.Is(err, record.ErrDamaged):
				event.Old = &store.Record{Key: event.Key}
			default:
				return nil, err
			}
		}
		if !c.deleted {
			if view.Parse(c.key, written[i]) != nil || view.Stamp != c.version {
				return nil, errBrokenHistory
			}
			event.New = view.Copy(event.Key)
		}
		events = append(events, event)
		size += feed.Size(event)
	}
	return events, nil
}

// findWritten returns the record that each change wrote. If it is no longer
// current, the next change of its key holds it.
func findWritten(tx *bbolt.Tx, changes []change) ([][]byte, error) {
	written := make([][]byte, len(changes))
	records := recordsBucket.in(tx)
	awaited := map[string]int{}
	next := 0
	for c, err := range changesAfter(tx, changes[0].version-1) {
		if err != nil {
			return nil, err
		}
		if i, ok := awaited[string(c.key)]; ok {
			written[i] = c.old
			delete(awaited, string(c.key))
		}
		if next < len(changes) && c.version == changes[next].version {
			if !c.deleted {
				if written[next] = records.Get(c.key); record.PeekStamp(written[next]) != c.version {
					awaited[record.Borrow(c.key)] = next
				}
			}
			next++
		}
		if next == len(changes) && len(awaited) == 0 {
			break
		}
	}
	return written, nil
}
