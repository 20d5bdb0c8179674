package folder

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func changeTime(stat *syscall.Stat_t) syscall.Timespec { return stat.Ctim }

// hasWriter reports whether some process has the file open for writing, which
// is when the kernel refuses a read lease. Where leases are not to be had, it
// reports false.
func hasWriter(file *os.File) bool {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // closing the file would too
	}
	var mount unix.Statfs_t // network file systems refuse leases with the same error
	return errors.Is(err, unix.EAGAIN) && unix.Fstatfs(int(file.Fd()), &mount) == nil && !isRemote(uint32(mount.Type))
}

func isRemote(magic uint32) bool {
	return magic == unix.NFS_SUPER_MAGIC || magic == unix.CIFS_SUPER_MAGIC || magic == unix.SMB2_SUPER_MAGIC
}
