package etcd

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/outrigger-project/outrigger/internal/sealed"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/lease"
)

// Leases returns the leases of the servers that share the store. etcd counts them
// in whole seconds, two at least, and starts them anew when it changes its leader.
func (s *Store) Leases() lease.Shared { return &s.leases }

type leases struct {
	sealed.Mark
	store *Store

	mu   sync.Mutex // held across a call, so that a release cannot overtake a renewal
	held map[string]*claim
}

// storedLease is the value of a lease's key, which has the name.
type storedLease struct {
	Address netip.AddrPort `json:"address"`
	Version string         `json:"version"`
}

func (l *leases) Renew(ctx context.Context, renewed lease.Lease, interval time.Duration) error {
	ttl := lease.TTL(interval)
	if renewed.Name == "" || ttl <= 0 {
		return fmt.Errorf("%w: a lease needs a name and a positive interval", store.ErrInvalid)
	}
	value, err := json.Marshal(storedLease{Address: renewed.Address, Version: renewed.Version})
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.held[renewed.Name]
	if c == nil || c.ttl != ttl || !bytes.Equal(c.value, value) {
		c = &claim{store: l.store, key: l.store.keys.at(leasesDir + renewed.Name), value: value, ttl: ttl}
		l.held[renewed.Name] = c
	}
	if err := c.hold(ctx); err != nil {
		return fmt.Errorf("renew lease %q: %w", renewed.Name, err)
	}
	return nil
}

func (l *leases) Release(ctx context.Context, name string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.held, name)
	if _, err := l.store.write(ctx, nil, remove(l.store.keys.at(leasesDir+name), nil)); err != nil {
		return fmt.Errorf("release lease %q: %w", name, err)
	}
	return nil
}

func (l *leases) Follow(ctx context.Context, changed func([]lease.Lease)) error {
	dir := l.store.keys.at(leasesDir)
	return unlessEnded(ctx, l.store.observe(ctx, under(dir), func(kvs []*mvccpb.KeyValue) bool {
		live := make([]lease.Lease, 0, len(kvs))
		for _, kv := range kvs {
			var stored storedLease
			if err := json.Unmarshal(kv.Value, &stored); err != nil {
				l.store.cfg.Log.Warn("leaving out a lease that cannot be read", "key", string(kv.Key), "error", err)
				continue
			}
			live = append(live, lease.Lease{Name: string(kv.Key[len(dir):]), Address: stored.Address, Version: stored.Version})
		}
		changed(live)
		return true
	}))
}
