package core

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/backup"
	"github.com/outrigger-project/outrigger/internal/atomicfile"
)

// RestoreOptions adjusts Restore.
type RestoreOptions struct {
	_ [0]func() // not comparable, so that it can gain any field

	// KeyFile is the server's EncryptionConfig.KeyFile. It gains the backup's keys.
	KeyFile string
	// Progress, if set, gets lines of text for a person to read.
	Progress io.Writer
}

// Restore makes a data directory, which may be new but has no server running, hold a
// backup. It replaces nothing until it has checked all, and if it is cut short after
// that, the next start finishes it. Clients list again, and what was revoked in that
// directory stays so.
func Restore(ctx context.Context, dataDir string, from io.Reader, opts RestoreOptions) error {
	if dataDir == "" {
		return errNoDataDir
	}
	archive, err := backup.Open(from)
	if err != nil {
		return fmt.Errorf("the backup is unusable: %w; nothing has been replaced", err)
	}
	if err := makeDataDir(dataDir); err != nil {
		return err
	}
	if err := checkOwner(dataDir); err != nil {
		return err
	}
	out := orDiscard(opts.Progress)
	return whileStopped(dataDir, opts.KeyFile, func(string) error {
		meter := startMeter(out, "Restoring")
		done, err := archive.Restore(ctx, dataDir, opts.KeyFile, meter.set)
		switch meter.stop(); {
		case errors.Is(err, backup.ErrUnfinished):
			return err
		case atomicfile.NoSpace(err):
			return fmt.Errorf("restore: %w; nothing has been replaced. It takes room for a second store, so free some, or move %s to another disk", err, storeFile)
		case err != nil:
			return fmt.Errorf("restore the backup: %w; nothing has been replaced", err)
		}
		fmt.Fprintf(out, "Restored %d records, of %s. Clients will list again.\n", done.Records, archive.Taken.Format(time.RFC3339))
		if done.SameMachine {
			fmt.Fprintln(out, "The backup is from this machine, which keeps its present keys and revocations.")
		}
		if holds(dataDir, backup.FormerDir) {
			fmt.Fprintf(out, "What was replaced is in %s; delete that once you are content.\n", filepath.Join(dataDir, backup.FormerDir))
		}
		if done.Locked != nil {
			fmt.Fprintf(out, "Warning: %v\n", done.Locked)
		}
		listDamaged(out, done.Report)
		return nil
	})
}
