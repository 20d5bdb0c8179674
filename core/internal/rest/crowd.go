package rest

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A write to a connection costs far more than the event in it. So where changes come
// quickly to a collection with many watches, each rests between writes, and sends what
// has gathered in one. A change after a lull goes out at once.
const (
	leastCrowd   = 16
	restPerWatch = 100 * time.Microsecond
	longestRest  = 25 * time.Millisecond
)

// crowds counts the watches of each collection.
type crowds struct {
	mu    sync.Mutex
	sizes map[string]*atomic.Int64
}

// pacer is one watch's place in a crowd.
type pacer struct {
	crowd *atomic.Int64
	// last is when the watch last sent something, or ended a rest.
	last time.Time
}

func (c *crowds) join(collection string) (p pacer, leave func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sizes == nil {
		c.sizes = map[string]*atomic.Int64{}
	}
	if c.sizes[collection] == nil {
		c.sizes[collection] = new(atomic.Int64)
	}
	size := c.sizes[collection]
	size.Add(1)
	return pacer{crowd: size}, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if size.Add(-1) == 0 {
			delete(c.sizes, collection)
		}
	}
}

// rest is called once a watch has sent all that there was.
func (p *pacer) rest(ctx context.Context) {
	size := p.crowd.Load()
	if size < leastCrowd {
		return
	}
	if length := min(time.Duration(size)*restPerWatch, longestRest); time.Since(p.last) < length {
		select {
		case <-time.After(length):
		case <-ctx.Done():
		}
	}
	p.last = time.Now()
}
