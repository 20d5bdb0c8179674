package bolt

import (
	"encoding/binary"
	"hash/fnv"
	"io"
	"math"
	"os"
)

// pageSize does not follow the machine's: larger pages would multiply flash wear.
const pageSize = 4096

// metaPage is one of bbolt's first two pages, which commits overwrite in turn.
// bbolt does not tell when it finds one of them bad, so we read them too.
type metaPage struct {
	Header                          [16]byte
	Magic, Version, PageSize, Flags uint32
	Root, Sequence                  uint64
	Freelist, Pages, TxID           uint64
	Checksum                        uint64
}

func readMetaPage(file *os.File, page int64) (meta metaPage, valid bool, err error) {
	data := make([]byte, binary.Size(meta))
	if _, err := io.ReadFull(io.NewSectionReader(file, page*pageSize, pageSize), data); err != nil {
		return meta, false, err
	}
	if _, err := binary.Decode(data, binary.NativeEndian, &meta); err != nil {
		return meta, false, err
	}
	sum := fnv.New64a()
	sum.Write(data[len(meta.Header) : len(data)-8])
	return meta, sum.Sum64() == meta.Checksum, nil
}

// inspect refuses the files that bbolt would overwrite or crash on. It reports
// whether one meta page is bad, in which case the last commit may be lost.
func inspect(file *os.File) (fellBack bool, err error) {
	info, err := file.Stat()
	switch {
	case err != nil:
		return false, err
	case info.Size() == 0:
		return false, damaged("it is empty")
	case info.Size() < 2*pageSize:
		return false, damaged("it is cut short")
	}
	var newest *metaPage
	for page := range int64(2) {
		meta, valid, err := readMetaPage(file, page)
		switch {
		case err != nil:
			return false, err
		case !valid:
			fellBack = true
		case newest == nil || meta.TxID > newest.TxID:
			newest = &meta
		}
	}
	const noFreelist = math.MaxUint64
	switch {
	case newest == nil:
		return false, damaged("it has no valid meta page")
	case newest.PageSize != pageSize || newest.Freelist == noFreelist:
		return false, errForeign
	case newest.Pages > uint64(info.Size()/pageSize):
		return false, damaged("it is cut short")
	}
	return fellBack, nil
}
