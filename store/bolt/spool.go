package bolt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
	"github.com/outrigger-project/outrigger/store/bolt/internal/disk"
)

// Dump returns a file that holds the store's records as of one moment, and that
// vanishes when it is closed. So however slowly that is read, the store does not
// notice. Damaged records are in it as they are.
func (s *Store) Dump(ctx context.Context) (spool *os.File, err error) {
	err = s.alone(ctx, func(ctx context.Context) (err error) {
		spool, err = spooled(s.path, func(w io.Writer) error {
			return s.pinned(ctx, func(v *survey) error { return v.dump(ctx, w, time.Now(), nil) })
		})
		return err
	})
	return spool, err
}

// spooled has write fill a nameless file beside the store or, if that disk has no
// room, in the temporary folder.
func spooled(path string, write func(io.Writer) error) (*os.File, error) {
	var failures error
	for _, dir := range []string{filepath.Dir(path), os.TempDir()} {
		file, err := os.CreateTemp(dir, ".outrigger-dump")
		if err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		if err = os.Remove(file.Name()); err == nil {
			err = write(disk.Sparing(file))
		}
		if err == nil {
			_, err = file.Seek(0, io.SeekStart)
		}
		if err == nil {
			return file, nil
		}
		if file.Close(); !atomicfile.NoSpace(err) {
			return nil, err
		}
		failures = errors.Join(failures, fmt.Errorf("%s: %w", dir, err))
	}
	return nil, fmt.Errorf("there is no room for a compressed copy of the records: %w; free some, or stop the server and set TMPDIR to a folder that has it", failures)
}
