package registry

import (
	"context"
	"sync"
)

// locks are mutexes by name. They serve waiters in order, heed a context, and
// exist only while they are in use.
type locks struct {
	mu     sync.Mutex
	byName map[string]*lock
}

type lock struct {
	held  chan struct{}
	users int
}

func (l *locks) acquire(ctx context.Context, name string) error {
	select {
	case l.use(name, +1).held <- struct{}{}:
		return nil
	case <-ctx.Done():
		l.use(name, -1)
		return ctx.Err()
	}
}

func (l *locks) release(name string) { <-l.use(name, -1).held }

func (l *locks) use(name string, delta int) *lock {
	l.mu.Lock()
	defer l.mu.Unlock()
	named := l.byName[name]
	if named == nil {
		if l.byName == nil {
			l.byName = map[string]*lock{}
		}
		named = &lock{held: make(chan struct{}, 1)}
		l.byName[name] = named
	}
	if named.users += delta; named.users == 0 {
		delete(l.byName, name)
	}
	return named
}
