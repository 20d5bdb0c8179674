package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
)

// File is a log of whole lines that never outgrows its bounds. Its older parts are
// PATH.1, PATH.2 and so on: by number, since a device's clock cannot order them.
type File struct {
	path     string
	maxBytes int64
	backups  int

	file *os.File // nil after a failure, until the next write
	id   fs.FileInfo
	size int64
}

// OpenFile continues the log at path. A full disk is no error until something is
// written, so that the server can start and be cleaned up.
func OpenFile(path string, maxBytes int64, backups int) (*File, error) {
	f := &File{path: path, maxBytes: maxBytes, backups: backups}
	if err := f.open(); err != nil && !atomicfile.NoSpace(err) {
		return nil, fmt.Errorf("open the audit log: %w; name a file that the server may write to, or - for standard output", err)
	}
	for n := backups + 1; os.Remove(f.backup(n)) == nil; { // left by a higher setting
		n++
	}
	return f, nil
}

func (f *File) backup(n int) string { return f.path + "." + strconv.Itoa(n) }

func (f *File) open() error {
	if info, err := os.Stat(f.path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", f.path)
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(f.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) { //nolint:gosec // a descriptor fits
		return errors.Join(fmt.Errorf("another server writes to %s", f.path), file.Close())
	}
	if err = endLine(file); err == nil {
		f.id, err = file.Stat()
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	f.file, f.size = file, f.id.Size()
	return nil
}

// endLine keeps a line that a power cut has torn from spoiling the next one too.
func endLine(file *os.File) error {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	var last [1]byte
	if _, err = file.ReadAt(last[:], info.Size()-1); err == nil && last[0] != '\n' {
		_, err = file.WriteString("\n")
	}
	return err
}

// Write appends whole lines, and returns the length of those that it has kept.
func (f *File) Write(data []byte) (int, error) {
	if now, err := os.Stat(f.path); f.file != nil && err == nil && os.SameFile(now, f.id) {
		f.size = now.Size()
	} else {
		_ = f.Close() // someone has moved or removed it
	}
	written := 0
	for written < len(data) {
		n, err := f.writeSome(data[written:])
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// writeSome appends the lines that fit, or else makes room.
func (f *File) writeSome(data []byte) (int, error) {
	if f.file == nil {
		if err := f.open(); err != nil {
			return 0, err
		}
	}
	fitting := wholeLines(data[:min(int64(len(data)), max(f.maxBytes-f.size, 0))])
	switch {
	case len(fitting) == 0 && f.size == 0:
		return 0, fmt.Errorf("a line is longer than the %d bytes that %s may hold", f.maxBytes, f.path)
	case len(fitting) == 0:
		return 0, f.rotate()
	}
	n, err := f.file.Write(fitting)
	kept := len(wholeLines(fitting[:n]))
	if f.size += int64(kept); kept < n && f.file.Truncate(f.size) != nil {
		_ = f.Close() // open ends the torn line
	}
	return kept, err
}

func wholeLines(data []byte) []byte { return data[:bytes.LastIndexByte(data, '\n')+1] }

// rotate shifts the backups only as far as the first free number, so that attempts
// which keep failing cannot push them all out.
func (f *File) rotate() error {
	if err := f.Close(); err != nil {
		return err
	}
	free := 1
	for ; free < f.backups; free++ {
		if _, err := os.Lstat(f.backup(free)); err != nil {
			break
		}
	}
	for n := free; n > 1; n-- {
		if err := os.Rename(f.backup(n-1), f.backup(n)); err != nil {
			return err
		}
	}
	return os.Rename(f.path, f.backup(1))
}

// Close makes the log durable.
func (f *File) Close() error {
	if f.file == nil {
		return nil
	}
	file := f.file
	f.file = nil
	return errors.Join(file.Sync(), file.Close())
}
