package bolt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
	"github.com/outrigger-project/outrigger/store"
)

// importSuffix names a store until Import has finished it.
const importSuffix = ".import"

// Import creates a store at path whose versions all follow above, and has fill write
// to it. Until fill has succeeded, Open refuses the path, and another Import starts over.
func Import(path string, above store.Version, fill func(store.Store) error) error {
	temp := path + importSuffix
	if err := beginImport(path, temp, above); err != nil {
		return fmt.Errorf("create store %s: %w", path, err)
	}
	s, err := Open(temp, Options{})
	if err != nil {
		return err
	}
	if err := errors.Join(fill(s), s.Close()); err != nil {
		return err
	}
	if err := vacant(path); err != nil {
		return fmt.Errorf("create store %s: %w", path, err)
	}
	if err := atomicfile.Rename(temp+ledgerSuffix, path+ledgerSuffix); err != nil {
		return err
	}
	return atomicfile.Rename(temp, path)
}

func beginImport(path, temp string, above store.Version) error {
	if err := vacant(path); err != nil {
		return err
	}
	switch unfinished, err := os.Open(temp); {
	case err == nil:
		defer unfinished.Close()
		if lock(unfinished) != nil {
			return errors.New("another migration is writing it; wait for that one")
		}
		if err := os.Remove(temp); err != nil {
			return err
		}
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	// A new store starts above the ceiling of the ledger that it finds.
	former, _ := loadLedger(path)
	return ledger{Ceiling: max(above, former.Ceiling)}.save(temp)
}

func vacant(path string) error {
	_, err := os.Lstat(path)
	switch {
	case err == nil:
		return errors.New("it is not empty; move that file away, or choose another data directory")
	case errors.Is(err, fs.ErrNotExist):
		return nil
	}
	return err
}

// checkImport keeps an empty store from taking the place of an unfinished one.
func checkImport(path string) error {
	if vacant(path+importSuffix) != nil {
		return fmt.Errorf("a migration into it has not finished; run outrigger migrate again, or delete %s to start empty", path+importSuffix)
	}
	return nil
}
