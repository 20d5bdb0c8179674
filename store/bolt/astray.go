package bolt

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/outrigger-project/outrigger/store"
)

// astrayError is a store.ErrUnavailable, since the fault is not the caller's.
type astrayError struct{ fate string }

func (e *astrayError) Error() string {
	return fmt.Sprintf("the store file has been %s while in use, so a write would not outlast a restart; "+
		"put it back, or save its objects with outrigger backup before you stop the server", e.fate)
}

func (e *astrayError) Unwrap() error { return store.ErrUnavailable }

// astray returns an error if the next start would not find the file that is open. Any
// other trouble with its path is no proof of that.
func (s *Store) astray() error {
	switch found, err := os.Stat(s.path); {
	case errors.Is(err, fs.ErrNotExist):
		return &astrayError{"deleted or moved"}
	case err == nil && !os.SameFile(found, s.identity):
		return &astrayError{"replaced"}
	}
	return nil
}

// rescue gives up a file that has vanished, if the store is set to recover, but not
// before the snapshot has all that it holds. The caller is inside alone.
func (s *Store) rescue(ctx context.Context) (givenUp bool) {
	if _, err := os.Lstat(s.path); !s.opts.Recover || !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	if _, err := s.takeSnapshot(ctx); err != nil {
		s.opts.Log.Error("the store file has vanished, and no snapshot can be taken to recover from; take a backup", "path", s.path, "error", err)
		return false
	}
	_ = s.condemn(damaged("it has vanished")) // it returns what it is given
	return true
}
