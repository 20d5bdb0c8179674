package host

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/outrigger-project/outrigger/plugins/internal/process"
)

// maxDrain bounds the wait for the calls of a process that has been replaced.
const maxDrain = time.Minute

// supervisor keeps a process of one release going: it restarts one that fails,
// and stops one that is idle until it is needed.
type supervisor struct {
	plugin   *plugin
	release  *release
	offer    *offer
	confined bool
	wake     chan struct{}
	cancel   context.CancelFunc
	done     chan struct{}

	// The plugin's mu guards the rest.
	running *instance
	// down holds from a failure until the next process is up.
	down    bool
	asleep  bool
	retired bool
	// waiting counts the calls that wait for a process.
	waiting int
}

// instance is a process, and the use that is made of it.
type instance struct {
	*process.Process
	started time.Time
	// open ends when the process' streams and tasks must.
	open  context.Context
	close context.CancelFunc

	// The plugin's mu guards the rest. Calls have a deadline, and streams do not.
	calls, streams int
	lastUsed       time.Time
}

func newInstance(p *process.Process) *instance {
	in := &instance{Process: p, started: time.Now(), lastUsed: time.Now()}
	in.open, in.close = context.WithCancel(context.Background())
	return in
}

// retiredSupervisor stands for a release that has no process.
func retiredSupervisor(p *plugin, r *release) *supervisor {
	return &supervisor{plugin: p, release: r, offer: newOffer(r), retired: true}
}

// newSupervisor takes over first. Without it, the release starts out asleep.
func newSupervisor(p *plugin, r *release, first *process.Process) *supervisor {
	ctx, cancel := context.WithCancel(context.Background())
	s := &supervisor{
		plugin: p, release: r, offer: newOffer(r), confined: p.host.confines(r.Manifest.Policy), asleep: first == nil,
		wake: make(chan struct{}, 1), cancel: cancel, done: make(chan struct{}),
	}
	if first != nil {
		s.running = newInstance(first)
	}
	go s.run(ctx, s.running)
	return s
}

func (s *supervisor) run(ctx context.Context, in *instance) {
	defer close(s.done)
	timing := s.plugin.host.timing
	var pause time.Duration
	for {
		var err error
		if in == nil {
			if !s.awaitTurn(ctx, pause) {
				return
			}
			in, err = s.start(ctx)
		}
		if err == nil {
			err = s.attend(ctx, in)
			if err == nil || time.Since(in.started) >= timing.maxPause {
				pause = 0
			}
		}
		if in = nil; ctx.Err() != nil {
			return
		}
		if err != nil {
			pause = timing.after(pause)
			s.fail(err, pause)
		}
	}
}

// awaitTurn waits out the pause after a failure or, if there was none, for a call.
func (s *supervisor) awaitTurn(ctx context.Context, pause time.Duration) bool {
	if pause > 0 {
		return sleep(ctx, pause)
	}
	select {
	case <-s.wake:
		s.plugin.update(func() { s.asleep = false })
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *supervisor) start(ctx context.Context) (*instance, error) {
	p := s.plugin
	started, err := p.start(ctx, s.release)
	if err != nil {
		if ctx.Err() == nil && p.bundle == nil && !p.copies.Intact(s.release.SHA256) {
			poke(p.poked) // which copies it again
		}
		return nil, err
	}
	in := newInstance(started)
	p.update(func() {
		if s.down {
			p.report.restarts++
		}
		s.running, s.down = in, false
		if p.serving == s && !proto.Equal(started.Description, s.release.Description.Description) {
			p.outdated = true
			poke(p.poked)
		}
	})
	return in, nil
}

// attend returns when the process has gone: nil if it was stopped, and else why.
func (s *supervisor) attend(ctx context.Context, in *instance) error {
	p := s.plugin
	defer in.Stop(p.host.patience, p.host.timing.stop)
	defer in.close()
	var idle <-chan time.Time
	if p.mayRest(s.release) {
		idle = time.After(p.host.cfg.IdleTimeout)
	}
	for {
		select {
		case <-in.Done():
			return in.Err()
		case <-ctx.Done():
			p.update(func() { s.running = nil })
			return nil
		case <-idle:
			left := s.rest(in)
			if left <= 0 {
				p.log.Debug("plugin goes to sleep")
				return nil
			}
			idle = time.After(left)
		}
	}
}

// rest takes an idle process out of service, or returns when to try again.
func (s *supervisor) rest(in *instance) time.Duration {
	p := s.plugin
	p.mu.Lock()
	defer p.mu.Unlock()
	left := p.host.cfg.IdleTimeout
	if in.calls+in.streams+s.waiting > 0 {
		return max(left, time.Millisecond)
	}
	if left -= time.Since(in.lastUsed); left > 0 {
		return left
	}
	select {
	case <-s.wake: // left by a call that has since been served
	default:
	}
	s.running, s.asleep = nil, true
	p.announce()
	return 0
}

func (s *supervisor) fail(err error, pause time.Duration) {
	p := s.plugin
	p.update(func() { s.running, s.down, p.report.crash = nil, true, err.Error() })
	p.log.Error("plugin is down, and will be started again", "error", err, "after", pause)
}

// retire turns new calls away, lets those in progress finish unless ctx ends,
// and stops the process. A nil supervisor has nothing to do.
func (s *supervisor) retire(ctx context.Context) {
	if s == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, maxDrain)
	defer cancel()
	p := s.plugin
	p.mu.Lock()
	s.retired = true
	p.announce()
	for s.running != nil && s.running.calls > 0 {
		if p.await(ctx) != nil {
			break
		}
	}
	p.mu.Unlock()
	s.cancel()
	<-s.done
}
