package core

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/outrigger-project/outrigger/store/bolt"
)

// CheckOptions adjusts Check and CheckBackup.
type CheckOptions struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Progress, if set, gets lines of text for a person to read.
	Progress io.Writer
}

// Check reads every page and record in a data directory that has no server running,
// and its snapshot. It fails if the store is damaged, and changes nothing in it.
func Check(ctx context.Context, dataDir string, opts CheckOptions) error {
	out := orDiscard(opts.Progress)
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

// CheckBackup reads a whole backup, and returns why Restore would refuse it as damaged.
func CheckBackup(ctx context.Context, from io.Reader, opts CheckOptions) error {
	out := orDiscard(opts.Progress)
	meter := startMeter(out, "Checking")
	found, err := readBackup(ctx, from, meter)
	if meter.stop(); err != nil {
		return fmt.Errorf("the backup is unusable: %w", err)
	}
	fmt.Fprintf(out, "The backup is whole: %d records, of %s.\n", found.Records, found.taken.Format(time.RFC3339))
	found.remark(out)
	return nil
}

func listDamaged(out io.Writer, report bolt.Report) {
	for _, key := range report.Damaged {
		fmt.Fprintf(out, "Warning: record %q is damaged.\n", key.String())
	}
}
