package bolt

import (
	"context"
	"errors"
	"io/fs"
	"math/bits"
	"os"
	"syscall"
	"time"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
	"github.com/outrigger-project/outrigger/store/bolt/internal/disk"
	"github.com/outrigger-project/outrigger/store/internal/feed"
)

const (
	// lockTimeout is long enough for a server that was just killed to let go.
	lockTimeout = 300 * time.Millisecond
	// mapSize is address space, not memory: 8 GiB, or 256 MiB on a 32-bit machine. A file
	// that outgrows its mapping has all calls wait for the longest reader.
	mapSize = 1 << (23 + 5*bits.UintSize/32)
)

var errLocked = errors.New("another server has it open; stop that server, or choose another data directory")

// openOrRecover leaves a file that it refuses untouched.
func (s *Store) openOrRecover() error {
	if _, err := os.Lstat(s.path); errors.Is(err, fs.ErrNotExist) {
		if err := s.supply(); err != nil {
			return err
		}
	}
	err := s.open()
	if !s.opts.Recover || !errors.Is(err, ErrDamaged) {
		return advise(s.path, err)
	}
	if err := s.recoverFrom(err); err != nil {
		return err
	}
	return s.open()
}

func (s *Store) open() (err error) {
	if s.file, err = os.OpenFile(s.path, os.O_RDWR, 0); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = s.release()
		}
	}()
	// We lock before bbolt does, to look at the file before bbolt may trip over it.
	if err := lock(s.file); err != nil {
		return err
	}
	v, err := surveyFile(s.file)
	if err != nil {
		return err
	}
	if err := v.all(context.Background(), nil); err != nil {
		return err
	}
	s.state, s.longest = v.state, v.tree.Longest()
	s.hub = feed.NewHub(feed.Source{Replay: s.replay, Usable: s.usable, Ended: s.closing}, s.state.head(), s.opts.WatchBytes)
	s.noteDamaged(v.Damaged...)
	for _, litter := range []string{newSuffix, readySuffix, snapshotSuffix + newSuffix} {
		os.Remove(s.path + litter) // a power cut may have left it
	}
	// A server that was killed may have left its last commit in the page cache.
	if err := s.file.Sync(); err != nil && !atomicfile.NoSpace(err) {
		return err
	}
	if err := guard(func() error { return s.load(v) }); err != nil {
		return err
	}
	disk.FillHoles(s.file)
	s.replenish(demand{})
	return s.settleBase(v.Remark)
}

func (s *Store) load(v *survey) error {
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	s.identity = info
	s.size.Store(info.Size() / pageSize * pageSize)
	if s.metaPages, err = syscall.Mmap(int(s.file.Fd()), 0, 2*pageSize, syscall.PROT_READ, syscall.MAP_SHARED); err != nil {
		return os.NewSyscallError("mmap", err)
	}
	s.db, err = bbolt.Open(s.path, 0o600, &bbolt.Options{
		OpenFile:        func(string, int, os.FileMode) (*os.File, error) { return s.file, nil },
		Timeout:         lockTimeout,
		PageSize:        pageSize,
		FreelistType:    bbolt.FreelistMapType,
		InitialMmapSize: mappable(s.file),
		NoStatistics:    true,
	})
	if err != nil {
		return err
	}
	s.db.AllocSize = 0 // we grow the file
	return s.mark(v.meta.TxID, v.state)
}

// mappable returns mapSize, or zero if the process may not have that much address space.
func mappable(file *os.File) int {
	trial, err := syscall.Mmap(int(file.Fd()), 0, mapSize, syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil || syscall.Munmap(trial) != nil {
		return 0
	}
	return mapSize
}

// release undoes open, however far that got.
func (s *Store) release() (err error) {
	if s.metaPages != nil {
		err = syscall.Munmap(s.metaPages)
	}
	if s.db != nil {
		err = errors.Join(err, s.db.Close())
	} else {
		// If bbolt panicked, its mapping would keep the lock alive.
		_ = syscall.Flock(int(s.file.Fd()), syscall.LOCK_UN)
		s.file.Close()
	}
	s.db, s.metaPages = nil, nil
	return err
}

// create builds an empty store under another name first.
func create(path string) error {
	temp := path + newSuffix
	file, err := os.OpenFile(temp, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	// Of two servers that start at once, one must not replace the other's file.
	if err := lock(file); err != nil {
		return err
	}
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(err, removeIfThere(temp))
	}
	if err := file.Truncate(0); err != nil {
		return err
	}

	var st state
	if former, ok := loadLedger(path); ok {
		st = stateAbove(former.Ceiling)
	}
	opts := buildOptions()
	opts.OpenFile = func(string, int, os.FileMode) (*os.File, error) { return file, nil }
	db, err := bbolt.Open(temp, 0o600, opts)
	if err != nil {
		return err
	}
	defer db.Close() // after the rename, since it lets go of the lock
	if err := db.Update(func(tx *bbolt.Tx) error { return initialize(tx, st) }); err != nil {
		return err
	}
	if err := newLedger(st).save(path); err != nil {
		return err
	}
	if err := finishFile(file); err != nil {
		return err
	}
	return atomicfile.Rename(temp, path)
}

func lock(file *os.File) error {
	for start := time.Now(); time.Since(start) < lockTimeout; time.Sleep(lockTimeout / 30) {
		if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			return os.NewSyscallError("flock", err)
		}
	}
	return errLocked
}
