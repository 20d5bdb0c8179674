package store

import "math"

// Action is what an Op does once every condition in its transaction holds.
type Action uint8

// The actions.
const (
	// Check changes nothing: the op is only a condition.
	Check Action = iota
	// Put creates or replaces the record, and its index entries.
	Put
	// Delete removes the record, and its index entries.
	Delete
)

// Conditions for Op.If, beside a record's own version.
const (
	// Absent holds when the key has no record.
	Absent Version = 0
	// Present holds when the key has a record, even a damaged one.
	Present Version = math.MaxUint64
)

// Op is one compare-and-swap step of a transaction. A key may appear in only
// one op of a transaction.
type Op struct {
	Action Action
	Key    Key
	// If is the version that the record must have, or Absent, or Present.
	If Version
	// Value is what Put stores.
	Value Value
}
