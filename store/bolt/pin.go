package bolt

import (
	"context"
	"errors"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt/internal/pages"
)

// landmark describes the file as of a commit. It never changes.
type landmark struct {
	meta  pages.Meta
	image [pages.MetaSize]byte
	state state
	used  int64
}

// mark notes the commit that bbolt has just made or opened. Only the writer may call it.
func (s *Store) mark(txID uint64, st state) (err error) {
	next, valid := &landmark{state: st}, false
	copy(next.image[:], s.metaPages[pages.Offset(txID):])
	if next.meta, valid = pages.ParseMeta(next.image[:]); !valid || next.meta.TxID != txID {
		return damaged("its newest meta page is not as it was written")
	}
	if next.used, err = pages.Used(s.file, next.meta); err != nil {
		return diagnose(err)
	}
	s.last.Store(next)
	return nil
}

// inTurn has the writer do a chore between two commits.
func (s *Store) inTurn(ctx context.Context, chore func() error) error {
	done := make(chan error)
	select {
	case s.chores <- func() { done <- chore() }:
		return <-done
	case <-s.closing:
		return store.ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// alone runs work on the whole file, once other such work has ended. Close ends the
// context that it is given.
func (s *Store) alone(ctx context.Context, work func(context.Context) error) error {
	if err := s.usable(ctx); err != nil {
		return err
	}
	select {
	case s.long <- struct{}{}:
		defer func() { <-s.long }()
	case <-s.closing:
		return store.ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-s.closing:
			cancel()
		case <-ctx.Done():
		}
	}()
	return work(ctx)
}

// pinned has read survey the last commit, whose pages no write reuses meanwhile.
// Writes go on, but the file grows for them, so read must wait for nothing but the
// local disk. The caller is inside alone.
func (s *Store) pinned(ctx context.Context, read func(*survey) error) error {
	var tx *bbolt.Tx
	var meta pages.Meta
	err := s.inTurn(ctx, func() error {
		return guard(func() (err error) {
			if err = s.checkMeta(); err == nil {
				meta = s.last.Load().meta
				tx, err = s.db.Begin(false)
			}
			return err
		})
	})
	if err != nil {
		return s.condemn(err)
	}
	v, err := newSurvey(s.file, meta)
	if err == nil {
		err = read(v)
	}
	_ = tx.Rollback() // it fails only if tx has ended
	if v != nil && !errors.Is(err, ErrDamaged) {
		s.recheck(ctx, v.Damaged)
	}
	return s.condemn(err)
}
