package bolt

import (
	"context"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"
)

const (
	// linger is the longest that a page of the file stays mapped.
	linger = time.Second
	// maxMapped is how much may be mapped before that. Mapping it again would cost
	// about as much as a scan of it, so there is room for some 10,000 objects.
	maxMapped = 24 << 20
	// boundEvery is how many short reads share one look at what is mapped. The kernel
	// maps 64 KiB around each page that is touched, so a few hundred can reach the bound.
	boundEvery = 32
)

// residence keeps only the pages in use mapped, and not all that were ever read. The rest
// stay in the page cache, but no longer count as the process' own, which is what the
// kernel goes by when it chooses one to kill. Only a read starts its timer.
type residence struct {
	due   atomic.Bool
	reads atomic.Uint32
	// baseline is what the process had mapped of all files, with none of this one.
	baseline atomic.Int64
}

// count is called before each read. The timer alone would not do, since a busy server
// passes over all of its records and its history within a second.
func (r *residence) count(s *Store) {
	if r.reads.Add(1)%boundEvery == 0 {
		r.bound(s)
	}
}

// bound is also called before each long read: a further page of a list, or a stretch of history.
func (r *residence) bound(s *Store) {
	if mappedBytes()-r.baseline.Load() > maxMapped {
		s.unmap()
	}
}

func (r *residence) touch(s *Store) {
	if !r.due.Load() && !r.due.Swap(true) {
		time.AfterFunc(linger, func() {
			r.due.Store(false)
			s.unmap()
		})
	}
}

// unmap works in a transaction, which keeps bbolt from moving the map meanwhile.
func (s *Store) unmap() {
	s.reading.RLock()
	defer s.reading.RUnlock()
	_ = guard(func() error { // a store that is closed has no map, and a damaged one says so to its readers
		if err := s.usable(context.Background()); err != nil {
			return err
		}
		if err := s.checkMeta(); err != nil {
			return err
		}
		return s.db.View(func(tx *bbolt.Tx) error {
			info, err := s.file.Stat()
			if err == nil { // a file that was cut short has a map to match, whatever it claims
				dropPages(tx.DB().Info().Data, uintptr(min(tx.Size(), info.Size())))
				s.residence.baseline.Store(mappedBytes())
			}
			return err
		})
	})
}
