package etcd

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/etcd/internal/cluster"
)

// claim is a key that etcd deletes unless its holder renews it. A renewal writes
// nothing to etcd's disk.
type claim struct {
	store      *Store
	key, value []byte
	ttl        time.Duration
	lease      int64 // 0 until it is taken
}

// take writes the key under a new lease, if the conditions hold.
func (c *claim) take(ctx context.Context, conditions ...*pb.Compare) (taken bool, err error) {
	if err := c.store.usable(ctx); err != nil {
		return false, err
	}
	if c.lease, err = c.store.client.Grant(ctx, c.ttl); err != nil {
		return false, c.store.explain(err)
	}
	revision, err := c.store.write(ctx, conditions, putLeased(c.key, c.value, c.lease))
	return revision != 0, err
}

// renew also brings the key's value up to date. It returns cluster.ErrNoLease if the
// claim is not held.
func (c *claim) renew(ctx context.Context) error {
	if c.lease == 0 {
		return cluster.ErrNoLease
	}
	now, err := c.store.read(ctx, &pb.RangeRequest{Key: c.key})
	if err != nil {
		return err
	}
	held := only(now.found[0])
	if held.GetLease() != c.lease {
		return cluster.ErrNoLease
	}
	if !bytes.Equal(held.Value, c.value) {
		if _, err := c.store.write(ctx, nil, putLeased(c.key, c.value, c.lease)); err != nil {
			return err
		}
	}
	return c.store.client.KeepAlive(ctx, c.lease)
}

// hold renews the claim, or takes it again.
func (c *claim) hold(ctx context.Context) error {
	err := c.renew(ctx)
	if errors.Is(err, cluster.ErrNoLease) {
		_, err = c.take(ctx)
	}
	return err
}

// drop gives the claim up. If etcd is out of reach, it runs out instead.
func (c *claim) drop(ctx context.Context) {
	if c.lease != 0 {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), min(c.ttl, 2*time.Second))
		defer cancel()
		_ = c.store.client.Revoke(ctx, c.lease)
		c.lease = 0
	}
}

// observe calls see with the keys of a span, and again whenever they have changed,
// until it returns false. It waits out outages.
func (s *Store) observe(ctx context.Context, span *pb.RangeRequest, see func([]*mvccpb.KeyValue) bool) error {
	var last []*mvccpb.KeyValue
	for first := true; ; {
		now, err := s.read(ctx, span)
		if err == nil {
			if kvs := now.found[0].Kvs; first || !slices.EqualFunc(kvs, last, sameWrite) {
				if first, last = false, kvs; !see(kvs) {
					return nil
				}
			}
			err = s.awaitChange(ctx, span, now.revision)
		}
		if err != nil && !errors.Is(err, store.ErrUnavailable) && !errors.Is(err, cluster.ErrCompacted) {
			return s.explain(err)
		}
	}
}

func sameWrite(a, b *mvccpb.KeyValue) bool { return a.ModRevision == b.ModRevision }

func (s *Store) awaitChange(ctx context.Context, span *pb.RangeRequest, since int64) error {
	ctx, cancel := s.whileAlive(ctx)
	defer cancel()
	for _, err := range s.client.Watch(ctx, span.Key, span.RangeEnd, since+1) {
		return err
	}
	return nil
}

// whileAlive returns a context that also ends with the store.
func (s *Store) whileAlive(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.life, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// unlessEnded returns nil for a loop that ctx has ended.
func unlessEnded(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil //nolint:nilerr // that is how such a loop is stopped
	}
	return err
}
