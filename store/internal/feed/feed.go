package feed

import (
	"sort"
	"strings"

	"github.com/outrigger-project/outrigger/internal/record"
	"github.com/outrigger-project/outrigger/store"
)

// feed holds a collection's latest events until its watchers have read them. It
// is only a cache of history, so dropping from it is always safe. The hub's lock
// guards it.
type feed struct {
	// events is every change after floor.
	events []*store.Event
	floor  store.Version
	bytes  int

	grown    signal
	round    uint64 // counts additions, from 1
	watchers int
	caughtUp int // watchers that have read to the end in this round
}

// cursor is a watcher's place in a feed.
type cursor struct {
	store.Range
	feed     *feed
	position store.Version
	round    uint64 // the last in which it caught up
}

// add returns the growth in bytes, which can be negative.
func (f *feed) add(n Notice) int {
	f.round++
	f.caughtUp = 0
	f.grown.raise()
	if n.Event == nil {
		freed := f.drop(len(f.events))
		f.floor = n.Version
		return -freed
	}
	size := Size(n.Event)
	f.events = append(f.events, n.Event)
	f.bytes += size
	return size
}

// drop forgets the oldest n events, and returns their size.
func (f *feed) drop(n int) (freed int) {
	for _, event := range f.events[:n] {
		freed += Size(event)
		f.floor = event.Version
	}
	clear(f.events[:n])
	if f.events = f.events[n:]; len(f.events) == 0 {
		f.events = nil
	}
	f.bytes -= freed
	return freed
}

// Size estimates the memory that an event takes.
func Size(e *store.Event) int { return record.Footprint(e.Old) + record.Footprint(e.New) }

func (h *Hub) join(r store.Range, after store.Version) cursor {
	h.mu.Lock()
	defer h.mu.Unlock()
	f := h.feeds[r.Collection]
	if f == nil {
		f = &feed{floor: h.Version(), round: 1}
		h.feeds[r.Collection] = f
	}
	f.watchers++
	return cursor{Range: r, feed: f, position: after}
}

func (h *Hub) leave(c *cursor) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f := c.feed
	if c.round == f.round {
		f.caughtUp--
	}
	if f.watchers--; f.watchers == 0 {
		delete(h.feeds, c.Collection)
	}
	h.release(f)
}

// release empties a feed that every watcher has read, so an idle store holds no events.
func (h *Hub) release(f *feed) {
	if f.caughtUp == f.watchers {
		h.bytes -= f.drop(len(f.events))
	}
}

// read moves c over at most limit events that are due, and on to just before the
// next. If no more are due, grown closes when there may be. ok is false if the
// feed does not reach back to c.
func (h *Hub) read(c *cursor, limit int) (events []*store.Event, grown <-chan struct{}, ok bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f := c.feed
	if c.position < f.floor {
		return nil, nil, false
	}
	unread := f.events[sort.Search(len(f.events), func(i int) bool { return f.events[i].Version > c.position }):]
	size := 0
	for _, event := range unread {
		if !strings.HasPrefix(event.Key.ID, c.Prefix) {
			continue
		}
		if len(events) == limit || size >= MaxBatchBytes {
			c.position = event.Version - 1
			return events, nil, true
		}
		if events == nil {
			events = make([]*store.Event, 0, min(limit, len(unread)))
		}
		events = append(events, event)
		size += Size(event)
	}
	c.position = h.Version()
	if c.round != f.round {
		c.round = f.round
		f.caughtUp++
		h.release(f)
	}
	return events, f.grown.next(), true
}
