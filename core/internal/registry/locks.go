package registry

import (
	"context"
	"slices"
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

// Lock keeps other views that lock the same name waiting until this one has
// committed and its mirrors have caught up, or it is dropped. Several are taken in
// descending order of their names.
func (v *View) Lock(ctx context.Context, name string) error {
	if v.deferred != nil {
		v.deferred.names = append(v.deferred.names, name)
		return nil
	}
	if slices.Contains(v.locked, name) {
		return nil
	}
	if i := slices.Index(v.inherited, name); i >= 0 {
		v.locked, v.inherited = append(v.locked, name), slices.Delete(v.inherited, i, i+1)
		return nil
	}
	v.release(v.inherited) // holding them now could break the order of locks
	v.inherited = nil
	if err := v.registry.locks.acquire(ctx, name); err != nil {
		return err
	}
	v.locked = append(v.locked, name)
	return nil
}

func (v *View) unlock() { v.release(append(v.locked, v.inherited...)) }

func (v *View) release(names []string) {
	for _, name := range names {
		v.registry.locks.release(name)
	}
}

// DeferLocks has the view take its locks only when it commits, all at once. Taken as they
// are asked for, they could deadlock with another view's, or with a hook that calls back.
// It is for a view that takes many writes, in an order of a client's choosing, and must
// be called before the first.
func (v *View) DeferLocks() { v.deferred = &deferredLocks{} }

type deferredLocks struct {
	names []string
	// decisive says that a lock guards a decision, which must then be made under it.
	decisive bool
}

// takeDeferred keeps the locks for the next attempt too, which others then cannot overtake.
func (v *View) takeDeferred(ctx context.Context) error {
	d := v.deferred
	if d == nil || !slices.ContainsFunc(d.names, func(name string) bool { return !slices.Contains(v.inherited, name) }) {
		return nil
	}
	v.release(v.inherited)
	v.inherited = nil
	slices.Sort(d.names)
	for _, name := range slices.Backward(slices.Compact(d.names)) {
		if err := v.registry.locks.acquire(ctx, name); err != nil {
			return err
		}
		v.inherited = append(v.inherited, name)
	}
	if d.decisive {
		return errRetry
	}
	return nil
}
