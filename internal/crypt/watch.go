package crypt

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/outrigger-project/outrigger/store"
)

// Watch implements store.Store. A change that cannot be decrypted expires the watch,
// and the list that follows says why.
func (s *Store) Watch(ctx context.Context, r store.Range, after store.Version) (store.Watcher, error) {
	w, err := s.engine.Watch(ctx, r, after)
	if err != nil {
		return nil, err
	}
	return &watcher{Watcher: w, store: s}, nil
}

type watcher struct {
	store.Watcher
	store *Store
	// pending is what the engine has returned, and Next has yet to.
	pending []*store.Event
}

func (w *watcher) Next(ctx context.Context) ([]*store.Event, error) {
	if len(w.pending) == 0 {
		events, err := w.Watcher.Next(ctx)
		if err != nil || !slices.ContainsFunc(events, holdsEncrypted) {
			return events, err
		}
		w.pending = events
	}
	r, err := w.ring(ctx)
	if err != nil {
		return nil, err
	}
	events := make([]*store.Event, 0, len(w.pending))
	for _, e := range w.pending {
		if holdsEncrypted(e) {
			if e, err = e.Decrypted(func() (*store.Event, error) { return r.decryptEvent(e) }); err != nil {
				break
			}
		}
		events = append(events, e)
	}
	if len(events) == 0 {
		return nil, fmt.Errorf("%w: %v", store.ErrExpired, err) //nolint:errorlint // Next is never unavailable
	}
	if w.pending = w.pending[len(events):]; len(w.pending) == 0 {
		w.pending = nil
	}
	return events, nil
}

func holdsEncrypted(e *store.Event) bool { return isEncrypted(e.Old) || isEncrypted(e.New) }

// ring returns one that is no older than the pending events.
func (w *watcher) ring(ctx context.Context) (*ring, error) {
	r := w.store.ring.Load()
	if !slices.ContainsFunc(w.pending, func(e *store.Event) bool { return !r.opens(e.Old) || !r.opens(e.New) }) {
		return r, nil
	}
	for { // an engine tries for a while before it is unavailable, so this does not spin
		if r, err := w.store.load(ctx); !errors.Is(err, store.ErrUnavailable) {
			return r, err
		}
	}
}

func (r *ring) decryptEvent(e *store.Event) (*store.Event, error) {
	written, err := r.decrypt(e.New)
	if err != nil {
		return nil, err
	}
	replaced, err := r.decrypt(e.Old)
	if err != nil {
		// A watcher may know the old record, if only the key has gone meanwhile.
		if r.locked != nil || !r.has(e.Old.KeyID) {
			return nil, err
		}
		replaced = &store.Record{Key: e.Key}
	}
	return &store.Event{Key: e.Key, Version: e.Version, Old: replaced, New: written}, nil
}

func (w *watcher) Position() store.Version {
	if len(w.pending) > 0 {
		return w.pending[0].Version - 1
	}
	return w.Watcher.Position()
}

func (w *watcher) Close() {
	w.pending = nil
	w.Watcher.Close()
}
