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
	// scanBytes is how much a scan may map before that. Mapping it again would cost
	// about as much as the scan itself, so there is room for some 10,000 objects.
	scanBytes = 24 << 20
)

// residence keeps only the pages in use mapped, and not all that were ever read. The rest
// stay in the page cache, but no longer count as the process' own, which is what the
// kernel goes by when it chooses one to kill. Only a read starts its timer.
type residence struct {
	due atomic.Bool
	// baseline is what the process had mapped of all files, with none of this one.
	baseline atomic.Int64
}

// bound is called between the pages of a scan, which could map the whole file at once.
func (r *residence) bound(s *Store) {
	if mappedBytes()-r.baseline.Load() > scanBytes {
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
