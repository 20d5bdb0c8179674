//go:build !linux

package bolt

// dropPages leaves the pages to the system.
func dropPages(_, _ uintptr) {}

func mappedBytes() int64 { return 0 }
