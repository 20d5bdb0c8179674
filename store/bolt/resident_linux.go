package bolt

import (
	"fmt"
	"os"
	"syscall"
)

// dropPages loses nothing, since the mapping is shared and read-only.
func dropPages(start, length uintptr) {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, length, syscall.MADV_DONTNEED) // only advice
}

// mappedBytes returns how much of all files is resident in this process, or zero
// without /proc. The figure for one mapping costs a walk of its pages.
func mappedBytes() int64 {
	var size, resident, shared int64
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), &size, &resident, &shared)
	return shared * int64(os.Getpagesize())
}
