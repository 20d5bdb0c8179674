//go:build !linux

package sandbox

import (
	"crypto/rand"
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

// Resident returns 0, for unknown.
func Resident(int) int64 { return 0 }

// shorten links to the folder from /tmp, where only its maker can replace a link.
func (s *Scratch) shorten(int) error {
	alias := "/tmp/outrigger-" + rand.Text()
	if err := os.Symlink(s.path, alias); err != nil {
		return err
	}
	s.alias, s.ours, s.theirs = alias, alias, alias
	return nil
}
