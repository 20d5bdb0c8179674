package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// spawn starts cmd as c's user, and within c's memory and paths.
func spawn(cmd *exec.Cmd, c *Command) error {
	if c.User != nil {
		// The user cannot pass through the data directory, so both the executable
		// and the working directory are reached through descriptors.
		bin, err := os.Open(filepath.Dir(c.Path))
		if err != nil {
			return err
		}
		defer bin.Close()
		work, err := os.Open(c.Dir)
		if err != nil {
			return err
		}
		defer work.Close()
		cmd.Dir = fmt.Sprintf("/proc/self/fd/%d", work.Fd()) // entered before descriptors are renumbered
		cmd.ExtraFiles = append(cmd.ExtraFiles, bin)
		cmd.Path = fmt.Sprintf("/proc/self/fd/%d/%s", 2+len(cmd.ExtraFiles), filepath.Base(c.Path))
		cmd.Args[0] = cmd.Path
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: c.User.UID, Gid: c.User.GID, Groups: c.User.Groups}
	}
	if c.Memory != 0 {
		if err := limitMemory(cmd, c.Memory); err != nil {
			return err
		}
	}
	if c.User == nil && c.Paths == nil {
		return cmd.Start()
	}
	return onDoomedThread(func() error {
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return fmt.Errorf("forbid new privileges: %w", err)
		}
		// A server that is not root holds its capabilities as ambient ones, which
		// a change of user does not drop.
		if c.User != nil {
			if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
				return fmt.Errorf("drop capabilities: %w", err)
			}
		}
		if c.Paths != nil {
			if err := restrictThread(filepath.Dir(c.Path), c.Paths); err != nil {
				return fmt.Errorf("confine to paths: %w", err)
			}
		}
		return cmd.Start()
	})
}

// onDoomedThread runs f on a thread that ends with it. What f does to its thread
// passes to the processes that it forks, and to nothing else in this one.
func onDoomedThread(f func() error) error {
	result := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			result <- f()
			return
		}
		// The main thread never ends. While we hold it, no one else lands on it.
		defer runtime.UnlockOSThread()
		result <- onDoomedThread(f)
	}()
	return <-result
}

// tie has the kernel kill the process group when the lifeline closes, which it
// does however this process dies. A pipe signals its owner when its other end
// closes, and we hold both ends, so their order does not matter.
//
// Pdeathsig would reach only the leader, and fire when the forking thread ends.
func tie(group int, lifeline ...*os.File) error {
	for _, end := range lifeline {
		fd := end.Fd()
		_, owner := unix.FcntlInt(fd, unix.F_SETOWN, -group)
		_, signal := unix.FcntlInt(fd, unix.F_SETSIG, int(unix.SIGKILL))
		_, async := unix.FcntlInt(fd, unix.F_SETFL, unix.O_ASYNC)
		if err := errors.Join(owner, signal, async); err != nil {
			return fmt.Errorf("tie the process to the server's life: %w", err)
		}
	}
	return nil
}

// limitMemory uses RLIMIT_DATA, which needs no control group and, unlike
// RLIMIT_AS, does not count the address space that runtimes merely reserve.
//
// Go cannot set a limit between fork and exec, so a shell does. To set it from
// outside would be late and, for another user's process, would take a
// capability that root lacks in a container.
func limitMemory(cmd *exec.Cmd, bytes int64) error {
	const shell = "/bin/sh"
	if _, err := os.Stat(shell); err != nil {
		return fmt.Errorf("limit memory: %w; install a shell, or remove memoryLimit", err)
	}
	cmd.Path, cmd.Args = shell, append([]string{"sh", "-c", fmt.Sprintf(`ulimit -d %d && exec "$0" "$@"`, bytes>>10), cmd.Path}, cmd.Args[1:]...)
	return nil
}

// Resident returns the bytes of memory that a process occupies, or 0 if unknown.
func Resident(pid int) int64 {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if err != nil {
		return 0
	}
	var size, resident int64
	if _, err := fmt.Sscan(string(text), &size, &resident); err != nil {
		return 0
	}
	return resident * int64(os.Getpagesize())
}

// shorten lets each side reach the folder through its own descriptor.
func (s *Scratch) shorten(fd int) error {
	s.ours = fmt.Sprintf("/proc/self/fd/%d", s.dir.Fd())
	s.theirs = fmt.Sprintf("/proc/self/fd/%d", fd)
	if _, err := os.Stat(s.ours); err != nil {
		return fmt.Errorf("%w; mount /proc", err)
	}
	return nil
}
