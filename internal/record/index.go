package record

import (
	"bytes"

	"github.com/outrigger-project/outrigger/store"
)

// IndexKey joins the index, the value and the record's Key with NULs, which
// sorts entries by each in turn.
func IndexKey(entry store.IndexEntry, key []byte) []byte {
	return append([]byte(entry.Index+"\x00"+entry.Value+"\x00"), key...)
}

// ParseIndexKey is the inverse of IndexKey.
func ParseIndexKey(data []byte) (entry store.IndexEntry, key []byte) {
	index, rest, _ := bytes.Cut(data, []byte{0})
	value, key, _ := bytes.Cut(rest, []byte{0})
	return store.IndexEntry{Index: string(index), Value: string(value)}, key
}

// IndexSpan returns the index keys that q asks for: from start up to, but
// without, end.
func IndexSpan(q store.IndexQuery) (start, end []byte) {
	start, end = []byte(q.Index+"\x00"+q.Min), []byte(q.Index+"\x01")
	if q.Max != "" {
		end = []byte(q.Index + "\x00" + q.Max + "\x01")
	}
	if q.After != nil {
		next := append(IndexKey(store.IndexEntry{Index: q.Index, Value: q.After.Value}, Key(q.After.Key)), 0)
		if bytes.Compare(next, start) > 0 {
			start = next
		}
	}
	return start, end
}

// Hit returns what an index key says.
func Hit(data []byte) store.IndexHit {
	entry, key := ParseIndexKey(data)
	return store.IndexHit{Value: entry.Value, Key: ParseKey(key)}
}
