package etcd

import (
	"slices"
	"sync/atomic"

	"github.com/outrigger-project/outrigger/store"
)

// hints remembers the index entries of records that were lately read or written.
// A version never changes its content, so a hint cannot go stale.
type hints [1021]atomic.Pointer[hint] // by version; a prime, as most are multiples of MaxOps

type hint struct {
	key     store.Key
	version store.Version
	indexes []store.IndexEntry
}

// maxHinted keeps the hints small.
const maxHinted = 8

func (h *hints) slot(v store.Version) *atomic.Pointer[hint] { return &h[v%store.Version(len(h))] }

func (h *hints) note(key store.Key, v store.Version, indexes []store.IndexEntry) {
	if _, known := h.find(key, v); !known && len(indexes) <= maxHinted {
		h.slot(v).Store(&hint{key: key, version: v, indexes: slices.Clone(indexes)})
	}
}

func (h *hints) find(key store.Key, v store.Version) (indexes []store.IndexEntry, known bool) {
	found := h.slot(v).Load()
	if found == nil || found.version != v || found.key != key {
		return nil, false
	}
	return found.indexes, true
}
