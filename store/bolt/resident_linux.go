package bolt

import "syscall"

// dropPages loses nothing, since the mapping is shared and read-only.
func dropPages(start, length uintptr) {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, length, syscall.MADV_DONTNEED) // only advice
}
