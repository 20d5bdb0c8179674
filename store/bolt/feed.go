package bolt

import (
	"sort"
	"strings"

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
func (f *feed) add(n notice) int {
	f.round++
	f.caughtUp = 0
	f.grown.raise()
	if n.event == nil {
		freed := f.drop(len(f.events))
		f.floor = n.version
		return -freed
	}
	size := eventSize(n.event)
	f.events = append(f.events, n.event)
	f.bytes += size
	return size
}

// drop forgets the oldest n events, and returns their size.
func (f *feed) drop(n int) (freed int) {
	for _, event := range f.events[:n] {
		freed += eventSize(event)
		f.floor = event.Version
	}
	clear(f.events[:n])
	if f.events = f.events[n:]; len(f.events) == 0 {
		f.events = nil
	}
	f.bytes -= freed
	return freed
}

func eventSize(e *store.Event) int { return footprint(e.Old) + footprint(e.New) }

func (h *hub) join(r store.Range, after store.Version) cursor {
	h.mu.Lock()
	defer h.mu.Unlock()
	f := h.feeds[r.Collection]
	if f == nil {
		f = &feed{floor: h.durable(), round: 1}
		h.feeds[r.Collection] = f
	}
	f.watchers++
	return cursor{Range: r, feed: f, position: after}
}

func (h *hub) leave(c *cursor) {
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
func (h *hub) release(f *feed) {
	if f.caughtUp == f.watchers {
		h.bytes -= f.drop(len(f.events))
	}
}

// read moves c over at most limit events that are due, and on to just before the
// next. If no more are due, grown closes when there may be. ok is false if the
// feed does not reach back to c.
func (h *hub) read(c *cursor, limit int) (events []*store.Event, grown <-chan struct{}, ok bool) {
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
		if len(events) == limit || size >= maxCopiedBytes {
			c.position = event.Version - 1
			return events, nil, true
		}
		if events == nil {
			events = make([]*store.Event, 0, min(limit, len(unread)))
		}
		events = append(events, event)
		size += eventSize(event)
	}
	c.position = h.durable()
	if c.round != f.round {
		c.round = f.round
		f.caughtUp++
		h.release(f)
	}
	return events, f.grown.next(), true
}
