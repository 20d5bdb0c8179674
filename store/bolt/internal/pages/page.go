package pages

import (
	"encoding/binary"
	"math"
)

const (
	headerSize  = 16
	elementSize = 16

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10

	bucketElement = 0x01
)

// page is a header and what follows it, overflow included.
type page []byte

func (p page) id() uint64       { return uint64At(p, 0) }
func (p page) kind() uint16     { return binary.NativeEndian.Uint16(p[8:]) }
func (p page) count() int       { return int(binary.NativeEndian.Uint16(p[10:])) }
func (p page) overflow() uint64 { return uint32At(p, 12) }

// freeCount returns the length of a freelist, and where its entries start.
func (p page) freeCount() (n uint64, start int) {
	if p.count() == math.MaxUint16 {
		return uint64At(p, headerSize), headerSize + 8
	}
	return uint64(p.count()), headerSize
}

// element says where an entry's key and value lie in its page.
type element struct {
	key, value, end uint64
	child           uint64 // in a branch
	flags           uint64 // in a leaf
}

func (p page) element(i int) (e element) {
	at := headerSize + i*elementSize
	sizes := at
	if p.kind() == leafPage {
		e.flags, sizes = uint32At(p, at), at+4
	}
	e.key = uint64(at) + uint32At(p, sizes)
	e.value = e.key + uint32At(p, sizes+4)
	if e.end = e.value; p.kind() == leafPage {
		e.end += uint32At(p, sizes+8)
	} else {
		e.child = uint64At(p, at+8)
	}
	return e
}

// packed reports whether the entries follow their table without a gap, and end in
// the last of the pages. bbolt writes no other way, so a changed count, offset or
// size shows.
func (p page) packed() bool {
	end := uint64(headerSize + p.count()*elementSize)
	for i := 0; i < p.count() && end <= uint64(len(p)); i++ {
		e := p.element(i)
		if e.key != end || e.value == e.key {
			return false
		}
		end = e.end
	}
	return end <= uint64(len(p)) && uint64(len(p))-end < Size
}
