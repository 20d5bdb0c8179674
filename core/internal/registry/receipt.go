package registry

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/outrigger-project/outrigger/store"
)

// Receipts is the collection in which a transaction notes who has made its deletions,
// since those leave no header to sign. Each note overwrites an earlier one, so they
// are read from the store's history.
const Receipts = "server:receipts"

// Receipt signs the deletions whose versions lie in [First, End).
type Receipt struct {
	First, End store.Version
	Signature
}

// ParseReceipt reads a record of Receipts.
func ParseReceipt(record *store.Record) Receipt {
	if len(record.Body) == 0 {
		return Receipt{}
	}
	signature, _ := cutSignature(record.Body[1:])
	return Receipt{First: record.Version - store.Version(record.Body[0]), End: record.Version, Signature: signature}
}

// commit is the store's Commit, with a receipt if ops need one and leave room for it.
func (r *Registry) commit(ctx context.Context, ops []store.Op) (store.Version, error) {
	if r.signs == nil || !slices.ContainsFunc(ops, r.deletesSigned) {
		return r.store.Commit(ctx, ops)
	}
	receipt := store.Op{Action: store.Put, Key: r.receiptKey()}
	receipt.Value.Body = r.signature(ctx).appendTo([]byte{byte(len(ops))})
	signed := ctx
	if store.UsesReserve(ctx, ops) {
		signed = store.WithReserve(ctx)
	}
	// Only the first write of a key takes a second attempt, and only a race a third.
	for _, receipt.If = range [...]store.Version{store.Present, store.Absent, store.Present} {
		first, err := r.store.Commit(signed, append(slices.Clip(ops), receipt))
		if errors.Is(err, store.ErrTooLarge) || errors.Is(err, store.ErrFull) {
			break
		}
		if conflict, ok := errors.AsType[*store.ConflictError](err); !ok || conflict.Key != receipt.Key {
			return first, err
		}
	}
	return r.store.Commit(ctx, ops)
}

func (r *Registry) deletesSigned(op store.Op) bool {
	if op.Action != store.Delete {
		return false
	}
	resource := r.catalog.Table().Collection(op.Key.Collection)
	return resource != nil && r.signs(resource)
}

// receiptKey spreads the receipts of a shared store, where writes of one key collide.
func (r *Registry) receiptKey() store.Key {
	const sharedKeys = 64
	key := store.Key{Collection: Receipts, ID: "0"}
	if r.sync != nil {
		key.ID = strconv.Itoa(rand.IntN(sharedKeys))
	}
	return key
}
