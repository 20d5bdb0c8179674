package bolt

import (
	"bytes"
	"context"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/internal/record"
	"github.com/outrigger-project/outrigger/store/internal/validate"
)

// indexKey joins the index, the value and the record's key with NULs, which
// sorts entries by each in turn.
func indexKey(entry store.IndexEntry, key []byte) []byte {
	return append([]byte(entry.Index+"\x00"+entry.Value+"\x00"), key...)
}

func splitIndexKey(entry []byte) (value, key []byte) {
	_, rest := split(entry)
	return split(rest)
}

// Scan implements store.Store.
func (s *Store) Scan(ctx context.Context, q store.IndexQuery) ([]store.IndexHit, error) {
	if err := validate.IndexQuery(q); err != nil {
		return nil, err
	}
	prefix := []byte(q.Index + "\x00")
	start := append(slices.Clip(prefix), q.Min...)
	if q.After != nil {
		next := append(indexKey(store.IndexEntry{Index: q.Index, Value: q.After.Value}, record.Key(q.After.Key)), 0)
		if bytes.Compare(next, start) > 0 {
			start = next
		}
	}
	var hits []store.IndexHit
	err := s.viewSettled(ctx, func(tx *bbolt.Tx) {
		cursor := indexBucket.in(tx).Cursor()
		for entry, _ := cursor.Seek(start); bytes.HasPrefix(entry, prefix) && len(hits) < q.Limit; entry, _ = cursor.Next() {
			value, key := splitIndexKey(entry)
			if q.Max != "" && string(value) > q.Max {
				break
			}
			hits = append(hits, store.IndexHit{Value: string(value), Key: record.ParseKey(key)})
		}
	})
	if err != nil {
		return nil, err
	}
	return hits, nil
}

// reindex touches only the entries that differ, so most updates dirty no index page.
func reindex(tx *bbolt.Tx, key []byte, before, after []store.IndexEntry) error {
	for _, entry := range before {
		if !slices.Contains(after, entry) {
			if err := indexBucket.in(tx).Delete(indexKey(entry, key)); err != nil {
				return err
			}
		}
	}
	for _, entry := range after {
		if !slices.Contains(before, entry) {
			if err := indexBucket.in(tx).Put(indexKey(entry, key), nil); err != nil {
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
	for entry, _ := cursor.First(); entry != nil; entry, _ = cursor.Next() {
		if value, owner := splitIndexKey(entry); bytes.Equal(owner, key) {
			index, _ := split(entry)
			entries = append(entries, store.IndexEntry{Index: string(index), Value: string(value)})
		}
	}
	return entries
}
