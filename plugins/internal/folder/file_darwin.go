package folder

import (
	"os"
	"syscall"
)

func changeTime(stat *syscall.Stat_t) syscall.Timespec { return stat.Ctimespec }

// hasWriter cannot tell, on this system.
func hasWriter(*os.File) bool { return false }
