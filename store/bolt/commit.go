package bolt

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
	"github.com/outrigger-project/outrigger/internal/record"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/internal/validate"
)

// A group stops growing at the first of these bounds.
const (
	maxGroup      = 256
	maxGroupBytes = 2 << 20
)

// transaction is a call of Commit on its way through the writer.
type transaction struct {
	steps []step
	size  int
	demand

	first store.Version
	err   error
	done  chan struct{}
}

// step is an op with the encoding that can be done before the writer's turn.
type step struct {
	*store.Op
	key   []byte
	draft record.Draft
}

// Commit implements store.Store.
func (s *Store) Commit(ctx context.Context, ops []store.Op) (store.Version, error) {
	if err := s.usable(ctx); err != nil {
		return 0, err
	}
	if err := validate.Ops(ops); err != nil {
		return 0, err
	}
	t := newTransaction(ops)
	t.essential = store.UsesReserve(ctx, ops)
	select {
	case s.queue <- t:
	case <-s.closing:
		return 0, store.ErrClosed
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	select {
	case <-t.done:
		return t.first, t.err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func newTransaction(ops []store.Op) *transaction {
	t := &transaction{steps: make([]step, len(ops)), done: make(chan struct{})}
	for i := range ops {
		st := step{Op: &ops[i], key: record.Key(ops[i].Key)}
		if st.Action == store.Put {
			st.draft = record.Encode(st.key, &st.Value)
			t.size, t.longest = t.size+st.draft.Size(), max(t.longest, st.draft.Size())
		}
		t.steps[i] = st
	}
	return t
}

// write is the one writer. Whoever arrives during a commit shares the next.
func (s *Store) write() {
	for {
		select {
		case t := <-s.queue:
			s.finish(s.gather(t))
		case chore := <-s.chores:
			chore()
		case <-s.closing:
			return
		}
	}
}

func (s *Store) gather(first *transaction) []*transaction {
	group := []*transaction{first}
	for size := first.size; len(group) < maxGroup && size < maxGroupBytes; {
		select {
		case t := <-s.queue:
			group = append(group, t)
			size += t.size
		default:
			return group
		}
	}
	return group
}

// finish commits a group and answers its callers. Conflicts wait for the commit
// too, since they may rest on an earlier transaction of the group.
func (s *Store) finish(group []*transaction) {
	err := s.commit(group)
	if err != nil && len(group) > 1 {
		// A damaged page or a full disk should fail only those that it must.
		for one := range slices.Chunk(group, 1) {
			s.finish(one)
		}
		return
	}
	if err != nil && !errors.Is(err, store.ErrFull) {
		err = fmt.Errorf("commit to %s: %w", s.path, err)
	}
	for _, t := range group {
		if err != nil {
			t.first, t.err = 0, err
		}
		close(t.done)
	}
}

// errUnchanged rolls back, because even an empty commit writes two pages.
var errUnchanged = errors.New("nothing to write")

func (s *Store) commit(group []*transaction) error {
	if err := s.Err(); err != nil {
		return err
	}
	if err := s.astray(); err != nil {
		s.doubt()
		return err
	}
	if err := s.reserve(len(group)); err != nil {
		return err
	}
	all := demand{essential: len(group) == 1} // the reserve is sized for one at a time
	for _, t := range group {
		all = demand{longest: max(all.longest, t.longest), essential: all.essential && t.essential}
	}
	var b batch
	err := s.place(all, func(tx *bbolt.Tx) (state, error) {
		b = batch{state: s.state, hub: s.hub}
		err := b.run(tx, group, &s.opts)
		return b.state, err
	})
	switch {
	case err == nil:
		s.found.mended(b.mended...)
		s.hub.Publish(s.state.head(), b.notices)
	case !errors.Is(err, errUnchanged):
		return err
	}
	return nil
}

// update commits what change does, within the first room bytes of the file. It stops
// the store if the outcome is unknown.
func (s *Store) update(room int64, change func(*bbolt.Tx) (state, error)) error {
	if err := s.Err(); err != nil {
		return err
	}
	return s.suspect(guard(func() error {
		if err := s.checkMeta(); err != nil {
			return err
		}
		s.db.MaxSize = int(max(room, 1)) // zero would lift the bound
		// After a panic, bbolt's own Update reads the freelist again, and may die holding its lock.
		tx, err := s.db.Begin(true)
		if err != nil {
			return err
		}
		defer tx.Rollback() //nolint:errcheck // it fails only if tx has ended
		id := uint64(tx.ID())
		st, err := change(tx)
		if err != nil {
			return err
		}
		if err := tx.Commit(); cramped(err) || s.leftNoTrace(err) {
			return err
		} else if err != nil {
			return s.stopWriting(err)
		}
		if err := s.mark(id, st); err != nil {
			return s.stopWriting(err)
		}
		s.state = st
		return nil
	}))
}

// leftNoTrace reports whether a commit failed at a write or for lack of room, and
// is known not to have happened. After any other failed sync nobody knows what the disk
// holds, and after a failed remap bbolt is of no more use.
func (s *Store) leftNoTrace(err error) bool {
	if cause, ok := errors.AsType[*fs.PathError](err); (!ok || cause.Op != "write") && !atomicfile.NoSpace(err) {
		return false
	}
	var visible state
	err = s.db.View(func(tx *bbolt.Tx) (err error) {
		visible, err = loadState(tx)
		return err
	})
	return err == nil && visible == s.state
}

func (s *Store) stopWriting(cause error) error {
	err := fmt.Errorf("writing has stopped after a commit with an unknown outcome; check the disk, then restart: %w", cause)
	s.opts.Log.Error("the store has failed", "path", s.path, "error", err)
	s.hub.Fail(err)
	return err
}
