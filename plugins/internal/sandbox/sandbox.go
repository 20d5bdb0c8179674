// Package sandbox starts a process under restrictions that it has no say in,
// whatever language it is written in, and makes sure that it and its children
// end with this process.
package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// Command says what to run, and within which limits.
type Command struct {
	// Path is the executable. Its folder should hold nothing else.
	Path string
	Args []string
	Dir  string
	// Env is the whole environment.
	Env            []string
	Stdout, Stderr io.Writer
	// Files become the descriptors from 4 on. Descriptor 3 is the lifeline: a
	// pipe that closes when this process has gone.
	Files []*os.File

	// User, if set, is who it runs as.
	User *User
	// Memory, if set, limits the bytes that each of its processes can allocate.
	Memory int64
	// Paths, if set, are all that it may touch, beside its executable and the
	// system's programs and libraries.
	Paths *Paths
}

// Paths are files, and folders with all that is below them.
type Paths struct {
	Read, Write []string
}

// Process is a running Command, and the process group that it leads.
type Process struct {
	pid  int
	kill func()
	done chan struct{}
	err  error
}

// outputGrace bounds the wait for output that a runaway child holds open.
const outputGrace = 200 * time.Millisecond

// Start starts c. It fails if any of c's restrictions cannot be enforced.
func Start(c *Command) (*Process, error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("make the lifeline: %w", err)
	}
	cut := func() { _, _ = ours.Close(), theirs.Close() } // nothing was written
	cmd, err := launch(c, theirs)
	if err != nil {
		cut()
		return nil, err
	}
	p := &Process{pid: cmd.Process.Pid, done: make(chan struct{})}
	p.kill = sync.OnceFunc(func() {
		_ = syscall.Kill(-p.pid, syscall.SIGKILL) // fails if they have all gone
		_ = cmd.Process.Kill()                    // in case it has left its group
		cut()
	})
	err = tie(p.pid, theirs, ours)
	go func() {
		defer close(p.done)
		err := cmd.Wait()
		p.kill()
		if p.err = err; cmd.ProcessState != nil {
			p.err = errors.New(cmd.ProcessState.String())
		}
	}()
	if err != nil {
		p.Kill()
		return nil, err
	}
	return p, nil
}

// launch waits out ETXTBSY. An executable that was just written is still open in
// any child that another goroutine forked meanwhile, until that child's exec.
func launch(c *Command, lifeline *os.File) (*exec.Cmd, error) {
	for pause := time.Millisecond; ; pause *= 2 {
		cmd := &exec.Cmd{
			Path:        c.Path,
			Args:        append([]string{c.Path}, c.Args...),
			Dir:         c.Dir,
			Env:         append([]string{}, c.Env...), // nil would mean ours
			Stdout:      c.Stdout,
			Stderr:      c.Stderr,
			ExtraFiles:  append([]*os.File{lifeline}, c.Files...),
			SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
			WaitDelay:   outputGrace,
		}
		err := spawn(cmd, c)
		if err == nil {
			return cmd, nil
		}
		if !errors.Is(err, syscall.ETXTBSY) || pause > time.Second {
			return nil, explain(err, c)
		}
		time.Sleep(pause)
	}
}

// explain says what the few errors of fork and exec usually mean.
func explain(err error, c *Command) error {
	var failed *os.PathError
	if !errors.As(err, &failed) || failed.Op != "fork/exec" {
		return err
	}
	var hint string
	switch cause := failed.Err; {
	case errors.Is(cause, syscall.ENOEXEC):
		hint = "; it must be a program built for this machine, or a script that starts with #!"
	case errors.Is(cause, syscall.ENOENT):
		hint = "; its interpreter or dynamic loader is missing"
	case errors.Is(cause, syscall.EPERM) && c.User != nil:
		hint = "; to switch users, the server must run as root"
	case errors.Is(cause, syscall.EACCES):
		hint = "; the data directory must not be mounted noexec, and a confined script's interpreter must be within its paths"
	}
	return fmt.Errorf("execute: %w%s", failed.Err, hint)
}

// PID returns the process' id.
func (p *Process) PID() int { return p.pid }

// Done closes when the process has ended and the rest of its group was killed.
func (p *Process) Done() <-chan struct{} { return p.done }

// Err says how the process ended, once it has.
func (p *Process) Err() error {
	<-p.done
	return p.err
}

// Kill kills the group, and waits for the process to end.
func (p *Process) Kill() {
	p.kill()
	<-p.done
}
