package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func allocate(file *os.File, from, to int64) (supported bool, _ error) {
	for {
		if err := unix.Fallocate(int(file.Fd()), 0, from, to-from); !errors.Is(err, unix.EINTR) {
			return !errors.Is(err, errors.ErrUnsupported), os.NewSyscallError("fallocate", err)
		}
	}
}
