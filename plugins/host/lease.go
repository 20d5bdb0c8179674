package host

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/internal/apierr"
	"github.com/outrigger-project/outrigger/plugins/internal/pb"
)

// manner is how a function is called.
type manner int

const (
	// prompt is for a client's request, which fails at once while the plugin is down.
	prompt manner = iota
	// queued is for the server's own work, which can wait for a restart.
	queued
	// relayed is prompt, but its deadline is only for the reply to begin.
	relayed
	// stream is prompt, but has no deadline, and is cut when its process is replaced.
	stream
	// task is a stream that waits for as long as it takes.
	task
)

func (m manner) patient() bool { return m == queued || m == task }
func (m manner) endless() bool { return m == stream || m == task }

// queuedTimeout is the least time that a reconcile or a finalize is given.
const queuedTimeout = time.Minute

// errDropped says that the function went with an upgrade, since the request began.
var errDropped = errors.New("it has just been upgraded, and no longer does this")

// lease is one use of a process, which keeps it awake.
type lease struct {
	*instance
	supervisor *supervisor
	manner     manner
	// ctx ends with the lease, and so does the caller's handle.
	ctx     context.Context
	cancel  context.CancelFunc
	timeout time.Duration
	forget  func()
}

// lease finds the process that is to run req, waking it if need be, and names
// the caller in req. The lease must be ended.
func (s *supervisor) lease(ctx context.Context, req *pb.Request, how manner) (*lease, error) {
	l := &lease{manner: how}
	if err := l.acquire(ctx, s, req.Function); err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, s.plugin.unavailable(err)
	}
	l.timeout = l.supervisor.release.Manifest.Timeout()
	if how == queued {
		l.timeout = max(l.timeout, queuedTimeout)
	}
	if how.endless() || how == relayed {
		ctx, cancel := context.WithCancel(ctx)
		stop := context.AfterFunc(l.open, cancel)
		l.ctx, l.cancel = ctx, func() { stop(); cancel() }
	} else {
		l.ctx, l.cancel = context.WithTimeout(ctx, l.timeout)
	}
	req.Caller, l.forget = l.Introduce(l.ctx)
	return l, nil
}

func (l *lease) acquire(ctx context.Context, from *supervisor, function string) error {
	p := from.plugin
	p.mu.Lock()
	defer p.mu.Unlock()
	for waited := false; ; waited = true {
		s := from
		if s.retired && p.serving != nil {
			s = p.serving
		}
		switch {
		case p.record.Spec.Disabled:
			return errDisabled
		case s.retired && p.halted != nil:
			return p.halted
		case s.retired: // its successor is on the way
		case s != from && !s.offer.functions[function]:
			return errDropped
		case s.running != nil:
			l.supervisor, l.instance = s, s.running
			*l.counter()++
			return nil
		case s.down && !l.manner.patient():
			return errDown
		default:
			poke(s.wake)
		}
		if !waited && l.manner != task {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, max(p.host.timing.start, from.release.Manifest.Timeout()))
			defer cancel()
		}
		s.waiting++
		err := p.await(ctx)
		s.waiting--
		if err != nil {
			return errors.New("it has not started")
		}
	}
}

func (l *lease) counter() *int {
	if l.manner.endless() {
		return &l.streams
	}
	return &l.calls
}

func (l *lease) end() {
	l.forget()
	l.cancel()
	p := l.supervisor.plugin
	p.mu.Lock()
	defer p.mu.Unlock()
	*l.counter()--
	l.lastUsed = time.Now()
	if l.supervisor.retired && l.calls == 0 {
		p.announce()
	}
}

// outage is a 503 that names the plugin. It has no Retry-After, on which
// client-go would try ten times before it told anyone.
type outage struct {
	*apierrors.StatusError
	cause error
}

func (p *plugin) unavailable(cause error) error {
	return outage{apierrors.NewServiceUnavailable(fmt.Sprintf("plugin %q is unavailable: %v", p.name, cause)), cause}
}

func (o outage) Unwrap() []error { return []error{o.StatusError, o.cause} }

// Is leaves out a call that was too slow: the plugin was reached, and failed.
func (o outage) Is(target error) bool {
	return target == apierr.ErrPluginUnavailable && !errors.Is(o.cause, errTooSlow)
}

func isOutage(err error) bool { return errors.As(err, new(outage)) }
