package record

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/outrigger-project/outrigger/store"
)

var (
	// ErrDamaged means that bytes are not what was written at their key.
	ErrDamaged = errors.New("record is damaged")
	// errUnsupported means that a record is intact, but from a later release.
	errUnsupported = errors.New("run the release that wrote it")
)

// View reads records where they lie, and allocates nothing once it is warm. Its
// fields, strings included, point into the bytes last parsed and die with them.
type View struct {
	Stamp store.Version
	store.Value

	rest   []byte // what follows the header
	sum    uint32 // of all before rest
	schema string // the last schema copied, which the next record probably shares
}

// Intact reports whether data is what was written at key.
func Intact(key, data []byte) bool {
	end := len(data) - checksumSize
	return len(data) > trailerSize && Checksum(Checksum(0, key), data[:end]) == binary.BigEndian.Uint32(data[end:])
}

// Parse checks data against key, and points the view at it.
func (v *View) Parse(key, data []byte) error {
	if err := v.ParseHeader(key, data); err != nil {
		return err
	}
	return v.ParseBody()
}

// ParseHeader is the first half of Parse. It touches nothing past the header.
func (v *View) ParseHeader(key, data []byte) error {
	if len(data) <= trailerSize {
		return ErrDamaged
	}
	if data[0] != format {
		if !Intact(key, data) {
			return ErrDamaged
		}
		return fmt.Errorf("record %s has format %d: %w", ParseKey(key), data[0], errUnsupported)
	}
	r := reader{rest: data[1 : len(data)-trailerSize]}
	v.KeyID = r.uvarint()
	v.Fingerprint = r.uint64()
	splice := r.uvarint()
	v.Schema = Borrow(r.field())
	v.Labels = r.field()
	v.Fields = r.field()
	v.Byline = r.field()
	indexes := reader{rest: r.field()}

	header := len(data) - trailerSize - len(r.rest)
	v.sum, v.rest = Checksum(Checksum(0, key), data[:header]), data[header:]
	if sum := r.take(checksumSize); r.failed || binary.BigEndian.Uint32(sum) != v.sum || splice > uint64(len(r.rest)) {
		return ErrDamaged
	}
	for v.Indexes = v.Indexes[:0]; len(indexes.rest) > 0; {
		v.Indexes = append(v.Indexes, store.IndexEntry{Index: Borrow(indexes.field()), Value: Borrow(indexes.field())})
	}
	if indexes.failed {
		return ErrDamaged
	}
	v.Splice, v.Body, v.Stamp = int(splice), nil, 0
	return nil
}

// ParseBody is the second half of Parse. It sets Body and Stamp.
func (v *View) ParseBody() error {
	end := len(v.rest) - checksumSize
	if Checksum(v.sum, v.rest[:end]) != binary.BigEndian.Uint32(v.rest[end:]) {
		return ErrDamaged
	}
	v.Body, v.Stamp = v.rest[checksumSize:len(v.rest)-trailerSize], PeekStamp(v.rest)
	return nil
}

// Copy returns the record in memory of its own. Its strings are apart from its
// body, so whoever keeps only a name does not keep the object.
func (v *View) Copy(key store.Key) *store.Record {
	rec := &store.Record{}
	v.describe(rec, key)
	joined := make([]byte, 0, len(v.Labels)+len(v.Fields)+len(v.Byline)+len(v.Body))
	data := reader{rest: append(append(append(append(joined, v.Labels...), v.Fields...), v.Byline...), v.Body...)}
	rec.Labels = data.take(uint64(len(v.Labels)))
	rec.Fields = data.take(uint64(len(v.Fields)))
	rec.Byline = data.take(uint64(len(v.Byline)))
	rec.Body = data.take(uint64(len(v.Body)))
	return rec
}

// CopyOver is Copy into the memory of a record that is no longer needed.
func (v *View) CopyOver(rec *store.Record, key store.Key) *store.Record {
	labels, fields, body := overwrite(rec.Labels, v.Labels), overwrite(rec.Fields, v.Fields), overwrite(rec.Body, v.Body)
	byline := overwrite(rec.Byline, v.Byline)
	v.describe(rec, key)
	rec.Labels, rec.Fields, rec.Byline, rec.Body = labels, fields, byline, body
	return rec
}

// overwrite lets go of memory that is far too large, so that a page's stays bounded.
func overwrite(old, data []byte) []byte {
	switch {
	case len(data) == 0:
		return nil
	case cap(old) < len(data) || cap(old) > 2*len(data):
		return bytes.Clone(data)
	}
	return append(old[:0], data...)
}

// describe makes rec the record, but for its labels, fields, byline and body.
func (v *View) describe(rec *store.Record, key store.Key) {
	if v.schema != v.Schema {
		v.schema = strings.Clone(v.Schema)
	}
	*rec = store.Record{Key: key, Version: v.Stamp}
	rec.Schema, rec.Fingerprint, rec.Splice, rec.KeyID = v.schema, v.Fingerprint, v.Splice, v.KeyID
	if len(v.Indexes) > 0 {
		rec.Indexes = make([]store.IndexEntry, len(v.Indexes))
		for i, entry := range v.Indexes {
			both := entry.Index + "\x00" + entry.Value
			rec.Indexes[i] = store.IndexEntry{Index: both[:len(entry.Index)], Value: both[len(entry.Index)+1:]}
		}
	}
}

// Footprint estimates the memory that a record takes.
func Footprint(rec *store.Record) int {
	if rec == nil {
		return 0
	}
	const perRecord, perEntry = 192, 96
	return perRecord + len(rec.Key.ID) + len(rec.Labels) + len(rec.Fields) + len(rec.Byline) + len(rec.Body) + perEntry*len(rec.Indexes)
}

// Borrow returns data as a string that is valid for as long as data is.
func Borrow(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// reader takes fields off the front of rest. After a failure they are all empty.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) take(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		*r = reader{failed: true}
		return nil
	}
	if n == 0 {
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) uvarint() uint64 {
	value, n := binary.Uvarint(r.rest)
	if n <= 0 {
		*r = reader{failed: true}
		return 0
	}
	r.rest = r.rest[n:]
	return value
}

func (r *reader) uint64() uint64 {
	if data := r.take(8); data != nil {
		return binary.BigEndian.Uint64(data)
	}
	return 0
}

func (r *reader) field() []byte { return r.take(r.uvarint()) }
