package harness

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/internal/testlog"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// Process is a running program whose output can be read as it comes.
type Process struct {
	cmd    *exec.Cmd
	done   chan struct{}
	err    error // set before done is closed
	output testlog.Buffer
}

func spawn(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.output, &p.output
	cmd.WaitDelay = 5 * time.Second // a child may hold the pipe open
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", cmd.Path, err)
	}
	go func() {
		p.err = cmd.Wait()
		close(p.done)
	}()
	return p, nil
}

// Background starts cmd, and kills it when the test ends.
func Background(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p, err := spawn(cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Kill)
	return p
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Output returns what the process has written so far, to either stream.
func (p *Process) Output() string { return p.output.String() }

// Said reports whether the output so far matches a regular expression.
func (p *Process) Said(pattern string) bool { return matchOutput(pattern, p.Output()) == nil }

// AwaitOutput waits until the output matches a regular expression.
func (p *Process) AwaitOutput(t testing.TB, pattern string) {
	t.Helper()
	wire.Eventually(t, func() error { return matchOutput(pattern, p.Output()) })
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(sig os.Signal) { _ = p.cmd.Process.Signal(sig) }

// Kill ends the process with SIGKILL and waits for it.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.done
}

// Wait returns how the process ended. It kills one that outlasts our patience.
func (p *Process) Wait() error {
	select {
	case <-p.done:
		return p.err
	case <-time.After(wire.Patience):
		p.Kill()
		return fmt.Errorf("still running after %s", wire.Patience)
	}
}

func (p *Process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Result is how a command went. Its checks end the test when they fail.
type Result struct {
	// Output holds both streams.
	Output string
	Err    error

	t       testing.TB
	command string
}

// Run runs cmd to its end.
func Run(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	p := Background(t, cmd)
	err := p.Wait()
	return Result{Output: p.Output(), Err: err, t: t, command: cmd.String()}
}

// OK checks that the command succeeded, and returns its trimmed output.
func (r Result) OK() string {
	r.t.Helper()
	if r.Err != nil {
		r.t.Fatalf("%s: %v\n%s", r.command, r.Err, r.Output)
	}
	return strings.TrimSpace(r.Output)
}

// Is checks that the command succeeded and printed want, white space aside.
func (r Result) Is(want string) {
	r.t.Helper()
	if got := strings.Join(strings.Fields(r.OK()), " "); got != want {
		r.t.Fatalf("%s printed %q, want %q", r.command, got, want)
	}
}

// Says checks that the command succeeded with output that matches pattern, in
// which a dot also matches a line break.
func (r Result) Says(pattern string) {
	r.t.Helper()
	if err := matchOutput(pattern, r.OK()); err != nil {
		r.t.Fatalf("%s: %v", r.command, err)
	}
}

// Refuses checks that the command failed with output that matches pattern.
func (r Result) Refuses(pattern string) {
	r.t.Helper()
	if r.Err == nil {
		r.t.Fatalf("%s succeeded, want a failure:\n%s", r.command, r.Output)
	}
	if err := matchOutput(pattern, r.Output); err != nil {
		r.t.Fatalf("%s: %v", r.command, err)
	}
}

func matchOutput(pattern, output string) error {
	if !regexp.MustCompile("(?s)" + pattern).MatchString(output) {
		return fmt.Errorf("output does not match %q:\n%s", pattern, output)
	}
	return nil
}
