package bolt

import (
	"context"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"
)

// linger is the longest that a page of the file stays mapped.
const linger = time.Second

// residence keeps only the pages in use mapped, and not all that were ever read. The rest
// stay in the page cache, but no longer count as the process' own, which is what the
// kernel goes by when it chooses one to kill. Only a read starts its timer.
type residence struct {
	due atomic.Bool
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
			}
			return err
		})
	})
}
