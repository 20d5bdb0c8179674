package etcd

import (
	"context"
	"errors"
	"fmt"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/etcd/internal/cluster"
)

// retryPause separates the attempts to take or renew a claim.
const retryPause = 200 * time.Millisecond

// Lead campaigns for an office, and runs lead while this process holds it. If the
// office cannot be renewed, lead is cancelled with a fifth of ttl to spare before
// another process can be elected, and the campaign goes on. Lead returns nil once
// ctx ends, and lead's result if that returns by itself; it resigns first.
func (s *Store) Lead(ctx context.Context, name string, ttl time.Duration, lead func(context.Context) error) error {
	if name == "" || ttl <= 0 {
		return fmt.Errorf("%w: an office needs a name and a positive term", store.ErrInvalid)
	}
	office := &claim{store: s, key: s.keys.at(leadersDir + name), ttl: ttl}
	for {
		elected, err := office.campaign(ctx)
		again := err == nil || errors.Is(err, store.ErrUnavailable) || errors.Is(err, cluster.ErrNoLease)
		if !elected.IsZero() {
			again, err = office.serve(ctx, elected, lead)
		}
		office.drop(ctx)
		if !again || cluster.Sleep(ctx, retryPause) != nil {
			return unlessEnded(ctx, err)
		}
	}
}

// campaign waits for a vacancy. If it wins, it returns a time no later than the
// start of its lease.
func (c *claim) campaign(ctx context.Context) (elected time.Time, err error) {
	if err := c.store.observe(ctx, &pb.RangeRequest{Key: c.key}, func(holders []*mvccpb.KeyValue) bool { return len(holders) > 0 }); err != nil {
		return time.Time{}, err
	}
	start := time.Now()
	if taken, err := c.take(ctx, modified(c.key, pb.Compare_EQUAL, 0)); !taken {
		return time.Time{}, err
	}
	return start, nil
}

// serve runs lead, and reports whether it had to be stopped.
func (c *claim) serve(ctx context.Context, elected time.Time, lead func(context.Context) error) (deposed bool, err error) {
	if time.Since(elected) >= c.safeFor() {
		return true, nil
	}
	// Renewals outlast ctx, so that nobody takes over while lead winds down.
	renewing, stop := c.store.whileAlive(context.WithoutCancel(ctx))
	term, depose := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer depose()
		c.keep(renewing, elected)
	}()
	err = lead(term)
	deposed = term.Err() != nil
	stop()
	<-done
	if deposed && c.store.usable(ctx) == nil {
		c.store.cfg.Log.Warn("lost an office in etcd; campaigning again", "key", string(c.key))
	}
	return deposed, err
}

// safeFor is how long after a renewal began the claim is held for certain.
func (c *claim) safeFor() time.Duration { return c.ttl - c.ttl/5 }

// keep renews the claim until ctx ends, or it may be lost.
func (c *claim) keep(ctx context.Context, renewed time.Time) {
	for pause := c.ttl / 5; ; {
		safe, cancel := context.WithDeadline(ctx, renewed.Add(c.safeFor()))
		err := cluster.Sleep(safe, pause)
		start := time.Now()
		if err == nil {
			err = c.renew(safe)
		}
		cancel()
		switch {
		case err == nil:
			renewed, pause = start, c.ttl/5
		case errors.Is(err, store.ErrUnavailable):
			pause = retryPause
		default:
			return
		}
	}
}
