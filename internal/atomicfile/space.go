package atomicfile

import (
	"errors"
	"os"
	"syscall"
)

// NoSpace reports whether err says that a disk, a quota or a file is full.
func NoSpace(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// WriteDerived is Write for a file that is made again if it is found torn. A full
// disk has no room for a second copy, so there it overwrites the old one in place.
func WriteDerived(path string, data []byte, perm os.FileMode) error {
	err := Write(path, data, perm)
	if NoSpace(err) && overwrite(path, data, perm) == nil {
		return nil
	}
	return err
}

func overwrite(path string, data []byte, perm os.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := file.Chmod(perm); err != nil {
		return err
	}
	if _, err := file.Write(data); err != nil {
		return err
	}
	return errors.Join(file.Truncate(int64(len(data))), file.Sync())
}
