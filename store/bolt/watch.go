package bolt

import (
	"context"
	"errors"
	"strings"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/internal/record"
	"github.com/outrigger-project/outrigger/store/internal/validate"
)

// maxEvents bounds a batch, as does maxCopiedBytes.
const maxEvents = 256

// Watch implements store.Store. It fails with ErrExpired or ErrFuture if after is
// outside the history of the range.
func (s *Store) Watch(ctx context.Context, r store.Range, after store.Version) (store.Watcher, error) {
	if err := validate.Watch(r); err != nil {
		return nil, err
	}
	w := &watcher{store: s, cursor: s.hub.join(r, after)}
	if _, err := w.replay(ctx, 0); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

type watcher struct {
	cursor
	store  *Store
	closed bool
}

func (w *watcher) Next(ctx context.Context) ([]*store.Event, error) {
	for !w.closed {
		if err := w.store.usable(ctx); err != nil {
			return nil, err
		}
		events, grown, ok := w.store.hub.read(&w.cursor, maxEvents)
		if !ok {
			if events, err := w.replay(ctx, maxEvents); len(events) > 0 || err != nil {
				return events, err
			}
			continue
		}
		if len(events) > 0 {
			return events, nil
		}
		select {
		case <-grown:
		case <-ctx.Done():
		case <-w.store.closing:
		}
	}
	return nil, store.ErrClosed
}

func (w *watcher) Position() store.Version {
	if w.closed {
		return w.position
	}
	if _, _, ok := w.store.hub.read(&w.cursor, 0); !ok {
		// A failure leaves the position where it was, and Next reports it.
		_, _ = w.replay(context.Background(), 0)
	}
	return w.position
}

func (w *watcher) Close() {
	if !w.closed {
		w.closed = true
		w.store.hub.leave(&w.cursor)
	}
}

// replay is hub.read for a watcher that must read from disk.
func (w *watcher) replay(ctx context.Context, limit int) (events []*store.Event, err error) {
	err = w.store.view(ctx, func(tx *bbolt.Tx, durable store.Version) error {
		latest, err := reach(tx, durable, w.Collection, w.position)
		if err != nil {
			return err
		}
		due, end, err := w.due(tx, latest, limit)
		if err != nil {
			return err
		}
		if events, err = rebuild(tx, due); err != nil {
			return err
		}
		if len(events) < len(due) {
			end = due[len(events)].version - 1
		}
		w.position = end
		return nil
	})
	return events, err
}

// due returns the next changes in the watcher's range, which are all that there
// are up to end.
func (w *watcher) due(tx *bbolt.Tx, latest store.Version, limit int) (due []change, end store.Version, err error) {
	for c, err := range changesAfter(tx, w.position) {
		if err != nil {
			return nil, 0, err
		}
		if c.version > latest {
			break
		}
		collection, id := split(c.key)
		if w.Collection != "" && w.Collection != string(collection) || !strings.HasPrefix(record.Borrow(id), w.Prefix) {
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
	for i, size := 0, 0; i < len(changes) && size < maxCopiedBytes; i++ {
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
		size += eventSize(event)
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
