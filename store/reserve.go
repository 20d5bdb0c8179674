package store

import (
	"context"
	"slices"
)

type reserveKey struct{}

// WithReserve lets the commits under a context go ahead in a full store, in the
// room that an engine keeps back. It is for the small writes that lead to a
// deletion, and for those that a server cannot start or stay safe without.
func WithReserve(ctx context.Context) context.Context {
	return context.WithValue(ctx, reserveKey{}, true)
}

// UsesReserve reports whether a commit may go ahead in a full store: it puts
// nothing, or its context comes from WithReserve.
func UsesReserve(ctx context.Context, ops []Op) bool {
	return ctx.Value(reserveKey{}) != nil || !slices.ContainsFunc(ops, func(op Op) bool { return op.Action == Put })
}
