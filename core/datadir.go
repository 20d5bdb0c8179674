package core

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/backup"
	"github.com/outrigger-project/outrigger/internal/atomicfile"
)

// The files by which each engine marks a data directory.
const (
	storeFile = "store.db"
	seenFile  = "etcd.seen"
)

// lockTime is long enough for a server that was just killed to let go.
const lockTime = 300 * time.Millisecond

var (
	errNoDataDir = errors.New("the data directory is not set; name the folder that the server keeps its state in")
	errInUse     = errors.New("another server has it open, or a command such as restore")
)

// makeDataDir makes the folder's own entry durable too, or a power cut could take all in it.
func makeDataDir(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	} else if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err := makeDataDir(parent); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("create the data directory: %w; name a folder that the server may write to", err)
	}
	if err := atomicfile.SyncDir(filepath.Dir(dir)); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}

// lockDataDir gives the caller a data directory to itself, until it closes the lock.
func lockDataDir(dir string) (io.Closer, error) {
	lock, err := os.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("open the data directory: %w", err)
	}
	for start := time.Now(); ; time.Sleep(lockTime / 30) {
		switch err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); { //nolint:gosec // a descriptor fits
		case err == nil:
			return dirLock{lock}, nil
		case !errors.Is(err, syscall.EWOULDBLOCK):
			return nil, errors.Join(fmt.Errorf("lock %s: %w", dir, err), lock.Close())
		case time.Since(start) > lockTime:
			return nil, errors.Join(errInUse, lock.Close())
		}
	}
}

type dirLock struct{ dir *os.File }

// Close unlocks first, since a process that is being started shares the descriptor until its exec.
func (l dirLock) Close() error {
	return errors.Join(syscall.Flock(int(l.dir.Fd()), syscall.LOCK_UN), l.dir.Close()) //nolint:gosec // a descriptor fits
}

func holds(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// whileStopped runs work on the store's file in a data directory that no server has open.
func whileStopped(dir, keyFile string, work func(storePath string) error) error {
	if dir == "" {
		return errNoDataDir
	}
	lock, err := lockDataDir(dir)
	if errors.Is(err, errInUse) {
		return fmt.Errorf("a server is running on %s, or another command is; stop it first", dir)
	} else if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := backup.Finish(dir, keyFile); err != nil {
		return err
	}
	if holds(dir, seenFile) && !holds(dir, storeFile) {
		return errOnReplica
	}
	return work(filepath.Join(dir, storeFile))
}

// onStore is whileStopped for work that needs the store to be there.
func onStore(dataDir, keyFile string, work func(storePath string) error) error {
	return whileStopped(dataDir, keyFile, func(path string) error {
		if !holds(dataDir, storeFile) {
			return fmt.Errorf("%s holds no %s; name the data directory that the server used", dataDir, storeFile)
		}
		if err := work(path); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	})
}

var errOnReplica = errors.New("this is a replica, whose objects are in etcd; use etcd's own snapshots and defragmentation, and keep a copy of pki")

// checkOwner keeps root from leaving files that the server's user cannot open.
func checkOwner(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Uid != 0 && int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to user %d, who could not open the new files; run the command as that user, as with sudo -u '#%[2]d'", dir, stat.Uid)
	}
	return nil
}
