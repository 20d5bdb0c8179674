// Package mirror keeps state in memory in step with one collection of the store.
// It is for the few small collections that every request depends on, such as
// roles and webhook configurations.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/outrigger-project/outrigger/internal/broadcast"
	"github.com/outrigger-project/outrigger/store"
)

// Change is a record's new state.
type Change struct {
	ID string
	// Record is shared and read-only. It is nil if the record is gone.
	Record *store.Record
}

// Mirror feeds a collection's changes to a function.
type Mirror struct {
	store      store.Store
	collection string
	apply      func([]Change)
	known      map[string]store.Version
	advanced   broadcast.Signal

	mu       sync.Mutex
	position store.Version
	// interrupt has Run stop waiting, and note how far the store has come.
	interrupt context.CancelFunc
}

// Load calls apply with what the collection holds, and returns a Mirror whose
// Run goes on from there. Calls of apply never overlap.
func Load(ctx context.Context, st store.Store, collection string, apply func([]Change)) (*Mirror, error) {
	m := &Mirror{store: st, collection: collection, apply: apply, known: map[string]store.Version{}, interrupt: func() {}}
	if err := m.reload(ctx); err != nil {
		return nil, fmt.Errorf("load %s: %w", collection, err)
	}
	return m, nil
}

// Collection returns the name of the mirrored collection.
func (m *Mirror) Collection() string { return m.collection }

// Run applies changes until ctx ends or the store fails.
func (m *Mirror) Run(ctx context.Context) error {
	for {
		err := m.follow(ctx)
		for errors.Is(err, store.ErrExpired) {
			err = m.reload(ctx)
		}
		if err != nil {
			return fmt.Errorf("follow %s: %w", m.collection, err)
		}
	}
}

// Wait returns once the change with version v, which was made in this
// collection, has been applied.
func (m *Mirror) Wait(ctx context.Context, v store.Version) error {
	for {
		m.mu.Lock()
		position, advanced := m.position, m.advanced.Next()
		m.mu.Unlock()
		if position >= v {
			return nil
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// CatchUp returns once every change up to v has been applied, in whichever
// collection v itself was made. The store's watchers must be able to see v.
func (m *Mirror) CatchUp(ctx context.Context, v store.Version) error {
	for patience := 10 * time.Millisecond; ; patience = min(2*patience, time.Minute) {
		m.mu.Lock()
		position, advanced, interrupt := m.position, m.advanced.Next(), m.interrupt
		m.mu.Unlock()
		if position >= v {
			return nil
		}
		interrupt()
		select {
		case <-advanced:
		case <-time.After(patience): // the watcher was behind, and may have found nothing since
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (m *Mirror) follow(ctx context.Context) error {
	watcher, err := m.store.Watch(ctx, store.Range{Collection: m.collection}, m.position)
	if err != nil {
		return err
	}
	defer watcher.Close()
	for wait := m.nextWait(ctx); ; {
		events, err := watcher.Next(wait)
		if err != nil && (wait.Err() == nil || ctx.Err() != nil) {
			return err
		}
		if wait.Err() != nil {
			wait = m.nextWait(ctx)
		}
		if len(events) > 0 {
			changes := make([]Change, len(events))
			for i, e := range events {
				changes[i] = Change{ID: e.Key.ID, Record: e.New}
			}
			m.note(changes)
		}
		m.advance(watcher.Position())
	}
}

func (m *Mirror) nextWait(ctx context.Context) context.Context {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.interrupt()
	ctx, m.interrupt = context.WithCancel(ctx)
	return ctx
}

// reload applies the difference between a snapshot and what was applied before.
func (m *Mirror) reload(ctx context.Context) error {
	var changes []Change
	present := map[string]bool{}
	query := store.Query{Range: store.Range{Collection: m.collection}}
	for more := true; more; more = query.After != "" {
		page, err := m.store.List(ctx, query)
		if err != nil {
			return err
		}
		for _, record := range page.Records {
			present[record.Key.ID] = true
			if m.known[record.Key.ID] != record.Version {
				changes = append(changes, Change{ID: record.Key.ID, Record: record})
			}
		}
		query.At, query.After = page.Version, page.Next
	}
	for id := range m.known {
		if !present[id] {
			changes = append(changes, Change{ID: id})
		}
	}
	m.note(changes)
	m.advance(query.At)
	return nil
}

func (m *Mirror) note(changes []Change) {
	for _, c := range changes {
		if c.Record == nil {
			delete(m.known, c.ID)
		} else {
			m.known[c.ID] = c.Record.Version
		}
	}
	m.apply(changes)
}

func (m *Mirror) advance(position store.Version) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if position > m.position {
		m.position = position
		m.advanced.Send()
	}
}
