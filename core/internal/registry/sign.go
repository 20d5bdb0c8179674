package registry

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/store"
)

// SignWrites has the records of the resources that pick accepts carry a Byline, and
// their deletions leave a Receipt. It must be called before any write.
func (r *Registry) SignWrites(pick func(*catalog.Resource) bool) { r.signs = pick }

// bookkeeping names the metadata that is no part of an object's content.
func bookkeeping() [8]string {
	return [...]string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
		"finalizers", "managedFields",
	}
}

// KeepContent strips an object of all that can change within one revision, and of
// what only the server may set.
func KeepContent(obj *unstructured.Unstructured) {
	delete(obj.Object, "status")
	for _, name := range bookkeeping() {
		delete(metadata(obj), name)
	}
}

func sameContent(a, b *unstructured.Unstructured) bool {
	except := bookkeeping()
	return object.EqualExcept(a.Object, b.Object, "metadata", "status") && object.EqualExcept(metadata(a), metadata(b), except[:]...)
}

// byline returns that of the record in which obj is about to be stored.
func (w *Write) byline(ctx context.Context, obj *unstructured.Unstructured) []byte {
	v, key := w.View, w.Ref.Key()
	if v.registry.signs == nil || !v.registry.signs(w.Ref.Version.Resource) {
		return nil
	}
	var b Byline
	if w.Old != nil {
		b = ParseByline(w.record.Byline)
	}
	b.Object = digest(string(obj.GetUID()))
	derived := w.Subresource == "status" || w.Options.Derived
	if w.Old == nil || !derived && !sameContent(obj, w.Old) {
		// Nobody ever sees what lies between two writes of one transaction.
		if w.Old == nil || !slices.Contains(v.revised, key) {
			b.Revision++
			v.revised = append(v.revised, key)
		}
		b.Changed = v.registry.signature(ctx)
	}
	if b.Deleted.Author == "" && obj == w.Marked {
		b.Deleted = v.registry.signature(ctx)
	}
	return b.Bytes()
}

// Sign makes an earlier value of an object its next revision, for a write that puts
// it back without the pipeline. replaced is the record that has its key now, or nil.
func (r *Registry) Sign(ctx context.Context, earlier *store.Value, replaced *store.Record) {
	if len(earlier.Byline) == 0 {
		return
	}
	b := ParseByline(earlier.Byline)
	next := b.Revision + 2 // its deletion was a revision too
	if replaced != nil {
		if present := ParseByline(replaced.Byline); present.Continues(b) {
			next = present.Revision + 1
		}
	}
	b.Revision, b.Changed = next, r.signature(ctx)
	earlier.Byline = b.Bytes()
}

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
