// Package pages reads a bbolt file without trusting it. bbolt checks only its meta
// pages, and meets other damage with a panic, an endless recursion or a wrong answer.
package pages

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"math"
)

const (
	// Size does not follow the machine's: larger pages would multiply flash wear.
	Size = 4096
	// MetaSize is how much of a meta page is in use.
	MetaSize = 80

	boltVersion = 2
	noFreelist  = math.MaxUint64
)

// DamageError says what is wrong with a file.
type DamageError string

func (d DamageError) Error() string { return string(d) }

func damagef(format string, args ...any) error { return DamageError(fmt.Sprintf(format, args...)) }

// ErrForeign means that a file is bbolt's, but was written with other options.
var ErrForeign = errors.New("the file has another layout")

// Meta is one of the first two pages, which commits overwrite in turn.
type Meta struct {
	_                        [headerSize + 4]byte
	Version, PageSize        uint32
	_                        uint32
	Root, _                  uint64
	Freelist, Pages, TxID, _ uint64
}

// Offset returns where in the file a commit's meta page lies.
func Offset(txID uint64) int { return int(txID%2) * Size }

// ParseMeta reads MetaSize bytes, and reports whether they pass their checksum.
func ParseMeta(data []byte) (meta Meta, valid bool) {
	sum := fnv.New64a()
	sum.Write(data[headerSize : MetaSize-8])
	_, err := binary.Decode(data, binary.NativeEndian, &meta)
	return meta, err == nil && sum.Sum64() == uint64At(data, MetaSize-8)
}

// Newest returns the meta page that bbolt would use. If the other one is bad, of
// which bbolt says nothing, the last commit may be lost.
func Newest(file io.ReaderAt, size int64) (newest Meta, otherIsBad bool, err error) {
	switch {
	case size == 0:
		return newest, false, DamageError("it is empty")
	case size < 2*Size:
		return newest, false, DamageError("it is cut short")
	}
	found := 0
	for page := range uint64(2) {
		data := make([]byte, MetaSize)
		if _, err := file.ReadAt(data, int64(Offset(page))); err != nil {
			return newest, false, damagef("page %d is unreadable: %v", page, err)
		}
		if meta, valid := ParseMeta(data); valid {
			if found++; meta.TxID >= newest.TxID {
				newest = meta
			}
		}
	}
	switch {
	case found == 0:
		err = DamageError("it has no valid meta page")
	case newest.Version != boltVersion || newest.PageSize != Size || newest.Freelist == noFreelist:
		err = ErrForeign
	case newest.Pages > uint64(size/Size):
		err = DamageError("it is cut short")
	}
	return newest, found == 1, err
}

// Used returns the bytes that the commit of meta needs: all but its free pages.
func Used(file io.ReaderAt, meta Meta) (int64, error) {
	var start [headerSize + 8]byte
	if _, err := file.ReadAt(start[:], int64(meta.Freelist)*Size); err != nil {
		return 0, damagef("page %d is unreadable: %v", meta.Freelist, err)
	}
	free, _ := page(start[:]).freeCount()
	return int64(meta.Pages-min(free, meta.Pages)) * Size, nil
}

func uint64At(data []byte, at int) uint64 { return binary.NativeEndian.Uint64(data[at:]) }

func uint32At(data []byte, at int) uint64 { return uint64(binary.NativeEndian.Uint32(data[at:])) }
