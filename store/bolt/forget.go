package bolt

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/store"
)

// Forget implements store.Store. It also overwrites the file's free pages, where
// bbolt leaves old content, and writes wait meanwhile. It then renews the snapshot.
func (s *Store) Forget(ctx context.Context, upTo store.Version) error {
	return s.alone(ctx, func(ctx context.Context) error {
		if err := s.inTurn(ctx, func() error { return s.forget(upTo) }); err != nil {
			return fmt.Errorf("drop the history of %s: %w", s.path, err)
		}
		if err := s.renewSnapshot(ctx); err != nil {
			return fmt.Errorf("renew the snapshot of %s: %w", s.path, err)
		}
		return nil
	})
}

func (s *Store) forget(upTo store.Version) error {
	drop := func(tx *bbolt.Tx) (state, error) {
		st := s.state
		if err := trim(tx, &st, min(upTo, st.head()), &Options{}); err != nil {
			return st, err
		}
		return st, st.save(tx)
	}
	if err := s.squeeze(drop); err != nil {
		return s.refusal(err)
	}

	// bbolt falls back on the commit before its last, and that must stay whole. So
	// we make another, and wipe only what is free in both.
	before, err := s.freePages()
	if err != nil {
		return err
	}
	if err := s.squeeze(drop); err != nil {
		return s.refusal(err)
	}
	after, err := s.freePages()
	if err != nil {
		return err
	}
	s.awaitReaders()
	return s.wipe(slices.DeleteFunc(after, func(id int) bool {
		_, free := slices.BinarySearch(before, id)
		return !free
	}))
}

// freePages returns, in order, the pages that the last commit does not use. Only
// the writer may call it.
func (s *Store) freePages() (ids []int, err error) {
	err = guard(func() error {
		tx, err := s.db.Begin(true) // a reader must not look at the freelist
		if err != nil {
			return err
		}
		defer tx.Rollback() //nolint:errcheck // it fails only if tx has ended
		for id := 0; ; id++ {
			page, err := tx.Page(id)
			if page == nil {
				return err
			}
			if page.Type == "free" {
				ids = append(ids, id)
			}
		}
	})
	return ids, err
}

// wipe spares the flash those pages that are blank already.
func (s *Store) wipe(ids []int) error {
	page, blank := make([]byte, pageSize), make([]byte, pageSize)
	for _, id := range ids {
		offset := int64(id) * pageSize
		if _, err := s.file.ReadAt(page, offset); err == nil && bytes.Equal(page, blank) {
			continue
		}
		if _, err := s.file.WriteAt(blank, offset); err != nil {
			return err
		}
	}
	return s.file.Sync()
}
