package registry

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/outrigger-project/outrigger/store"
)

// This file holds what a view needs when it takes many writes, in an order of a client's choosing.

// DeferLocks has the view take its locks only when it commits, all at once. Taken as they
// are asked for, they could deadlock with another view's, or with a hook that calls back.
// It must be called before any write.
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

// Size is what a transaction takes of the store's limits.
type Size struct{ Ops, Bytes int }

// MaxSize is what a view may take on any engine. It leaves room for the fence, for
// encryption and for a receipt.
func MaxSize() Size { return Size{Ops: store.MaxOps - 3, Bytes: store.MaxBytes - 1<<10} }

// SizeOf returns the most that an operation on key takes. Only a put has a value.
func SizeOf(key store.Key, value *store.Value) Size {
	const sealing = 64 // encryption's nonce and tag
	size := Size{Ops: 1, Bytes: len(key.Collection) + len(key.ID)}
	if value != nil {
		size.Ops += len(value.Indexes)
		size.Bytes += len(value.Schema) + len(value.Labels) + len(value.Fields) + len(value.Byline) + len(value.Body) + sealing
		for _, entry := range value.Indexes {
			size.Bytes += len(entry.Index) + len(entry.Value)
		}
	}
	return size
}

// Plus returns the sum.
func (s Size) Plus(other Size) Size { return Size{s.Ops + other.Ops, s.Bytes + other.Bytes} }

// Fits reports whether s is within MaxSize.
func (s Size) Fits() bool { return s.Ops <= MaxSize().Ops && s.Bytes <= MaxSize().Bytes }

// Size returns what the view's transaction takes so far.
func (v *View) Size() (size Size) {
	for _, op := range slices.Concat(v.ops, v.turns) {
		size = size.Plus(SizeOf(op.Key, &op.Value))
	}
	return size
}
