package host

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/outrigger-project/outrigger/internal/broadcast"
	"github.com/outrigger-project/outrigger/plugins/internal/folder"
	"github.com/outrigger-project/outrigger/plugins/internal/process"
)

// plugin is one name in the folder. Its goroutine, run, decides which release is
// served. That release's supervisor, in a goroutine of its own, looks after the
// process, so a new version that hangs takes nothing from the old.
type plugin struct {
	host   *Host
	name   string
	log    *slog.Logger
	output *process.Output
	copies folder.Copies
	// bundle is set if the plugin is part of this program, and has no files.
	bundle *bundle
	// poked has run look again at what is wanted.
	poked chan struct{}
	// saving orders the changes to record. It is taken before mu.
	saving sync.Mutex

	// These belong to run.
	installed    extent
	restartToken string

	// mu guards the rest, and the state of the supervisors and their processes.
	mu sync.Mutex
	// changed is sent by every update.
	changed broadcast.Signal
	files   folder.Stamp
	record  record
	// asked counts the changes to the spec, and heeded those that run has acted on.
	asked, heeded int
	// interrupt ends what run is waiting for.
	interrupt context.CancelFunc
	// serving may be nil, or retired. Then calls fail if halted is set, and
	// otherwise wait for its successor.
	serving *supervisor
	halted  error
	// outdated says that a process described itself unlike record.Good.
	outdated bool
	report   report
}

// extent is how much of a plugin the server has been given.
type extent int

const (
	notInstalled extent = iota
	// dormant is for a plugin that cannot run: its stored kinds can still be read.
	dormant
	disabled
	active
)

// The reasons for which a plugin cannot be called. They reach any client, so what
// the plugin printed is left to its status.
var (
	errDown     = errors.New("it has failed and is being restarted; kubectl get plugins says why")
	errFailed   = errors.New("it cannot be started; kubectl get plugins says why")
	errDisabled = errors.New("it is disabled")
	errRemoved  = errors.New("it has been removed")
	errShutdown = errors.New("the server is shutting down")
)

func newPlugin(h *Host, name string, files folder.Stamp) *plugin {
	log := h.cfg.Log.With("plugin", name)
	p := &plugin{
		host: h, name: name, log: log, output: process.NewOutput(log), copies: folder.Copies(filepath.Join(h.records(), name)),
		poked: make(chan struct{}, 1), interrupt: func() {}, files: files, bundle: h.bundles[name],
	}
	p.record = p.readRecord()
	p.restartToken = p.record.Spec.RestartToken
	return p
}

// update makes a change under the lock, and tells whoever waits or watches.
func (p *plugin) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.announce()
}

// announce is the second half of update. The caller holds mu.
func (p *plugin) announce() {
	p.changed.Send()
	p.host.roster.set(p.name, p.object())
}

// await waits for the next update. The caller holds mu, which is released meanwhile.
func (p *plugin) await(ctx context.Context) error {
	changed := p.changed.Next()
	p.mu.Unlock()
	defer p.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func poke(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// present reports whether there is something to run. The caller holds mu.
func (p *plugin) present() bool { return p.bundle != nil || p.files.Present() }

func (p *plugin) filesChanged(files folder.Stamp) {
	p.update(func() { p.files = files })
	poke(p.poked)
}

// run keeps the plugin as its files and its spec ask, until ctx ends. It calls
// tried after its first attempt.
func (p *plugin) run(ctx context.Context, tried func()) {
	defer p.halt(ctx, errShutdown)
	if p.bundle != nil {
		defer p.bundle.markTried()
	}
	tried = sync.OnceFunc(tried)
	defer tried()
	for pause := time.Duration(0); ctx.Err() == nil; {
		var retry <-chan time.Time
		switch err := p.converge(ctx); {
		case errors.Is(err, folder.ErrUnfinished): // closing a file leaves no trace to scan for
			retry = time.After(p.host.timing.scan)
		case err != nil && p.installed != active:
			pause = p.host.timing.after(pause)
			retry = time.After(pause)
		default:
			pause = 0
		}
		if tried(); p.bundle != nil {
			p.bundle.markTried()
		}
		select {
		case <-p.poked:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

// attempt is one pass of run. Its context ends early if the plugin is disabled
// or restarted meanwhile. What is to outlast it gets life.
type attempt struct {
	*plugin
	life context.Context
	// good and stopped are the record's.
	good    *release
	stopped bool
	// tried is the checksum of the executable in the folder, if it was copied.
	tried string
}

func (p *plugin) converge(life context.Context) (err error) {
	ctx, cancel := context.WithCancel(life)
	defer cancel()
	var (
		wanted  record
		present bool
		asked   int
	)
	p.update(func() { wanted, present, asked, p.interrupt = p.record, p.present(), p.asked, cancel })
	a := &attempt{plugin: p, life: life, good: wanted.Good, stopped: wanted.Stopped}

	switch restart := wanted.Spec.RestartToken != p.restartToken; {
	case !present:
		err = a.withdraw(ctx)
	case wanted.Spec.Disabled:
		err = a.suspend(errDisabled, disabled)
	case restart:
		p.halt(ctx, nil)
		p.update(func() { p.report.restarts++ })
		fallthrough
	default:
		err = a.load(ctx)
	}
	p.restartToken = wanted.Spec.RestartToken
	if ctx.Err() != nil {
		return nil // whoever interrupted has asked for another pass
	}
	a.prune()
	p.conclude(err, asked)
	return err
}

// halt stops the process, once its calls have finished or ctx has ended. Later
// calls fail for the given reason or, if it is nil, wait for the next process.
func (p *plugin) halt(ctx context.Context, reason error) {
	var s *supervisor
	p.update(func() { s, p.halted = p.serving, reason })
	s.retire(ctx)
}

// start starts a process of r.
func (p *plugin) start(ctx context.Context, r *release) (*process.Process, error) {
	h := p.host
	executable, args := p.copies.Path(r.SHA256), []string(nil)
	if p.bundle != nil {
		executable, args = p.bundle.executable, p.bundle.args
	}
	return process.Start(ctx, &process.Config{
		Name:          p.name,
		Executable:    executable,
		Args:          args,
		Manifest:      r.Manifest,
		WorkDir:       filepath.Join(h.cfg.StateDir, p.name),
		ScratchParent: h.scratchParent(),
		API:           h.cfg.Server.Handler(p.name),
		Output:        p.output,
		Log:           p.log,
		StartTimeout:  max(h.timing.start, r.Manifest.CallTimeout),
		Pulse:         h.timing.pulse,
	})
}
