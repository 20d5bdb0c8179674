package bolt

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
)

// lockTimeout is long enough for a server that was just killed to let go.
const lockTimeout = time.Second

var errLocked = errors.New("another server has it open; stop that server, or choose another data directory")

func (s *Store) open() (err error) {
	file, err := os.OpenFile(s.path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		if err := create(s.path); err != nil {
			return err
		}
		file, err = os.OpenFile(s.path, os.O_RDWR, 0)
	}
	if err != nil {
		return err
	}
	defer func() {
		switch {
		case err == nil:
		case s.db != nil:
			s.db.Close()
		default:
			// If bbolt panicked, its mapping would keep the lock alive.
			_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
			file.Close()
		}
	}()
	// We lock before bbolt does, to look at the file before bbolt may write to it.
	if err := lock(file); err != nil {
		return err
	}
	fellBack, err := inspect(file)
	if err != nil {
		return err
	}
	// A server that was killed may have left its last commit in the page cache.
	if err := file.Sync(); err != nil {
		return err
	}
	return guard(func() error {
		if err := s.load(file); err != nil {
			return err
		}
		return s.settleBase(fellBack)
	})
}

func (s *Store) load(file *os.File) (err error) {
	s.file = file
	s.db, err = bbolt.Open(s.path, 0o600, &bbolt.Options{
		OpenFile:     func(string, int, os.FileMode) (*os.File, error) { return file, nil },
		Timeout:      lockTimeout,
		PageSize:     pageSize,
		FreelistType: bbolt.FreelistMapType,
		NoStatistics: true,
	})
	if err != nil {
		return err
	}
	return s.db.View(func(tx *bbolt.Tx) (err error) {
		if err := checkFormat(tx); err != nil {
			return err
		}
		s.state, err = loadState(tx)
		return err
	})
}

// create builds a store under another name first, so that a file at path is
// always a whole one.
func create(path string) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	// Of two servers that start at once, one must not replace the other's file.
	if err := lock(dir); err != nil {
		return err
	}
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := checkImport(path); err != nil {
		return err
	}

	var st state
	if former, ok := loadLedger(path); ok {
		st = stateAbove(former.Ceiling)
	}
	temp := path + ".new"
	if err := os.Remove(temp); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	db, err := bbolt.Open(temp, 0o600, &bbolt.Options{Timeout: lockTimeout, PageSize: pageSize, NoSync: true, NoGrowSync: true})
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bbolt.Tx) error { return initialize(tx, st) })
	if err := errors.Join(err, db.Sync(), db.Close()); err != nil {
		return err
	}
	if err := newLedger(st).save(path); err != nil {
		return err
	}
	return atomicfile.Rename(temp, path)
}

func lock(file *os.File) error {
	for start := time.Now(); time.Since(start) < lockTimeout; time.Sleep(lockTimeout / 50) {
		if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			return os.NewSyscallError("flock", err)
		}
	}
	return errLocked
}
