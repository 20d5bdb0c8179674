// Package store is the contract between the server and its storage engines: an
// ordered, versioned map with atomic transactions, snapshots and watches. It
// knows nothing of HTTP or of Kubernetes kinds.
//
// Packages bolt and etcd are the engines. A server opens its own, so a program
// that embeds one needs none of these packages.
package store

import (
	"context"
	"strconv"

	"github.com/outrigger-project/outrigger/internal/sealed"
)

// Store keeps records. It is safe for concurrent use. It is sealed: only this
// module can implement it, so that methods can be added. A wrapper embeds one.
//
// Whatever a Store returns is durable, and belongs to the caller unless its
// documentation says that it is shared.
type Store interface {
	// Get returns the latest record at key, ErrNotFound or a *DamageError.
	Get(ctx context.Context, key Key) (*Record, error)

	// List returns one bounded page of a snapshot, in ID order. It fails with
	// ErrExpired when history no longer reaches back to q.At, and with
	// ErrFuture when q.At has not been issued yet.
	List(ctx context.Context, q Query) (Page, error)

	// Count returns how many records List would yield over all its pages, with
	// q.Match and q.Limit left out. It may count damaged records too.
	Count(ctx context.Context, q Query) (int, error)

	// Scan returns the latest entries of an index, ordered by value, then key.
	Scan(ctx context.Context, q IndexQuery) ([]IndexHit, error)

	// Collections names every collection that holds a record, in order.
	Collections(ctx context.Context) ([]string, error)

	// Commit applies all of ops or none, and returns once they are durable. The
	// change made by ops[i] has the version first+i. If an op's condition does
	// not hold, the error is a *ConflictError. If ctx ends first, the
	// transaction may still commit, so the caller must leave ops unchanged.
	// It may also after ErrUnconfirmed.
	// A transaction of checks alone writes nothing and returns zero.
	Commit(ctx context.Context, ops []Op) (first Version, err error)

	// Watch follows the changes in r that come after the given version.
	Watch(ctx context.Context, r Range, after Version) (Watcher, error)

	// Version returns the end of the latest transaction. It is never zero.
	Version(ctx context.Context) (Version, error)

	// Forget drops the history up to a version, so that what was replaced or
	// deleted by then can be read no more. It may expire whoever has yet to read
	// those changes, and nobody else.
	Forget(ctx context.Context, upTo Version) error

	// Close finishes the commits in progress. Later calls fail with ErrClosed.
	Close() error

	sealed.Interface
}

// Every engine has etcd's limits, so that data can move between them.
const (
	// MaxOps bounds a transaction. Each op counts as one, and so does each
	// index entry of a record that it puts.
	MaxOps = 128
	// MaxBytes bounds the sum of a transaction's keys, headers and bodies. It is
	// etcd's 1.5 MiB, less room for what that engine adds to a request.
	MaxBytes = 3<<19 - 16<<10
)

// Version orders changes: base + revision×MaxOps + position in the transaction.
// Every change has its own, so a watch can resume in the middle of a
// transaction. Versions only grow, also across a restore.
type Version uint64

// String returns v in decimal, as clients see it.
func (v Version) String() string { return strconv.FormatUint(uint64(v), 10) }

// Key names a record. Neither part is empty or holds a NUL byte, and Collection
// holds no slash.
type Key struct {
	Collection string
	ID         string
}

// String returns "collection/id".
func (k Key) String() string { return k.Collection + "/" + k.ID }

// Range is the records of a collection whose IDs start with Prefix.
type Range struct {
	// Collection may be empty in Watch alone, where that means all of them.
	Collection string
	Prefix     string
}

// Query asks for a page of records.
type Query struct {
	Range
	// At is the snapshot to read. Zero means the latest.
	At Version
	// After skips the IDs up to and including this one.
	After string
	// Limit bounds the page. At zero, only the engine's own bounds apply.
	Limit int
	// Match, if set, picks records before they are copied. It runs inside the
	// engine, so it must be quick and must keep neither id nor the header.
	Match func(id string, h *Header) bool
	// Reuse, if set, is the Records of an earlier page, which the caller has finished
	// with. The engine may overwrite them, which spares a long list most of its garbage.
	Reuse []*Record
}

// Page is part of a snapshot. Engines bound the bytes and the work that go into
// one, so a page can be short, or even empty, and still not be the last.
type Page struct {
	Records []*Record
	// Version is the snapshot: Query.At, or the end of the latest transaction.
	Version Version
	// Next is the Query.After of the next page. It is empty when the range
	// holds no further record.
	Next string
	// Damaged lists the records that were left out because they are unreadable.
	Damaged []Key
}

// IndexQuery asks for the entries of an index whose values lie in [Min, Max].
type IndexQuery struct {
	Index string
	Min   string
	// Max is unbounded when empty.
	Max string
	// After skips the entries up to and including this one.
	After *IndexHit
	// Limit bounds the result, and must be positive.
	Limit int
}

// IndexHit is an index entry with the record that carries it.
type IndexHit struct {
	Value string
	Key   Key
}
