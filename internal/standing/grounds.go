package standing

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// Grounds holds the checks that rest on one source, by keys of the source's choosing.
// Its zero value is ready, and it is safe for concurrent use.
type Grounds struct {
	mu      sync.Mutex
	resting map[string]map[*check]struct{}
}

type ground struct {
	of  *Grounds
	key string
}

// Note says that the check that ctx belongs to, if any, rests on key. So as to miss
// no change, call it before looking, or under the lock that changes take.
func (g *Grounds) Note(ctx context.Context, key string) {
	c, ok := ctx.Value(checkKey{}).(*check)
	if !ok {
		return
	}
	c.stream.mu.Lock()
	defer c.stream.mu.Unlock()
	c.grounds = append(c.grounds, ground{g, key})

	g.mu.Lock()
	defer g.mu.Unlock()
	if g.resting == nil {
		g.resting = map[string]map[*check]struct{}{}
	}
	if g.resting[key] == nil {
		g.resting[key] = map[*check]struct{}{}
	}
	g.resting[key][c] = struct{}{}
}

// Changed has the checks that rest on key repeated. It does not wait for them, but
// their streams are held from the moment that it returns.
func (g *Grounds) Changed(key string) {
	g.mu.Lock()
	checks := slices.Collect(maps.Keys(g.resting[key]))
	g.mu.Unlock()
	for _, c := range checks {
		c.doubt()
	}
}

// ChangedAll is Changed for every key.
func (g *Grounds) ChangedAll() {
	g.mu.Lock()
	keys := slices.Collect(maps.Keys(g.resting))
	g.mu.Unlock()
	for _, key := range keys {
		g.Changed(key)
	}
}

func (g *Grounds) remove(key string, c *check) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if delete(g.resting[key], c); len(g.resting[key]) == 0 {
		delete(g.resting, key)
	}
}
