package bolt

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/internal/record"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/internal/validate"
)

// change is an entry of history, which is an undo log: it holds the record that
// was replaced. The one that was written is either still current, or held by the
// next change of that key, so no record is stored twice.
//
//	checksum    4 bytes: CRC-32C of the version, then of the next three fields
//	flags       1 byte
//	key length  2 bytes
//	key
//	old record  the rest, under its own checksum
type change struct {
	version store.Version
	key     []byte
	old     []byte // nil for a creation
	deleted bool
}

const (
	flagExisted = 1 << iota
	flagDeleted

	changeHeaderSize = 4 + 1 + 2
)

func (c change) encode() (version, data []byte) {
	var flags byte
	if c.old != nil {
		flags |= flagExisted
	}
	if c.deleted {
		flags |= flagDeleted
	}
	version = encodeVersion(c.version)
	data = append(make([]byte, 4, changeHeaderSize+len(c.key)+len(c.old)), flags)
	data = append(binary.BigEndian.AppendUint16(data, uint16(len(c.key))), c.key...)
	binary.BigEndian.PutUint32(data, record.Checksum(record.Checksum(0, version), data[4:]))
	return version, append(data, c.old...)
}

func decodeChange(version, data []byte) (c change, ok bool) {
	if c.version, ok = decodeVersion(version); !ok || len(data) < changeHeaderSize {
		return change{}, false
	}
	end := changeHeaderSize + int(binary.BigEndian.Uint16(data[5:]))
	if end > len(data) || record.Checksum(record.Checksum(0, version), data[4:end]) != binary.BigEndian.Uint32(data) {
		return change{}, false
	}
	c.key, c.deleted = data[changeHeaderSize:end], data[4]&flagDeleted != 0
	if data[4]&flagExisted != 0 {
		c.old = data[end:]
	}
	return c, true
}

// split cuts a record.Key into its parts.
func split(key []byte) (collection, id []byte) {
	collection, id, _ = bytes.Cut(key, []byte{0})
	return collection, id
}

// errBrokenHistory sends a reader to the latest snapshot, which needs no history.
var errBrokenHistory = fmt.Errorf("%w: a change since then is damaged", store.ErrExpired)

// changesAfter yields, in order, the changes that come after a version. Their
// bytes die with tx.
func changesAfter(tx *bbolt.Tx, after store.Version) iter.Seq2[change, error] {
	return func(yield func(change, error) bool) {
		cursor := historyBucket.in(tx).Cursor()
		for version, data := cursor.Seek(encodeVersion(after + 1)); version != nil; version, data = cursor.Next() {
			c, ok := decodeChange(version, data)
			if !ok {
				yield(c, errBrokenHistory)
				return
			}
			if !yield(c, nil) {
				return
			}
		}
	}
}

// reach checks that history holds every change of a collection (or of all, if it
// is empty) after v. It returns the latest version that readers of tx may see.
func reach(tx *bbolt.Tx, durable store.Version, collection string, v store.Version) (latest store.Version, err error) {
	st, err := loadState(tx)
	if err != nil {
		return 0, err
	}
	latest = min(durable, st.head())
	oldest := st.trimmed
	if v < oldest && collection != "" {
		if mark := trimmedBucket.in(tx).Get([]byte(collection)); mark == nil {
			oldest = 0
		} else if last, ok := decodeMark(collection, mark); ok {
			oldest = last
		}
	}
	return latest, validate.Snapshot(v, max(oldest, st.floor), latest)
}

func encodeMark(collection string, v store.Version) []byte {
	data := encodeVersion(v)
	return binary.BigEndian.AppendUint32(data, record.Checksum(record.Checksum(0, []byte(collection)), data))
}

func decodeMark(collection string, data []byte) (store.Version, bool) {
	v, ok := decodeVersion(data[:min(len(data), 8)])
	return v, ok && bytes.Equal(data, encodeMark(collection, v))
}

// trim drops the oldest changes, none later than limit, once history is over a
// bound. It goes a little further than it must, so that most commits leave the
// old end alone, yet not so far that the freed pages swell the freelist, which
// every commit rewrites.
func trim(tx *bbolt.Tx, st *state, limit store.Version, opts *Options) error {
	maxChanges, maxBytes := int64(opts.HistoryChanges), int64(opts.HistoryBytes)
	if st.changes <= maxChanges && st.bytes <= maxBytes {
		return nil
	}
	maxChanges -= min(maxChanges/8, 256)
	maxBytes -= min(maxBytes/8, 256<<10)

	history := historyBucket.in(tx)
	var dropped [][]byte
	marks := map[string]store.Version{}
	cursor := history.Cursor()
	for version, data := cursor.First(); version != nil && (st.changes > maxChanges || st.bytes > maxBytes); version, data = cursor.Next() {
		c, ok := decodeChange(version, data)
		if c.version > limit {
			break
		}
		if ok {
			collection, _ := split(c.key)
			marks[string(collection)], st.trimmed = c.version, c.version
		} else {
			st.floor = limit // it could have been any collection's
		}
		dropped = append(dropped, version)
		st.changes--
		st.bytes -= int64(len(data))
	}
	// Deleting under a cursor makes it skip keys.
	for _, version := range dropped {
		if err := history.Delete(version); err != nil {
			return err
		}
	}
	for collection, v := range marks {
		if err := trimmedBucket.in(tx).Put([]byte(collection), encodeMark(collection, v)); err != nil {
			return err
		}
	}
	return nil
}

func dropHistory(tx *bbolt.Tx) error {
	for _, b := range []bucket{historyBucket, trimmedBucket} {
		if err := tx.DeleteBucket([]byte(b)); err != nil {
			return err
		}
		if _, err := tx.CreateBucket([]byte(b)); err != nil {
			return err
		}
	}
	return nil
}
