package migrate

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/store"
)

// tally sums up records, in memory that does not grow with their number.
type tally struct {
	records int
	// digest covers every part of every record but its version, in order.
	digest [sha256.Size]byte
	// entries counts those of each index.
	entries map[string]int
}

func (t *tally) add(rec *store.Record) {
	sum := sha256.New()
	fmt.Fprintf(sum, "%x %q %q %d %d %d %x %x %x %q ", t.digest, rec.Key, rec.Schema, rec.KeyID, rec.Fingerprint, rec.Splice, rec.Labels, rec.Fields, rec.Byline, rec.Indexes)
	sum.Write(rec.Body)
	sum.Sum(t.digest[:0])
	t.records++

	if t.entries == nil {
		t.entries = map[string]int{}
	}
	for i, entry := range rec.Indexes {
		if !slices.Contains(rec.Indexes[:i], entry) {
			t.entries[entry.Index]++
		}
	}
}

func verify(ctx context.Context, target store.Store, want *tally) error {
	collections, err := target.Collections(ctx)
	if err != nil {
		return err
	}
	var got tally
	for _, collection := range collections {
		for rec, err := range records(ctx, target, store.Query{Range: store.Range{Collection: collection}}) {
			if err != nil {
				return err
			}
			got.add(rec)
		}
	}
	if got.digest != want.digest {
		return fmt.Errorf("its %d records differ from the %d that were written; migrate again", got.records, want.records)
	}
	for index, written := range want.entries {
		found := 0
		for _, err := range controller.Scan(ctx, target, index, "", "") {
			if err != nil {
				return err
			}
			found++
		}
		if found != written {
			return fmt.Errorf("its index %s has %d entries, not %d; migrate again", index, found, written)
		}
	}
	return nil
}
