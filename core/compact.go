package core

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/outrigger-project/outrigger/store/bolt"
)

// CompactOptions adjusts Compact.
type CompactOptions struct {
	_ [0]func() // not comparable, so that it can gain any field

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
