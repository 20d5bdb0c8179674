//go:build !linux

package sandbox

import (
	"errors"
	"os"
	"os/exec"
)

func spawn(cmd *exec.Cmd, c *Command) error {
	if c.User != nil || c.Paths != nil || c.Memory != 0 {
		return errors.New("user, paths and memoryLimit are enforced only on Linux; remove them to run the plugin unconfined")
	}
	return cmd.Start()
}

// tie leaves it to the process to notice that its lifeline has closed.
func tie(int, ...*os.File) error { return nil }

// limitMemory has nothing to do, since spawn refuses a limit.
func limitMemory(int, int64) error { return nil }

// Resident returns 0, for unknown.
func Resident(int) int64 { return 0 }
