package registry

import (
	"slices"

	"github.com/outrigger-project/outrigger/store"
)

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
