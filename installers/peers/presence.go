package peers

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/outrigger-project/outrigger/store/lease"
)

const (
	// firstPause is how soon a server that is not listed tries again. It then backs
	// off to one interval.
	firstPause = 20 * time.Millisecond
	// A stopping server takes two intervals to unlist itself, within these bounds.
	minFarewell, maxFarewell = 2 * time.Second, 5 * time.Second
)

// presence says whether this server is one that clients should be sent to.
type presence struct {
	cfg     Config
	log     *slog.Logger
	offered atomic.Bool
	// withdrawn says that the store is known to hold no lease in this server's name.
	withdrawn bool
	// name is the one that its lease has, or would have.
	name string
}

func newPresence(cfg Config, log *slog.Logger) *presence {
	p := &presence{cfg: cfg, log: log, name: cfg.Self.Name}
	p.offered.Store(cfg.Replicas == nil)
	return p
}

// run renews until ctx ends, and then unlists the server. endpoints may be nil.
func (p *presence) run(ctx context.Context, endpoints *publisher) error {
	due := time.NewTimer(0)
	defer due.Stop()
	for pause, failing, moved := firstPause, false, p.cfg.moved(); ; {
		select {
		case <-moved:
			moved = p.cfg.moved()
		case <-due.C:
		case <-ctx.Done():
			p.leave(ctx, endpoints)
			return nil
		}
		due.Reset(p.cfg.Interval)
		was := p.offered.Load()
		err := p.renew(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			p.log.Warn("cannot renew this replica's lease", "error", err)
		}
		if failing = err != nil; failing || !p.offered.Load() {
			due.Reset(pause)
			pause = min(2*pause, p.cfg.Interval)
		} else {
			pause = firstPause
		}
		if endpoints != nil && (p.cfg.MasterCount > 0 || was != p.offered.Load()) {
			endpoints.check()
		}
	}
}

// renew holds the lease of a replica that is ready. For one that is not, it also ends
// the lease that a killed process of the same name has left.
func (p *presence) renew(ctx context.Context) error {
	if p.cfg.Replicas == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, max(lease.TTL(p.cfg.Interval)-p.cfg.Interval, minFarewell))
	defer cancel()
	if p.cfg.Ready(ctx) != nil {
		if ctx.Err() != nil { // no answer is not a no: if it lasts, the lease runs out
			return ctx.Err()
		}
		return p.withdraw(ctx)
	}
	p.withdrawn = false
	self, _ := p.cfg.self()
	if err := p.cfg.Replicas.Renew(ctx, self, p.cfg.Interval); err != nil {
		return err
	}
	p.offered.Store(true)
	if former := p.name; former != self.Name { // a name that comes from the address
		p.name = self.Name
		return p.cfg.Replicas.Release(ctx, former)
	}
	return nil
}

func (p *presence) withdraw(ctx context.Context) error {
	p.offered.Store(false)
	if p.cfg.Replicas == nil || p.withdrawn {
		return nil
	}
	err := p.cfg.Replicas.Release(ctx, p.name)
	p.withdrawn = err == nil
	return err
}

// leave publishes once more, since the last server has nobody to do that for it.
func (p *presence) leave(ctx context.Context, endpoints *publisher) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), min(max(2*p.cfg.Interval, minFarewell), maxFarewell))
	defer cancel()
	err := p.withdraw(ctx)
	if endpoints != nil {
		err = errors.Join(err, endpoints.publish(ctx))
	}
	if err != nil {
		p.log.Warn("the server stops while its address is still published", "error", err)
	}
}
