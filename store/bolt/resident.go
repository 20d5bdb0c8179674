package bolt

import (
	"context"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"
)

// linger is how long the file's pages stay mapped after the last read: at least this,
// and at most twice.
const linger = 3 * time.Second

// residence unmaps the pages of a store that has come to rest. They stay in the page
// cache, but no longer count as the process' own, which is what the kernel goes by when
// it chooses one to kill. Its timer runs only while the store is in use.
type residence struct {
	used, timed atomic.Bool
}

func (r *residence) touch(s *Store) {
	if !r.used.Load() {
		r.used.Store(true)
	}
	if !r.timed.Load() && !r.timed.Swap(true) {
		r.await(s)
	}
}

func (r *residence) await(s *Store) {
	r.used.Store(false)
	time.AfterFunc(linger, func() {
		if r.used.Load() {
			r.await(s)
			return
		}
		r.timed.Store(false)
		s.unmap()
	})
}

// unmap works in a transaction, which keeps bbolt from moving the map meanwhile.
func (s *Store) unmap() {
	s.reading.RLock()
	defer s.reading.RUnlock()
	_ = guard(func() error { // a store that is closed has no map, and a damaged one says so to its readers
		if s.usable(context.Background()) != nil || s.checkMeta() != nil {
			return nil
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
