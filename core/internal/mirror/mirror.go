// Package mirror keeps state in memory in step with one collection of the store.
// It is for the few small collections that every request depends on, such as
// roles and webhook configurations.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"sync"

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

	mu       sync.Mutex
	position store.Version
	advanced chan struct{}
}

// Load calls apply with what the collection holds, and returns a Mirror whose
// Run goes on from there. Calls of apply never overlap.
func Load(ctx context.Context, st store.Store, collection string, apply func([]Change)) (*Mirror, error) {
	m := &Mirror{store: st, collection: collection, apply: apply, known: map[string]store.Version{}, advanced: make(chan struct{})}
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
		position, advanced := m.position, m.advanced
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

func (m *Mirror) follow(ctx context.Context) error {
	watcher, err := m.store.Watch(ctx, store.Range{Collection: m.collection}, m.position)
	if err != nil {
		return err
	}
	defer watcher.Close()
	for {
		events, err := watcher.Next(ctx)
		if err != nil {
			return err
		}
		changes := make([]Change, len(events))
		for i, e := range events {
			changes[i] = Change{ID: e.Key.ID, Record: e.New}
		}
		m.advance(changes, events[len(events)-1].Version)
	}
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
	m.advance(changes, query.At)
	return nil
}

func (m *Mirror) advance(changes []Change, position store.Version) {
	for _, c := range changes {
		if c.Record == nil {
			delete(m.known, c.ID)
		} else {
			m.known[c.ID] = c.Record.Version
		}
	}
	m.apply(changes)

	m.mu.Lock()
	defer m.mu.Unlock()
	m.position = position
	close(m.advanced)
	m.advanced = make(chan struct{})
}
