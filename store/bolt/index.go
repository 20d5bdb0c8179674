package bolt

import (
	"bytes"
	"context"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/internal/record"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/internal/validate"
)

// Scan implements store.Store.
func (s *Store) Scan(ctx context.Context, q store.IndexQuery) ([]store.IndexHit, error) {
	if err := validate.IndexQuery(q); err != nil {
		return nil, err
	}
	start, end := record.IndexSpan(q)
	var hits []store.IndexHit
	err := s.viewSettled(ctx, func(tx *bbolt.Tx) {
		cursor := indexBucket.in(tx).Cursor()
		for entry, _ := cursor.Seek(start); entry != nil && bytes.Compare(entry, end) < 0 && len(hits) < q.Limit; entry, _ = cursor.Next() {
			hits = append(hits, record.Hit(entry))
		}
	})
	if err != nil {
		return nil, err
	}
	return hits, nil
}

// reindex touches only the entries that differ, so most updates dirty no index page.
func (b *batch) reindex(key []byte, before, after []store.IndexEntry) error {
	for i, entry := range before {
		if !slices.Contains(after, entry) && !slices.Contains(before[:i], entry) {
			raw := record.IndexKey(entry, key)
			b.state.entries.remove(raw)
			if err := indexBucket.in(b.tx).Delete(raw); err != nil {
				return err
			}
		}
	}
	for i, entry := range after {
		if !slices.Contains(before, entry) && !slices.Contains(after[:i], entry) {
			raw := record.IndexKey(entry, key)
			b.state.entries.add(raw)
			if err := indexBucket.in(b.tx).Put(raw, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// findEntries searches every index for the entries of a record that is too
// damaged to name them.
func findEntries(tx *bbolt.Tx, key []byte) []store.IndexEntry {
	var entries []store.IndexEntry
	cursor := indexBucket.in(tx).Cursor()
	for data, _ := cursor.First(); data != nil; data, _ = cursor.Next() {
		if entry, owner := record.ParseIndexKey(data); bytes.Equal(owner, key) {
			entries = append(entries, entry)
		}
	}
	return entries
}
