package bolt

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
)

const (
	// damagedSuffix names the file that a recovery has replaced.
	damagedSuffix = ".damaged"
	// readySuffix names its successor, once that is whole.
	readySuffix = ".ready"
	// orphanSuffix names a snapshot whose store has vanished.
	orphanSuffix = ".old"
)

// recoverFrom replaces a damaged or missing file, and keeps the damaged one. Where
// its records are all intact, it uses those rather than go back in time.
func (s *Store) recoverFrom(diagnosis error) error {
	ctx, temp := context.Background(), s.path+newSuffix
	if _, err := os.Lstat(s.path); err == nil {
		if err := removeIfThere(s.path + damagedSuffix); err != nil { // it may have the room we need
			return err
		}
	}
	var st state
	outcome := "rebuilt it from its own records, which are intact"
	err := withSurvey(s.path, func(v *survey) error {
		st = leap(s.path, v.state.head())
		if err := build(ctx, temp, st, v, nil); err != nil || len(v.Damaged) == 0 {
			return err
		}
		return errors.Join(errDamagedRecord(v.Damaged[0]), os.Remove(temp))
	})
	if err != nil && !atomicfile.NoSpace(err) {
		err = withSnapshot(s.path+snapshotSuffix, func(d *dumpReader) error {
			st = leap(s.path, d.Version)
			outcome = "restored the snapshot of " + d.taken().Format(time.RFC3339) + ", and any later changes are lost"
			return build(ctx, temp, st, d, nil)
		})
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w, and there is no snapshot to recover from; %s", diagnosis, orRestore)
	case atomicfile.NoSpace(err):
		return fmt.Errorf("%w, and the disk has no room to recover it (%w); free some, or move the file to another disk", diagnosis, err)
	case err != nil:
		return fmt.Errorf("%w, and its snapshot is unusable: %w; %s", diagnosis, err, orRestore)
	}

	if err := atomicfile.Rename(temp, s.path+readySuffix); err != nil {
		return err
	}
	if err := s.keepLedger(newLedger(st)); err != nil {
		return err
	}
	s.recovery = fmt.Sprintf("%v; %s", diagnosis, outcome)
	if err := atomicfile.Rename(s.path, s.path+damagedSuffix); err == nil {
		s.recovery += "; the damaged file is kept as " + filepath.Base(s.path) + damagedSuffix
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.opts.Log.Error("recovered the store", "path", s.path, "outcome", s.recovery)
	return atomicfile.Rename(s.path+readySuffix, s.path)
}

const orRestore = "restore a backup with outrigger restore, or move the file away to start empty"

// advise adds to an error about a damaged store the ways out that it has.
func advise(path string, err error) error {
	if !errors.Is(err, ErrDamaged) {
		return err
	}
	ctx := context.Background()
	if withSurvey(path, func(v *survey) error { return v.records(ctx, nil, discard) }) == nil {
		return fmt.Errorf("%w; its records can all be found, so outrigger compact mends it", err)
	}
	if taken, failure := CheckSnapshot(ctx, path); failure == nil {
		return fmt.Errorf("%w; start with --recover=auto to go back to the snapshot of %s, or %s", err, taken.Format(time.RFC3339), orRestore)
	}
	return fmt.Errorf("%w; %s", err, orRestore)
}

var errMissing = errors.New("the store file is missing")

// supply provides the file of a store that has none.
func (s *Store) supply() error {
	// A recovery may have been cut short between its last two steps.
	if err := atomicfile.Rename(s.path+readySuffix, s.path); !errors.Is(err, fs.ErrNotExist) {
		s.recovery = "finished a recovery that was cut short; the damaged file is kept as " + filepath.Base(s.path) + damagedSuffix
		s.opts.Log.Error("recovered the store", "path", s.path, "outcome", s.recovery)
		return err
	}
	if err := checkImport(s.path); err != nil {
		return err
	}
	snapshot := s.path + snapshotSuffix
	if _, err := os.Lstat(snapshot); err != nil {
		return create(s.path)
	}
	if _, err := CheckSnapshot(context.Background(), s.path); err == nil && s.opts.Recover {
		return s.recoverFrom(errMissing)
	}
	s.opts.Log.Warn("the store file is missing; starting empty, and keeping its last snapshot", "snapshot", snapshot+orphanSuffix)
	if err := atomicfile.Rename(snapshot, snapshot+orphanSuffix); err != nil {
		return err
	}
	return create(s.path)
}
