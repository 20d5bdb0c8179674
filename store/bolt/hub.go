package bolt

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/outrigger-project/outrigger/store"
)

// hub is where the writer tells readers what has become durable.
type hub struct {
	version atomic.Uint64 // written under mu

	mu       sync.Mutex
	err      error
	advanced signal
	feeds    map[string]*feed // by collection; "" follows them all
	bytes    int
	maxBytes int
}

// notice is a change to publish. It has no event if nobody was watching when it
// was made.
type notice struct {
	collection string
	version    store.Version
	event      *store.Event
}

func newHub(version store.Version, maxBytes int) *hub {
	h := &hub{feeds: map[string]*feed{}, maxBytes: maxBytes}
	h.version.Store(uint64(version))
	return h
}

// durable returns the end of the latest transaction whose commit has returned.
func (h *hub) durable() store.Version { return store.Version(h.version.Load()) }

func (h *hub) publish(version store.Version, notices []notice) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, n := range notices {
		for _, f := range [...]*feed{h.feeds[n.collection], h.feeds[""]} {
			if f != nil {
				h.bytes += f.add(n)
			}
		}
	}
	h.evict()
	h.version.Store(uint64(version))
	h.advanced.raise()
}

// evict takes from the fullest feed, so that a stalled watcher sends only its own
// collection to disk. One event stays whatever its size, to be shared.
func (h *hub) evict() {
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

// await returns once v, which a commit in progress has made visible, is durable.
func (h *hub) await(ctx context.Context, v store.Version) error {
	for h.durable() < v {
		h.mu.Lock()
		err, advanced, behind := h.err, h.advanced.next(), h.durable() < v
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

func (h *hub) fail(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.err = err
	h.advanced.raise()
}

func (h *hub) failure() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.err
}

func (h *hub) watched(collection string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.feeds[collection] != nil || h.feeds[""] != nil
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
