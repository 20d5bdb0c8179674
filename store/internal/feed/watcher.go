package feed

import (
	"context"
	"errors"

	"github.com/outrigger-project/outrigger/internal/sealed"
	"github.com/outrigger-project/outrigger/store"
)

// A batch of events stops at the first of these bounds.
const (
	MaxEvents     = 256
	MaxBatchBytes = 512 << 10
)

// Watch follows r from a version that has been published.
func (h *Hub) Watch(r store.Range, after store.Version) store.Watcher {
	return &watcher{hub: h, cursor: h.join(r, after)}
}

type watcher struct {
	sealed.Mark
	cursor
	hub    *Hub
	closed bool
}

func (w *watcher) Next(ctx context.Context) ([]*store.Event, error) {
	for !w.closed {
		if err := w.hub.source.Usable(ctx); err != nil {
			return nil, err
		}
		events, grown, ok := w.hub.read(&w.cursor, MaxEvents)
		if !ok {
			// An engine tries for a while before it is unavailable, so this does not spin.
			events, err := w.replay(ctx, false)
			if len(events) > 0 || err != nil && !errors.Is(err, store.ErrUnavailable) {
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
		case <-w.hub.source.Ended:
		}
	}
	return nil, store.ErrClosed
}

func (w *watcher) Position() store.Version {
	if w.closed {
		return w.position
	}
	if _, _, ok := w.hub.read(&w.cursor, 0); !ok {
		// A failure leaves the position where it was, and Next reports it.
		_, _ = w.replay(context.Background(), true)
	}
	return w.position
}

func (w *watcher) Close() {
	if !w.closed {
		w.closed = true
		w.hub.leave(&w.cursor)
	}
}

func (w *watcher) replay(ctx context.Context, peek bool) ([]*store.Event, error) {
	events, end, err := w.hub.source.Replay(ctx, w.Range, w.position, peek)
	if err != nil {
		return nil, err
	}
	w.position = end
	return events, nil
}
