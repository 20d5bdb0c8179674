package core

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/outrigger-project/outrigger/store/bolt"
)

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

// Check reads every page and record in a data directory that has no server running,
// and its snapshot. It fails if the store is damaged, and changes nothing in it.
// progress, if it is not nil, gets lines of text for a person to read.
func Check(ctx context.Context, dataDir string, progress io.Writer) error {
	out := orDiscard(progress)
	return onStore(dataDir, "", func(path string) error {
		meter := startMeter(out, "Checking")
		report, err := bolt.Check(ctx, path, meter.set)
		taken, snapshotErr := bolt.CheckSnapshot(ctx, path)
		if meter.stop(); err != nil {
			return err
		}
		fmt.Fprintf(out, "Checked every page, and %d records.\n", report.Records)
		if report.Remark != "" {
			fmt.Fprintf(out, "Warning: %s. The next start mends that, and clients will list again.\n", report.Remark)
		}
		switch {
		case snapshotErr == nil:
			fmt.Fprintf(out, "The snapshot of %s is whole.\n", taken.Format(time.RFC3339))
		case errors.Is(snapshotErr, fs.ErrNotExist):
			fmt.Fprintln(out, "There is no snapshot.")
		default:
			fmt.Fprintf(out, "Warning: the snapshot is unusable: %v. The server's next one replaces it.\n", snapshotErr)
		}
		if listDamaged(out, report); len(report.Damaged) > 0 {
			return fmt.Errorf("records are damaged: %d, such as %s; delete them, through the server or with outrigger compact --drop-damaged, or restore a backup", len(report.Damaged), report.Damaged[0])
		}
		return nil
	})
}

func listDamaged(out io.Writer, report bolt.Report) {
	for _, key := range report.Damaged {
		fmt.Fprintf(out, "Warning: record %q is damaged.\n", key.String())
	}
}

// CompactOptions adjusts Compact.
type CompactOptions struct {
	// DropDamaged deletes the records that are damaged. Clients then list again.
	DropDamaged bool
	// Progress, if set, gets lines of text for a person to read.
	Progress io.Writer
}

// Compact rewrites the store in a data directory that has no server running, without
// its free pages and its history. It may be interrupted at any moment.
func Compact(ctx context.Context, dataDir string, opts CompactOptions) error {
	out := orDiscard(opts.Progress)
	return onStore(dataDir, "", func(path string) error {
		before, err := os.Stat(path)
		if err = errors.Join(err, checkOwner(dataDir)); err != nil {
			return err
		}
		meter := startMeter(out, "Compacting")
		report, err := bolt.Compact(ctx, path, bolt.CompactOptions{DropDamaged: opts.DropDamaged, Progress: meter.set})
		if meter.stop(); err != nil {
			return err
		}
		after, err := os.Stat(path)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "Compacted %d records: %s had %s, and has %s.\n", report.Records, storeFile, mebibytes(before.Size()), mebibytes(after.Size()))
		if listDamaged(out, report); opts.DropDamaged {
			fmt.Fprintf(out, "Damaged records deleted: %d. Clients will list again.\n", len(report.Damaged))
		}
		return nil
	})
}
