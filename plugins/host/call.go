package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/apierr"
	"github.com/outrigger-project/outrigger/plugins/internal/pb"
	"github.com/outrigger-project/outrigger/plugins/internal/wire"
)

// checkTimeout keeps a frozen plugin from holding up a readiness probe.
const checkTimeout = 500 * time.Millisecond

var (
	errCutOff  = errors.New("it stopped before it had answered")
	errTooSlow = errors.New("it did not answer")
)

// call runs a function in the plugin. If the function itself fails, its reply
// is returned along with its error.
func (s *supervisor) call(ctx context.Context, req *pb.Request, how manner) (*pb.Reply, error) {
	l, err := s.lease(ctx, req, how)
	if err != nil {
		return nil, err
	}
	defer l.end()
	reply, err := l.RPC.Call(l.ctx, req)
	if err != nil || reply.Error != nil && l.ctx.Err() != nil {
		return nil, l.explain(ctx, err)
	}
	for _, text := range reply.Warnings {
		request.Warn(ctx, text)
	}
	return reply, wire.DecodeError(reply.Error)
}

// explain says why a call that was made in ctx got no answer.
func (l *lease) explain(ctx context.Context, err error) error {
	p := l.supervisor.plugin
	failure := status.Convert(err)
	if deadline, ok := l.ctx.Deadline(); ok && !time.Now().Before(deadline) {
		<-l.ctx.Done() // the plugin's copy of the deadline can pass a moment before ours
	}
	switch code := failure.Code(); {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(l.ctx.Err(), context.DeadlineExceeded):
		return l.tooSlow()
	case l.ctx.Err() != nil, code == codes.Unavailable, code == codes.Canceled:
		return p.unavailable(errCutOff)
	}
	return p.misbehaved(errors.New(failure.Message()))
}

func (l *lease) tooSlow() error {
	return l.supervisor.plugin.unavailable(fmt.Errorf("%w within %v", errTooSlow, l.timeout))
}

// misbehaved is for an answer that breaks the protocol.
func (p *plugin) misbehaved(err error) error {
	return apierrors.NewInternalError(fmt.Errorf("a bug in plugin %q: %s", p.name, brief(err.Error())))
}

// blame names the plugin in a plain error of its own that is about to become a 500.
func (p *plugin) blame(err error) error {
	if err == nil || apierr.HasStatus(err) {
		return err
	}
	return fmt.Errorf("plugin %q: %w", p.name, err)
}

// watch relays a virtual resource's changes. An upgrade ends it without an
// error, so that the client goes on from where it was.
func (s *supervisor) watch(ctx context.Context, req *pb.Request, send func(installers.WatchEvent) error) error {
	l, err := s.lease(ctx, req, stream)
	if err != nil {
		return err
	}
	defer l.end()
	replies, err := l.RPC.Watch(l.ctx, req)
	for err == nil {
		var reply *pb.Reply
		if reply, err = replies.Recv(); err != nil {
			break
		}
		if reply.Error != nil {
			return s.plugin.blame(wire.DecodeError(reply.Error))
		}
		event, err := decodeEvent(reply)
		if err != nil {
			return s.plugin.misbehaved(err)
		}
		if err := send(event); err != nil {
			return err
		}
	}
	if errors.Is(err, io.EOF) || l.ctx.Err() != nil {
		return ctx.Err()
	}
	return l.explain(ctx, err)
}

func decodeEvent(reply *pb.Reply) (event installers.WatchEvent, err error) {
	event.Type = watch.EventType(reply.EventType)
	if event.Type != watch.Added && event.Type != watch.Modified && event.Type != watch.Deleted || len(reply.Object) == 0 {
		return event, fmt.Errorf("a watch event needs an object and the type ADDED, MODIFIED or DELETED, not %q", reply.EventType)
	}
	event.Object, err = wire.DecodeObject(reply.Object)
	return event, err
}

// runTask runs a task in each process of the release, until one run returns.
func (s *supervisor) runTask(ctx context.Context, function string) error {
	p := s.plugin
	for {
		p.mu.Lock()
		retired, changed := s.retired, p.changed.Next()
		p.mu.Unlock()
		if retired { // the server is about to cancel it, and starts the successor's
			<-ctx.Done()
			return nil
		}
		if _, err := s.call(ctx, &pb.Request{Function: function}, task); !isOutage(err) {
			return err
		}
		select {
		case <-changed:
		case <-time.After(p.host.timing.pulse): // the process may have lost only its connection
		case <-ctx.Done():
			return nil
		}
	}
}

// check passes when the plugin cannot be asked: one that is down must not take
// the whole server out of service.
func (s *supervisor) check(ctx context.Context, function string) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	if reply, err := s.call(ctx, &pb.Request{Function: function}, prompt); reply != nil {
		return err
	}
	return nil
}
