package bolt

import (
	"errors"
	"fmt"
	"math"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt/internal/disk"
)

// bbolt needs fresh pages even to delete. So we grow the file ourselves, with real
// blocks, and keep ordinary commits out of its end. That reserve is there whoever
// else fills the disk.
const (
	// MinSize is the least Options.MaxSize.
	MinSize = 2 << 20

	minReserve       = 256 << 10
	minStep, maxStep = 512 << 10, 16 << 20
	// courtesy is left on the disk for the small files beside the store.
	courtesy = 256 << 10
	// slack must be free before a full store counts as having room again.
	slack = 64 << 10
	// minHistory is not worth a commit to drop.
	minHistory = 32 << 10
)

// demand describes a commit that wants room.
type demand struct {
	longest   int // of its records
	essential bool
}

// shortage is why the last ordinary commit was refused.
type shortage struct {
	err  error
	used int64
}

// errCrowded rolls back a commit that would leave too few pages free.
var errCrowded = errors.New("the reserve is not whole")

func cramped(err error) bool {
	return errors.Is(err, errCrowded) || errors.Is(err, bolterrors.ErrMaxSizeReached)
}

// reserveFor returns the room that deletions need, in a file of a size. One rewrites a
// leaf of up to five records, and copies one to history. Every commit rewrites the freelist.
func (s *Store) reserveFor(d demand, size int64) int64 {
	return minReserve + 6*int64(max(s.longest, d.longest)) + size/256
}

// ceiling returns how much of the file ordinary commits may fill.
func (s *Store) ceiling(d demand) int64 {
	size := min(s.size.Load(), s.opts.limit())
	return size - s.reserveFor(d, size)
}

// tooLarge refuses a record that would not fit even after it had taken all the disk
// and all history, which are then left to the smaller ones.
func (s *Store) tooLarge(d demand) error {
	if d.essential || d.longest <= max(s.longest, slack) {
		return nil
	}
	available, _ := disk.Space(s.file)
	most, bound := s.size.Load()+max(available-courtesy, 0), "its disk"
	if s.opts.limit() < most {
		most, bound = s.opts.limit(), "its size limit"
	}
	need := int64(d.longest) + s.reserveFor(d, s.size.Load())
	if s.last.Load().used-s.state.bytes+need <= most {
		return nil
	}
	return fmt.Errorf("%w for an object this large: with the room to delete it again, it takes %.1f MiB, which %s does not leave; make room, or make it smaller",
		store.ErrFull, float64(need)/(1<<20), bound)
}

// replenish restores the end of the file, if the disk allows. Without it, the reserve
// is only free pages, which may lie too scattered for a large record.
func (s *Store) replenish(d demand) {
	for int64(s.last.Load().meta.Pages)*pageSize > s.ceiling(d) && !s.roomless(courtesy) {
		if s.grow(s.opts.limit(), courtesy) != nil {
			return
		}
	}
}

// place commits change, after finding room for it: on the disk, then at the cost of
// history, and last, if it is essential, in the reserve.
func (s *Store) place(d demand, change func(*bbolt.Tx) (state, error)) error {
	if err := s.tooLarge(d); err != nil {
		return err
	}
	var err, want error
	for {
		s.replenish(d)
		ceiling, last := s.ceiling(d), s.last.Load()
		err = s.update(ceiling, func(tx *bbolt.Tx) (state, error) {
			st, err := change(tx)
			if err == nil && (last.used > ceiling || last.used+slack > ceiling && s.short.Load() != nil) {
				err = errCrowded
			}
			return st, err
		})
		if !cramped(err) {
			break
		}
		if want = s.grow(s.opts.limit(), courtesy); want != nil && !s.shed() {
			break
		}
	}
	switch {
	case cramped(err) && d.essential:
		err = s.squeeze(change)
	case cramped(err):
		err = want
	case err == nil:
		s.relieved()
	}
	if err == nil {
		s.longest = max(s.longest, d.longest)
	}
	return s.refusal(err)
}

// squeeze commits change in whatever room there is, even past the limit.
func (s *Store) squeeze(change func(*bbolt.Tx) (state, error)) error {
	err := s.update(s.size.Load(), change)
	if cramped(err) {
		s.awaitReaders() // they keep pages from being reused
		err = s.update(s.size.Load(), change)
	}
	for cramped(err) {
		if err = s.grow(math.MaxInt, 0); err == nil {
			err = s.update(s.size.Load(), change)
		}
	}
	return err
}

// shed drops the older half of history, and reports whether that has freed anything.
func (s *Store) shed() bool {
	before := s.state.bytes
	for _, keep := range []int64{before / 2, 0} { // the first rewrites a leaf, which takes room
		if before > minHistory && s.trimTo(keep) == nil && s.state.bytes < before {
			return true
		}
	}
	return false
}

func (s *Store) trimTo(keep int64) error {
	return s.update(s.size.Load(), func(tx *bbolt.Tx) (state, error) {
		st := s.state
		if err := trim(tx, &st, st.head(), &Options{HistoryChanges: math.MaxInt, HistoryBytes: int(keep)}); err != nil {
			return st, err
		}
		return st, st.save(tx)
	})
}

var errAtLimit = errors.New("it has reached its size limit")

// roomless reports whether the file cannot grow, with spare bytes left on the disk.
func (s *Store) roomless(spare int64) bool {
	available, _ := disk.Space(s.file)
	return s.size.Load()+pageSize > s.opts.limit() || available-spare < pageSize
}

// grow lengthens the file by a step, or by as much as the limit and the disk allow.
func (s *Store) grow(limit, spare int64) error {
	size := s.size.Load()
	if size+pageSize > limit {
		return errAtLimit
	}
	available, _ := disk.Space(s.file)
	err := error(syscall.ENOSPC)
	// A quota shows in no free space, so we also try less.
	for step := min(max(size/4, minStep), maxStep, limit-size, available-spare); step >= pageSize && atomicfile.NoSpace(err); step /= 4 {
		err = disk.Extend(s.file, size, (size+step)/pageSize*pageSize)
	}
	if err != nil {
		_ = s.file.Truncate(size) // if that fails, the next start finds a use for the rest
		return err
	}
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	if err := s.file.Sync(); atomicfile.NoSpace(err) {
		return err
	} else if err != nil {
		return s.stopWriting(err)
	}
	s.size.Store(info.Size())
	return nil
}

// refusal gives an error about room its cause and its way out.
func (s *Store) refusal(err error) error {
	switch {
	case err == nil || s.Err() != nil:
		return err
	case errors.Is(err, errAtLimit):
		err = fmt.Errorf("%w: %w of %.4g MiB; delete objects, or raise --max-store-size", store.ErrFull, err, float64(s.opts.limit())/(1<<20))
	case atomicfile.NoSpace(err):
		cause, _ := errors.AsType[syscall.Errno](err)
		err = fmt.Errorf("%w: its disk has no room (%w); free some space there, or delete objects", store.ErrFull, cause)
	default:
		return err
	}
	// A store at the brim may go back and forth, and the log may share its disk.
	if s.short.Swap(&shortage{err, s.last.Load().used}) == nil && (s.warned.IsZero() || time.Since(s.warned) > time.Minute) {
		s.warned, s.owesRelief = time.Now(), true
		s.opts.Log.Error("refusing all writes but deletions", "path", s.path, "error", err)
	}
	return err
}

func (s *Store) relieved() {
	if s.short.Swap(nil) != nil && s.owesRelief {
		s.owesRelief = false
		s.opts.Log.Info("the store has room again", "path", s.path)
	}
}

// full returns why writes are refused, unless room has been made since the last was.
func (s *Store) full() error {
	if short := s.short.Load(); short != nil && s.last.Load().used+slack > short.used && s.roomless(courtesy+slack) {
		return short.err
	}
	return nil
}
