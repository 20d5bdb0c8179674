package registry

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/store"
)

// View is a transaction in the making: the store, overlaid with the operations
// gathered so far. It serves one goroutine. Once a write in it has failed, it
// must not be committed.
type View struct {
	registry *Registry
	dryRun   bool
	ops      []store.Op
	// turns are committed with ops, if those change anything.
	turns []store.Op
	// written holds the objects that await their resourceVersion.
	written []written
	// revised holds the keys whose revision has been raised.
	revised []store.Key
	// locked holds the names that Lock has taken.
	locked []string
	// inherited holds the locks of the attempt before, until they are asked for.
	inherited []string
	// deferred is set by DeferLocks.
	deferred *deferredLocks
	// height is that of the fence when the view began.
	height uint64
	// raises is set by RaiseFence.
	raises bool
	// first is the version of ops[0], once they are committed.
	first store.Version
	// stale records that two reads of one key disagreed.
	stale bool
	// sheds and adds record writes that lead to a deletion, and others. With only
	// the first kind, the transaction goes ahead in a full store.
	sheds, adds bool
}

type written struct {
	key    store.Key
	object *unstructured.Unstructured
}

// errRetry asks Transact for another attempt.
var errRetry = errors.New("another write came first")

// Transact commits all that build does in a View, or nothing. It calls build
// again, with a new View, whenever another write has come in between.
func (r *Registry) Transact(ctx context.Context, dryRun bool, build func(*View) error) error {
	v := &View{}
	defer func() { v.unlock() }()
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		// A write that read before its turn for a lock came would lose every time,
		// if it had to queue again.
		v = &View{registry: r, dryRun: dryRun, inherited: append(v.locked, v.inherited...), height: r.fence.height.Load()}
		err := v.attempt(ctx, build)
		if _, conflict := errors.AsType[*store.ConflictError](err); !conflict && !errors.Is(err, errRetry) {
			return err
		}
	}
}

func (v *View) attempt(ctx context.Context, build func(*View) error) error {
	switch err := build(v); {
	case err != nil:
		return StatusOf(err) // a stage may have read the store itself
	case v.stale:
		return errRetry
	case v.dryRun || !slices.ContainsFunc(v.ops, func(op store.Op) bool { return op.Action != store.Check }):
		return nil
	}
	return v.commit(ctx)
}

func (v *View) commit(ctx context.Context) error {
	if v.sheds && !v.adds {
		ctx = store.WithReserve(ctx)
	}
	if err := v.takeDeferred(ctx); err != nil {
		return err
	}
	first, err := v.pass(ctx)
	if err != nil {
		return StatusOf(err)
	}
	v.first = first
	for _, w := range v.written {
		w.object.SetResourceVersion(v.Committed(w.key).String())
	}
	return v.awaitMirrors(ctx, first)
}

// Committed returns the version of the view's change to key, once Transact has succeeded.
func (v *View) Committed(key store.Key) store.Version { return v.first + store.Version(v.index(key)) }

func (v *View) awaitMirrors(ctx context.Context, first store.Version) error {
	for i, op := range v.ops {
		if op.Action == store.Check {
			continue
		}
		for _, m := range v.registry.mirrors[op.Key.Collection] {
			if err := m.Wait(ctx, first+store.Version(i)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Get is the store's Get, with this view's operations laid over it. A record
// that the view has put keeps the version that is in the store, or Absent.
func (v *View) Get(ctx context.Context, key store.Key) (*store.Record, error) {
	if i := v.index(key); i >= 0 {
		switch op := &v.ops[i]; op.Action {
		case store.Put:
			return &store.Record{Key: key, Version: op.If, Value: op.Value}, nil
		case store.Delete:
			return nil, store.ErrNotFound
		}
	}
	return v.registry.store.Get(ctx, key)
}

// Pending yields the puts and deletes that the view holds in a range. They are read-only.
func (v *View) Pending(r store.Range) iter.Seq[*store.Op] {
	return func(yield func(*store.Op) bool) {
		for i := range v.ops {
			op := &v.ops[i]
			if op.Action != store.Check && op.Key.Collection == r.Collection && strings.HasPrefix(op.Key.ID, r.Prefix) && !yield(op) {
				return
			}
		}
	}
}

// Require lets the transaction commit only if key still has that version.
func (v *View) Require(key store.Key, version store.Version) {
	v.add(store.Op{Action: store.Check, Key: key, If: version})
}

// Put stores value at key, if key still has that version.
func (v *View) Put(key store.Key, version store.Version, value store.Value) {
	v.add(store.Op{Action: store.Put, Key: key, If: version, Value: value})
}

// Remove deletes key, if it still has that version.
func (v *View) Remove(key store.Key, version store.Version) {
	v.add(store.Op{Action: store.Delete, Key: key, If: version})
}

// add folds op into an earlier one for its key, since a store takes one per key.
func (v *View) add(op store.Op) {
	i := v.index(op.Key)
	if i < 0 {
		v.ops = append(v.ops, op)
		return
	}
	earlier := &v.ops[i]
	recreates := earlier.Action == store.Delete && op.If == store.Absent
	v.stale = v.stale || op.If != earlier.If && !recreates
	switch {
	case op.Action == store.Delete && earlier.If == store.Absent:
		earlier.Action, earlier.Value = store.Check, store.Value{}
	case op.Action != store.Check:
		earlier.Action, earlier.Value = op.Action, op.Value
	}
}

func (v *View) index(key store.Key) int {
	return slices.IndexFunc(v.ops, func(op store.Op) bool { return op.Key == key })
}
