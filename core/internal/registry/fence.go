package registry

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/outrigger-project/outrigger/store"
)

// fence lets a stage decide from a mirror alone, and still be exact: a view that began
// before the fence was last raised cannot commit, and starts over once the mirrors
// hold what raised it. On a store of its own, a server needs only memory for that. On a
// shared one, each commit has a condition on the fence's record.
type fence struct {
	// height changes with each raise that the mirrors have seen.
	height atomic.Uint64
	// passing is held, shared, from a look at height to the end of the commit.
	passing sync.RWMutex
}

// mirrorPatience bounds how long a raise holds up all writes for a mirror that has failed.
const mirrorPatience = time.Minute

func fenceKey() store.Key { return store.Key{Collection: turnCollection, ID: "fence"} }

// RaiseFence makes every write that is under way when v commits, on any server, start
// over with mirrors that hold v's changes.
func (v *View) RaiseFence() { v.raises = true }

// pass commits the view's operations, unless the fence has been raised since it began.
func (v *View) pass(ctx context.Context) (store.Version, error) {
	r, ops := v.registry, append(v.ops, v.turns...) //nolint:gocritic // v.ops keeps its length
	switch {
	case r.sync != nil:
		return v.passShared(ctx, ops)
	case v.raises:
		return v.raise(ctx, ops)
	}
	r.fence.passing.RLock()
	defer r.fence.passing.RUnlock()
	if r.fence.height.Load() != v.height {
		return 0, errRetry
	}
	return r.commit(ctx, ops)
}

func (v *View) raise(ctx context.Context, ops []store.Op) (store.Version, error) {
	f := &v.registry.fence
	f.passing.Lock()
	defer f.passing.Unlock()
	if f.height.Load() != v.height {
		return 0, errRetry
	}
	ctx = context.WithoutCancel(ctx) // or the commit could land with the fence down
	first, err := v.registry.commit(ctx, ops)
	if err != nil {
		return 0, err
	}
	defer f.height.Add(1)
	ctx, cancel := context.WithTimeout(ctx, mirrorPatience)
	defer cancel()
	return first, v.awaitMirrors(ctx, first)
}

func (v *View) passShared(ctx context.Context, ops []store.Op) (store.Version, error) {
	op := store.Op{Action: store.Check, Key: fenceKey(), If: store.Version(v.height)}
	if v.raises {
		op.Action, op.Value.Body = store.Put, []byte("{}")
	}
	first, err := v.registry.commit(ctx, append(ops, op))
	if conflict, ok := errors.AsType[*store.ConflictError](err); ok && conflict.Key == op.Key {
		if err := v.registry.CatchUp(ctx); err != nil {
			return 0, err
		}
		v.registry.fence.height.Store(uint64(conflict.Got))
	}
	return first, err
}
