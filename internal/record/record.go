// Package record is the stored form of a record, the same in every engine:
//
//	format       1 byte
//	key id       uvarint; 0 means not encrypted
//	fingerprint  8 bytes
//	splice       uvarint
//	schema, labels, fields, byline, indexes   each after its length, a uvarint
//	header sum   4 bytes: CRC-32C of the record's key, then of all the above
//	body         the rest, up to the stamp
//	stamp        8 bytes
//	checksum     4 bytes: CRC-32C of the record's key, then of all the above
//
// The header has a sum of its own so that a selector need not read the bodies that
// it rejects. The stamp comes last so that a record can be encoded and summed
// before its version is known, outside an engine's writer.
package record

import (
	"encoding/binary"
	"hash/crc32"
	"strings"

	"github.com/outrigger-project/outrigger/store"
)

const (
	format = 1

	checksumSize = 4
	trailerSize  = 8 + checksumSize
)

// Key returns the bytes to which a record's checksum is bound. They sort by
// collection, then ID.
func Key(k store.Key) []byte {
	key := make([]byte, 0, len(k.Collection)+1+len(k.ID))
	return append(append(append(key, k.Collection...), 0), k.ID...)
}

// ParseKey is the inverse of Key.
func ParseKey(key []byte) store.Key {
	collection, id, _ := strings.Cut(string(key), "\x00")
	return store.Key{Collection: collection, ID: id}
}

// Checksum continues a CRC-32C over data.
func Checksum(sum uint32, data []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), data)
}

// Draft is an encoded record that lacks only its stamp.
type Draft struct {
	data []byte
	sum  uint32
}

// AppendHeader appends all that comes before the header's sum.
func AppendHeader(data []byte, h *store.Header) []byte {
	var indexes []byte
	for _, entry := range h.Indexes {
		indexes = appendField(appendField(indexes, entry.Index), entry.Value)
	}
	data = binary.AppendUvarint(append(data, format), h.KeyID)
	data = binary.BigEndian.AppendUint64(data, h.Fingerprint)
	data = binary.AppendUvarint(data, uint64(h.Splice))
	data = appendField(data, h.Schema)
	data = appendField(data, h.Labels)
	data = appendField(data, h.Fields)
	data = appendField(data, h.Byline)
	return appendField(data, indexes)
}

// Encode copies v into a draft of the record at key.
func Encode(key []byte, v *store.Value) Draft {
	const fixed = 1 + 8 + 7*binary.MaxVarintLen32 + checksumSize + trailerSize
	size := fixed + len(v.Schema) + len(v.Labels) + len(v.Fields) + len(v.Byline) + len(v.Body)
	for _, entry := range v.Indexes {
		size += 2*binary.MaxVarintLen16 + len(entry.Index) + len(entry.Value)
	}
	data := AppendHeader(make([]byte, 0, size), &v.Header)
	header, sum := len(data), Checksum(Checksum(0, key), data)
	data = append(binary.BigEndian.AppendUint32(data, sum), v.Body...)
	return Draft{data: data, sum: Checksum(sum, data[header:])}
}

// Size returns the length of the finished record.
func (d Draft) Size() int { return len(d.data) + trailerSize }

// Stamp finishes the record, in the draft's own memory. An engine that assigns
// versions stamps the version. One that learns the revision only from the commit
// stamps the position in the transaction, and adds the rest when it reads.
func (d Draft) Stamp(v store.Version) []byte {
	data := binary.BigEndian.AppendUint64(d.data, uint64(v))
	return binary.BigEndian.AppendUint32(data, Checksum(d.sum, data[len(d.data):]))
}

func appendField[T ~string | ~[]byte](data []byte, field T) []byte {
	return append(binary.AppendUvarint(data, uint64(len(field))), field...)
}

// PeekStamp returns a record's stamp without checking the record, or zero.
func PeekStamp(data []byte) store.Version {
	if len(data) < trailerSize {
		return 0
	}
	return store.Version(binary.BigEndian.Uint64(data[len(data)-trailerSize:]))
}
