package history

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"io"

	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/store"
)

// segment is some entries of one shelf, the oldest first. Its record's body is:
//
//	length   4 bytes: of the entries, uncompressed
//	count    4 bytes
//	tags     8 bytes for each entry, so that most readers need go no further
//	entries  in DEFLATE: each field after its length, a uvarint
type segment struct {
	length int
	tags   []tag
	packed []byte
}

const (
	segmentHead = 8
	tagSize     = 8
	// recordOverhead is about what a store adds to a segment's body.
	recordOverhead = 160
)

// cost is what a segment counts towards the bound.
func cost(v *store.Value) int { return recordOverhead + len(v.Body) }

// parseSegment reports false for a damaged record, which has no body.
func parseSegment(body []byte) (s segment, ok bool) {
	if len(body) < segmentHead {
		return s, false
	}
	count, rest := binary.BigEndian.Uint32(body[4:]), body[segmentHead:]
	if uint64(count)*tagSize > uint64(len(rest)) {
		return s, false
	}
	s = segment{length: int(binary.BigEndian.Uint32(body)), tags: make([]tag, count), packed: rest[count*tagSize:]}
	for i := range s.tags {
		s.tags[i] = tag(binary.BigEndian.Uint64(rest[i*tagSize:]))
	}
	return s, true
}

// entries returns one for each tag, or none if they cannot be read.
func (s segment) entries() []entry {
	data, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(s.packed)), int64(s.length)))
	if err != nil {
		return nil
	}
	entries := make([]entry, len(s.tags))
	for i := range entries {
		var f [entryFields][]byte
		for j := range f {
			size, n := binary.Uvarint(data)
			if n <= 0 || size > uint64(len(data)-n) {
				return nil
			}
			f[j], data = data[n:][:size], data[n:][size:]
		}
		entries[i] = entryFrom(f)
	}
	return entries
}

const entryFields = 7

func (e *entry) fields() [entryFields][]byte {
	var last []byte
	if e.last {
		last = []byte{1}
	}
	return [...][]byte{[]byte(e.key.Collection), []byte(e.key.ID), []byte(e.uid), e.Bytes(), last, []byte(e.apiVersion), e.content}
}

func entryFrom(f [entryFields][]byte) entry {
	return entry{
		key: store.Key{Collection: string(f[0]), ID: string(f[1])}, uid: types.UID(f[2]), Byline: registry.ParseByline(f[3]),
		last: len(f[4]) > 0, apiVersion: string(f[5]), content: f[6],
	}
}

// packer makes segments. It reuses its compressor, which takes most of a MiB.
type packer struct{ compressor *flate.Writer }

// pack encrypts whatever the entries' kinds are, since a kind can start to ask for that later.
func (p *packer) pack(entries []entry) store.Value {
	head := make([]byte, segmentHead, segmentHead+len(entries)*tagSize)
	var plain []byte
	for i := range entries {
		head = binary.BigEndian.AppendUint64(head, uint64(tagOf(entries[i].key)))
		for _, field := range entries[i].fields() {
			plain = append(binary.AppendUvarint(plain, uint64(len(field))), field...)
		}
	}
	binary.BigEndian.PutUint32(head, uint32(len(plain)))
	binary.BigEndian.PutUint32(head[4:], uint32(len(entries)))

	if p.compressor == nil {
		p.compressor, _ = flate.NewWriter(nil, flate.DefaultCompression) // only a wrong level fails
	}
	body := bytes.NewBuffer(head)
	p.compressor.Reset(body)
	_, _ = p.compressor.Write(plain) // a Buffer takes all
	_ = p.compressor.Close()
	return store.Value{Header: store.Header{Secret: true}, Body: body.Bytes()}
}
