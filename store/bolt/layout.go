package bolt

import (
	"encoding/binary"
	"errors"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/internal/record"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt/internal/pages"
)

// format is the version of everything in this file, in history.go and in dump.go.
const format = "1"

const pageSize = pages.Size

// bucket names a top-level bucket. An ordinary update dirties a path of pages in
// records and one in history; meta is small enough to lie in bbolt's root page,
// which every commit writes anyway.
type bucket string

const (
	metaBucket    bucket = "outrigger" // formatKey and stateKey
	recordsBucket bucket = "records"   // record.Key → record
	indexBucket   bucket = "index"     // record.IndexKey → nothing
	historyBucket bucket = "history"   // version → change
	trimmedBucket bucket = "trimmed"   // collection → its last change that history has dropped

	formatKey = "format"
	stateKey  = "state"
)

func (b bucket) in(tx *bbolt.Tx) *bbolt.Bucket { return tx.Bucket([]byte(b)) }

// state is the store's counters, saved with every commit.
type state struct {
	base     store.Version
	revision uint64
	// floor is the oldest version that any collection can be read at.
	floor store.Version
	// trimmed is the last change, of any collection, that history has dropped.
	trimmed store.Version
	// changes and bytes measure history.
	changes, bytes int64
	// records counts them. keys and entries stand for the checksums that the keys of
	// records and the entries of indexes lack.
	records       int64
	keys, entries digest
}

// digest is the sum of the checksums of a set's members.
type digest uint64

func (d *digest) add(member []byte)    { *d += digest(record.Checksum(0, member)) }
func (d *digest) remove(member []byte) { *d -= digest(record.Checksum(0, member)) }

func (s *state) created(key []byte) {
	s.records++
	s.keys.add(key)
}

func (s *state) deleted(key []byte) {
	s.records--
	s.keys.remove(key)
}

// first returns the first version of the latest transaction.
func (s state) first() store.Version { return s.base + store.Version(s.revision*store.MaxOps) }

// head returns the end of the latest transaction.
func (s state) head() store.Version { return s.first() + store.MaxOps - 1 }

func (s state) save(tx *bbolt.Tx) error {
	data := make([]byte, 0, stateSize)
	for _, n := range [...]uint64{
		uint64(s.base), s.revision, uint64(s.floor), uint64(s.trimmed), uint64(s.changes), uint64(s.bytes),
		uint64(s.records), uint64(s.keys), uint64(s.entries),
	} {
		data = binary.BigEndian.AppendUint64(data, n)
	}
	return metaBucket.in(tx).Put([]byte(stateKey), binary.BigEndian.AppendUint32(data, record.Checksum(0, data)))
}

const stateSize = 9*8 + 4

func loadState(tx *bbolt.Tx) (state, error) {
	return decodeState(metaBucket.in(tx).Get([]byte(stateKey)))
}

func decodeState(data []byte) (state, error) {
	if len(data) != stateSize || record.Checksum(0, data[:stateSize-4]) != binary.BigEndian.Uint32(data[stateSize-4:]) {
		return state{}, damaged("its counters fail their checksum")
	}
	field := func(i int) uint64 { return binary.BigEndian.Uint64(data[8*i:]) }
	return state{
		base: store.Version(field(0)), revision: field(1),
		floor: store.Version(field(2)), trimmed: store.Version(field(3)),
		changes: int64(field(4)), bytes: int64(field(5)),
		records: int64(field(6)), keys: digest(field(7)), entries: digest(field(8)),
	}, nil
}

var errForeign = errors.New("the file is not an Outrigger store; move it away, or choose another data directory")

func initialize(tx *bbolt.Tx, st state) error {
	for _, b := range []bucket{metaBucket, recordsBucket, indexBucket, historyBucket, trimmedBucket} {
		if _, err := tx.CreateBucket([]byte(b)); err != nil {
			return err
		}
	}
	if err := metaBucket.in(tx).Put([]byte(formatKey), []byte(format)); err != nil {
		return err
	}
	return st.save(tx)
}

func encodeVersion(v store.Version) []byte { return binary.BigEndian.AppendUint64(nil, uint64(v)) }

func decodeVersion(data []byte) (v store.Version, ok bool) {
	if len(data) != 8 {
		return 0, false
	}
	return store.Version(binary.BigEndian.Uint64(data)), true
}
