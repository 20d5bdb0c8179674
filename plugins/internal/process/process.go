// Package process is the server's end of the protocol, for the life of one
// plugin process: it starts it, connects to it, serves its calls to the API,
// reads its output, and cleans up after it however it ends.
package process

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/hashicorp/go-plugin"

	"github.com/outrigger-project/outrigger/plugins/internal/manifest"
	"github.com/outrigger-project/outrigger/plugins/internal/pb"
	"github.com/outrigger-project/outrigger/plugins/internal/sandbox"
	"github.com/outrigger-project/outrigger/plugins/internal/wire"
)

// searchPath is the same for every plugin, whoever started the server.
const searchPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Config says what to start.
type Config struct {
	Name       string
	Executable string
	Args       []string
	Manifest   manifest.Manifest
	// WorkDir is made if it is missing, and so is ScratchParent.
	WorkDir, ScratchParent string
	// API answers the process' calls to the server.
	API    http.Handler
	Output *Output
	Log    *slog.Logger
	// StartTimeout bounds Start.
	StartTimeout time.Duration
	// Pulse is the time between pings, and the time that each may take.
	Pulse time.Duration
}

// Process is a plugin process that has described itself.
type Process struct {
	RPC         pb.PluginClient
	Description *pb.Description

	child   *sandbox.Process
	scratch *sandbox.Scratch
	callers callers
	// memoryLimit is zero for none.
	memoryLimit int64
	// prompt gives up on a handler that is slow to begin its reply, and patient does not.
	prompt, patient *http.Transport
	// cleanups run in reverse order once the child has ended.
	cleanups []func()

	stdout, stderr *stream
	killed         sync.Once
	verdict        error
	done           chan struct{}
}

// Start starts a process, and has it install its APIs. If that fails, or ctx
// ends first, nothing is left behind.
func Start(ctx context.Context, cfg *Config) (*Process, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, cfg.StartTimeout, fmt.Errorf("it was not ready after %v", cfg.StartTimeout))
	defer cancel()
	p := &Process{memoryLimit: cfg.Manifest.Policy.MemoryLimit, stdout: cfg.Output.stdout(), stderr: cfg.Output.stderr(), done: make(chan struct{})}
	err := p.launch(cfg)
	if err == nil {
		err = p.connect(ctx, cfg)
	}
	if err != nil {
		p.cleanUp()
		return nil, err
	}
	go func() {
		defer close(p.done)
		p.takePulse(cfg.Pulse)
		p.cleanUp()
	}()
	return p, nil
}

func (p *Process) launch(cfg *Config) error {
	policy := cfg.Manifest.Policy
	user, err := sandbox.LookupUser(policy.User)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(cfg.WorkDir, 0o700); err != nil {
		return fmt.Errorf("make the working directory: %w", err)
	}
	if p.scratch, err = sandbox.NewScratch(cfg.ScratchParent, cfg.Name, wire.ScratchFD, user); err != nil {
		return err
	}
	p.onExit(func() {
		if err := p.scratch.Remove(); err != nil {
			cfg.Log.Warn("cannot remove a plugin's scratch folder", "error", err)
		}
	})
	if err := p.serveAPI(cfg); err != nil {
		return err
	}
	routes, err := p.listenForRoutes(cfg.Manifest.Timeout())
	if err != nil {
		return err
	}
	defer routes.Close()
	for _, folder := range []string{cfg.WorkDir, p.scratch.Path()} {
		if err := user.Give(folder); err != nil {
			return fmt.Errorf("hand over %s: %w", folder, err)
		}
	}

	cmd := &sandbox.Command{
		Path: cfg.Executable, Args: cfg.Args, Dir: cfg.WorkDir, Env: p.environment(),
		Stdout: p.stdout, Stderr: p.stderr, Files: []*os.File{routes, p.scratch.File()},
		User: user, Memory: policy.MemoryLimit,
	}
	if paths := policy.Paths; paths != nil {
		cmd.Paths = &sandbox.Paths{Read: paths.Read, Write: append([]string{cfg.WorkDir, p.scratch.Path()}, paths.Write...)}
	}
	p.child, err = sandbox.Start(cmd)
	return err
}

func (p *Process) environment() []string {
	env := []string{
		wire.EnvCookie + "=" + wire.Cookie,
		wire.EnvAPISocket + "=" + p.scratch.Theirs(apiSocket),
		plugin.EnvUnixSocketDir + "=" + p.scratch.Theirs(""),
		"PLUGIN_PROTOCOL_VERSIONS=" + strconv.Itoa(wire.Version),
		"TMPDIR=" + p.scratch.TempDir(),
		"PATH=" + searchPath,
	}
	if p.memoryLimit > 0 { // or garbage alone could take a Go plugin to the limit
		env = append(env, "GOMEMLIMIT="+strconv.FormatInt(p.memoryLimit/2, 10))
	}
	return env
}

func (p *Process) onExit(cleanup func()) { p.cleanups = append(p.cleanups, cleanup) }

func (p *Process) cleanUp() {
	if p.child != nil {
		p.kill(nil)
	}
	p.stdout.flush()
	p.stderr.flush()
	for _, cleanup := range slices.Backward(p.cleanups) {
		cleanup()
	}
}

// kill ends the child. The first reason given is the one that Err reports, and
// nil leaves it to the exit status.
func (p *Process) kill(reason error) {
	p.killed.Do(func() { p.verdict = reason })
	p.child.Kill()
}

// exit says how the child ended, once it has.
func (p *Process) exit() error {
	status := p.child.Err()
	if p.memoryLimit > 0 { // a program that is refused memory can die in any way
		status = fmt.Errorf("%w, under a memoryLimit of %dMi", status, p.memoryLimit>>20)
	}
	if cause := p.stderr.cause(); cause != "" {
		return fmt.Errorf("it ended (%w): %s", status, cause)
	}
	return fmt.Errorf("it ended (%w)", status)
}

// missedPings in a row condemn a process. One could be the fault of a server
// that was itself held up.
const missedPings = 3

// takePulse returns when the child has ended, or had to be killed.
func (p *Process) takePulse(every time.Duration) {
	tick := time.NewTicker(every)
	defer tick.Stop()
	for missed := 0; missed < missedPings; {
		select {
		case <-p.child.Done():
			return
		case <-tick.C:
		}
		// The kernel lets through one mapping of any size over reserved addresses,
		// which is how Go grows its heap.
		if p.memoryLimit > 0 && sandbox.Resident(p.PID()) > p.memoryLimit {
			p.kill(fmt.Errorf("it outgrew its memoryLimit of %dMi, and was killed", p.memoryLimit>>20))
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), every)
		if _, err := p.RPC.Ping(ctx, &pb.Empty{}); err != nil {
			missed++
		} else {
			missed = 0
		}
		cancel()
	}
	p.kill(errors.New("it stopped answering, and was killed"))
}

// PID returns the process' id.
func (p *Process) PID() int { return p.child.PID() }

// Done closes when the process has ended, and its scratch folder has gone.
func (p *Process) Done() <-chan struct{} { return p.done }

// Err says why the process ended, once it has.
func (p *Process) Err() error {
	<-p.done
	if p.verdict != nil {
		return p.verdict
	}
	return p.exit()
}

// Stop gives the process that long to run its cleanups, unless ctx ends first, and
// then kills it.
func (p *Process) Stop(ctx context.Context, grace time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	_, _ = p.RPC.Stop(ctx, &pb.Empty{}) // it ends either way
	p.kill(nil)
	<-p.done
}
