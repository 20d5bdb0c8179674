// Package disk takes space on a file system, and leaves some for others.
package disk

import (
	"fmt"
	"io"
	"math"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Space returns the bytes that are available on a file's disk, and the size of that.
// Of a file system that does not tell, it supposes that it has room.
func Space(file *os.File) (available, total int64) {
	var fs unix.Statfs_t
	if err := unix.Fstatfs(int(file.Fd()), &fs); err != nil || fs.Blocks == 0 {
		return math.MaxInt64 / 2, 0
	}
	return int64(fs.Bavail) * int64(fs.Bsize), int64(fs.Blocks) * int64(fs.Bsize) //nolint:unconvert // the types differ by platform
}

// Extend takes a file from one size to another, with blocks that are really its own.
// After an error its size may be anywhere between.
func Extend(file *os.File, from, to int64) error {
	if supported, err := allocate(file, from, to); supported {
		return err
	}
	blank := make([]byte, 64<<10)
	for at := from; at < to; at += int64(len(blank)) {
		if _, err := file.WriteAt(blank[:min(int64(len(blank)), to-at)], at); err != nil {
			return err
		}
	}
	return nil
}

// FillHoles gives a file the blocks that a sparse copy has left out, if it can.
func FillHoles(file *os.File) {
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) == nil && stat.Blocks*512 < stat.Size {
		_, _ = allocate(file, 0, stat.Size) // without them, a write says that the disk is full
	}
}

// Sparing returns a writer to file that fails with ENOSPC before the disk gets tight.
// It leaves a twentieth of the disk, but from 1 to 256 MiB.
func Sparing(file *os.File) io.Writer { return sparing{file} }

type sparing struct{ file *os.File }

func (s sparing) Write(data []byte) (int, error) {
	available, total := Space(s.file)
	if left := min(max(total/20, 1<<20), 256<<20); available-int64(len(data)) < left {
		return 0, fmt.Errorf("%w, beside the %d MiB that are left for others", syscall.ENOSPC, left>>20)
	}
	return s.file.Write(data)
}
