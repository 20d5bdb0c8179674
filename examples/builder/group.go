package main

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// group is the process group of one build. Its leader is a shell that kills the
// group when its input ends, so the build cannot outlive even a killed plugin.
type group struct {
	leader *exec.Cmd
}

func newGroup() (*group, error) {
	leader := exec.Command("/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0")
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := leader.StdinPipe(); err != nil { // it stays open until Wait
		return nil, fmt.Errorf("open the input of a process group: %w", err)
	}
	if err := leader.Start(); err != nil {
		return nil, fmt.Errorf("start a process group: %w", err)
	}
	return &group{leader: leader}, nil
}

// command returns a command that is killed when ctx ends. No shell comes between:
// each argument arrives as it is.
func (g *group) command(ctx context.Context, dir string, env []string, output io.Writer, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, env, output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.leader.Process.Pid}
	return cmd
}

// end kills all that the build has left running. Until the leader is waited for,
// its number cannot be another group's.
func (g *group) end() {
	_ = syscall.Kill(-g.leader.Process.Pid, syscall.SIGKILL)
	_ = g.leader.Wait()
}
