package bolt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt/internal/disk"
)

const (
	snapshotSuffix = ".snapshot"

	// Snapshots write snapshotBudget bytes a day at most, of which an hour's worth
	// can be saved up.
	snapshotBudget = 64 << 20
	snapshotCredit = time.Hour
)

// snapshotState is the last good snapshot, if there is one, and the last attempt.
type snapshotState struct {
	version store.Version
	taken   time.Time
	failure error
}

func withSnapshot(path string, use func(*dumpReader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	d, err := openDump(file)
	if err != nil {
		return err
	}
	return use(d)
}

// findSnapshot takes one that is unreadable for none.
func findSnapshot(path string) *snapshotState {
	found := &snapshotState{}
	_ = withSnapshot(path+snapshotSuffix, func(d *dumpReader) error {
		found.version, found.taken = d.Version, d.taken()
		return nil
	})
	return found
}

// KeepSnapshots takes a snapshot Options.SnapshotInterval after the first change that
// the last one lacks, or later if the budget says so. When ctx ends it takes another,
// if it can within parting. While nothing changes it neither writes nor wakes.
func (s *Store) KeepSnapshots(ctx context.Context, parting time.Duration) {
	if s.opts.SnapshotInterval == 0 {
		return
	}
	// Whatever the wall clock does, these times are compared on the monotonic one.
	paidUntil := time.Now().Add(-snapshotCredit)
	for urgent := s.opts.Recover && s.lacksSnapshot(ctx); ; urgent = false {
		if !urgent && !s.awaitSnapshot(ctx, paidUntil) {
			break
		}
		if oldest := time.Now().Add(-snapshotCredit); paidUntil.Before(oldest) {
			paidUntil = oldest
		}
		written := s.trySnapshot(ctx)
		paidUntil = paidUntil.Add(time.Duration(float64(written) / snapshotBudget * float64(24*time.Hour)))
	}
	if s.snapshot.Load().version != s.hub.Version() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), parting)
		defer cancel()
		s.trySnapshot(ctx)
	}
}

// lacksSnapshot reports whether there is none that a recovery could use.
func (s *Store) lacksSnapshot(ctx context.Context) bool {
	_, err := CheckSnapshot(ctx, s.path)
	if err == nil || ctx.Err() != nil {
		return false
	}
	if !errors.Is(err, fs.ErrNotExist) {
		s.opts.Log.Warn("the snapshot is unusable; taking another", "path", s.path+snapshotSuffix, "error", err)
	}
	s.snapshot.Store(&snapshotState{})
	return true
}

// awaitSnapshot reports false if none will be due before ctx ends.
func (s *Store) awaitSnapshot(ctx context.Context, paidUntil time.Time) bool {
	for {
		if latest := s.hub.Version(); s.snapshot.Load().version == latest && s.hub.Await(ctx, latest+1) != nil {
			return false
		}
		select {
		case <-time.After(max(s.opts.SnapshotInterval, time.Until(paidUntil))):
		case <-ctx.Done():
			return false
		}
		if s.snapshot.Load().version != s.hub.Version() { // Forget may have taken one
			return true
		}
	}
}

// trySnapshot returns the bytes that it wrote, whether or not to any purpose.
func (s *Store) trySnapshot(ctx context.Context) (written int64) {
	_ = s.alone(ctx, func(ctx context.Context) (err error) { // what it returns needs no note
		if written, err = s.takeSnapshot(ctx); err == nil || ctx.Err() != nil || errors.Is(err, ErrDamaged) {
			return err
		}
		before := *s.snapshot.Load()
		if text(before.failure) != err.Error() {
			s.opts.Log.Warn("could not take a snapshot; any earlier one stays", "error", err)
		}
		before.failure = err
		s.snapshot.Store(&before)
		return nil
	})
	return written
}

// takeSnapshot checks the whole store on its way. The caller is inside alone.
func (s *Store) takeSnapshot(ctx context.Context) (written int64, err error) {
	s.recheck(ctx, s.found.keys())
	if known := s.found.keys(); len(known) > 0 {
		return 0, errDamagedRecord(known[0])
	}
	path := s.path + snapshotSuffix
	file, err := os.OpenFile(path+newSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return 0, err
	}
	defer os.Remove(file.Name())
	defer file.Close()

	next := &snapshotState{taken: time.Now().UTC().Truncate(time.Second)}
	err = s.pinned(ctx, func(v *survey) error {
		next.version = v.state.head()
		if err := v.dump(ctx, disk.Sparing(file), next.taken, nil); err != nil {
			return err
		}
		if len(v.Damaged) > 0 {
			return errDamagedRecord(v.Damaged[0])
		}
		return v.rest(ctx)
	})
	written, _ = file.Seek(0, io.SeekCurrent)
	if err == nil {
		err = file.Sync()
	}
	if err == nil {
		err = withSnapshot(file.Name(), func(d *dumpReader) error { return d.records(ctx, nil, discard) })
	}
	if err == nil {
		err = atomicfile.Rename(file.Name(), path)
	}
	if err == nil {
		s.snapshot.Store(next)
	}
	return written, err
}

func errDamagedRecord(key store.Key) error {
	return fmt.Errorf("record %s is damaged; delete that object", key)
}

// renewSnapshot sees to it that no snapshot holds what is older than now.
func (s *Store) renewSnapshot(ctx context.Context) error {
	path := s.path + snapshotSuffix
	if err := removeIfThere(path + orphanSuffix); err != nil {
		return err
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	failure := error(nil)
	if s.opts.SnapshotInterval != 0 {
		if _, failure = s.takeSnapshot(ctx); failure == nil || ctx.Err() != nil || errors.Is(failure, ErrDamaged) {
			return failure
		}
		s.opts.Log.Warn("removing the snapshot, which holds what must be forgotten; there is none until another can be taken", "error", failure)
	}
	s.snapshot.Store(&snapshotState{failure: failure})
	return errors.Join(os.Remove(path), atomicfile.SyncDir(filepath.Dir(path)))
}
