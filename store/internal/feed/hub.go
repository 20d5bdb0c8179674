// Package feed fans an engine's changes out to its watchers, in bounded memory.
// A watcher that falls behind reads on from the engine's history.
package feed

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/outrigger-project/outrigger/store"
)

// Source is what a Hub needs of its engine.
type Source struct {
	// Replay returns the next changes in r that history holds, which are all that
	// there are up to end. With peek, it only moves end as far as nothing is due.
	Replay func(ctx context.Context, r store.Range, after store.Version, peek bool) (events []*store.Event, end store.Version, err error)
	// Usable returns why a call cannot go on, or nil.
	Usable func(context.Context) error
	// Ended is closed once Usable fails for good.
	Ended <-chan struct{}
}

// Hub is where an engine tells readers what has become durable.
type Hub struct {
	source  Source
	version atomic.Uint64 // written under mu

	mu       sync.Mutex
	err      error
	advanced signal
	feeds    map[string]*feed // by collection; "" follows them all
	bytes    int
	maxBytes int
}

// Notice is a change to publish. Without an Event, as when nobody was watching,
// it sends the collection's watchers to history.
type Notice struct {
	Collection string
	Version    store.Version
	Event      *store.Event
}

// NewHub starts at version, and holds at most maxBytes of events.
func NewHub(source Source, version store.Version, maxBytes int) *Hub {
	h := &Hub{source: source, feeds: map[string]*feed{}, maxBytes: maxBytes}
	h.version.Store(uint64(version))
	return h
}

// Version returns the end of the latest transaction that has been published.
func (h *Hub) Version() store.Version { return store.Version(h.version.Load()) }

// Publish announces every change up to version.
func (h *Hub) Publish(version store.Version, notices []Notice) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, n := range notices {
		for _, f := range [...]*feed{h.feeds[n.Collection], h.feeds[""]} {
			if f != nil {
				h.bytes += f.add(n)
			}
		}
	}
	h.evict()
	h.advance(version)
}

// Skip moves on to version without knowing the changes on the way.
func (h *Hub) Skip(version store.Version) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, f := range h.feeds {
		h.bytes += f.add(Notice{Version: version})
	}
	h.advance(version)
}

func (h *Hub) advance(version store.Version) {
	h.version.Store(uint64(version))
	h.advanced.raise()
}

// evict takes from the fullest feed, so that a stalled watcher sends only its own
// collection to history. One event stays whatever its size, to be shared.
func (h *Hub) evict() {
	for h.bytes > h.maxBytes {
		var fullest *feed
		for _, f := range h.feeds {
			if fullest == nil || f.bytes > fullest.bytes {
				fullest = f
			}
		}
		if len(fullest.events) == 1 && h.bytes-fullest.bytes <= h.maxBytes {
			return
		}
		h.bytes -= fullest.drop(1)
	}
}

// Await returns once v has been published, or never will be.
func (h *Hub) Await(ctx context.Context, v store.Version) error {
	for h.Version() < v {
		h.mu.Lock()
		err, advanced, behind := h.err, h.advanced.next(), h.Version() < v
		h.mu.Unlock()
		if !behind {
			break
		}
		if err != nil {
			return err
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Fail says why nothing more will be published.
func (h *Hub) Fail(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.err = err
	h.advanced.raise()
}

// Err returns what Fail was given, or nil.
func (h *Hub) Err() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.err
}

// Watched reports whether a collection's notices should carry events.
func (h *Hub) Watched(collection string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.feeds[collection] != nil || h.feeds[""] != nil
}

// Held returns the size of the events in memory, and the number of feeds.
func (h *Hub) Held() (bytes, feeds int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.bytes, len(h.feeds)
}

// signal wakes everyone who waits for it. Its owner's lock guards it.
type signal struct{ waiters chan struct{} }

func (s *signal) next() <-chan struct{} {
	if s.waiters == nil {
		s.waiters = make(chan struct{})
	}
	return s.waiters
}

func (s *signal) raise() {
	if s.waiters != nil {
		close(s.waiters)
		s.waiters = nil
	}
}
