// Package peers holds this server's lease, and publishes the servers that are
// alive as Service, Endpoints and EndpointSlice default/kubernetes.
package peers

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/work"
	"github.com/outrigger-project/outrigger/store/lease"
)

// Config describes this server.
type Config struct {
	// Address is where clients reach it. It may be a loopback address.
	Address netip.AddrPort
	// Interval is the time between renewals of its lease. The default is 10 seconds.
	Interval time.Duration
}

// New returns the installer. It writes only when an object is not as it should be.
func New(cfg Config) installers.APIInstaller {
	return installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		return newServer(cfg).install(c)
	})
}

type server struct {
	leases   lease.Store
	self     lease.Lease
	interval time.Duration
}

func newServer(cfg Config) *server {
	address := netip.AddrPortFrom(cfg.Address.Addr().Unmap().WithZone(""), cfg.Address.Port())
	// No other server can open this one's store, so its own name will do for both.
	name := address.String()
	return &server{
		self:     lease.Lease{Name: name, Address: address, Store: name},
		interval: cmp.Or(cfg.Interval, 10*time.Second),
	}
}

func (s *server) install(c *installers.Container) ([]string, error) {
	// Endpoints refuse such an address, so the server would never become ready.
	if ip := s.self.Address.Addr(); ip.IsLinkLocalUnicast() || ip.IsMulticast() {
		return nil, fmt.Errorf("advertise %s: Endpoints cannot hold a link-local or multicast address; advertise another, such as 127.0.0.1", ip)
	}
	if err := s.renew(); err != nil {
		return nil, err
	}
	objects := s.objects(c.Client)
	c.Tasks = append(c.Tasks, installers.Task{Name: "endpoints", Run: func(ctx context.Context) error {
		return s.run(ctx, c, objects)
	}})
	c.ReadinessChecks = append(c.ReadinessChecks, installers.Check{Name: "endpoints", Ready: func(context.Context) error {
		for _, o := range objects {
			if !o.published.Load() {
				return fmt.Errorf("%s is not published yet", o)
			}
		}
		return nil
	}})
	// The objects stay as they are: nobody can read them while the only server of
	// their store is down, and so a restart writes nothing.
	c.Cleanups = append(c.Cleanups, func(context.Context) error {
		s.leases.Release(s.self.Name)
		return nil
	})
	return []string{fmt.Sprintf("lease for %s, published at /api/v1/namespaces/%s/endpoints/%s", s.self.Address, namespace, name)}, nil
}

func (s *server) renew() error { return s.leases.Renew(s.self, s.interval) }

// run looks at an object when it or the leases have changed, and at no other time.
func (s *server) run(ctx context.Context, c *installers.Container, objects []*object) error {
	var queue *work.Queue[*object]
	queue = work.New(work.Config[*object]{Name: "endpoints", Workers: len(objects), Log: c.Log, Handle: func(ctx context.Context, o *object) error {
		// Renewing first means that a server that was suspended never unlists itself.
		if err := s.renew(); err != nil {
			return err
		}
		again, err := o.publish(ctx)
		if again {
			queue.AddAfter(o, time.Second)
		}
		return err
	}})
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return queue.Run(ctx) })
	for _, o := range objects {
		group.Go(func() error { return o.follow(ctx, func() { queue.Add(o) }) })
	}
	group.Go(func() error {
		return s.hold(ctx, func() {
			for _, o := range objects {
				queue.Add(o)
			}
		})
	})
	return group.Wait()
}

// hold renews the lease until ctx ends. It calls changed at once, and then
// whenever the leases change.
func (s *server) hold(ctx context.Context, changed func()) error {
	renewals := time.NewTicker(s.interval)
	defer renewals.Stop()
	next := s.leases.Changed()
	changed()
	for {
		select {
		case <-renewals.C:
			if err := s.renew(); err != nil {
				return err
			}
		case <-next:
			next = s.leases.Changed()
			changed()
		case <-ctx.Done():
			return nil
		}
	}
}

// addresses returns, sorted as strings, the live servers of this server's store.
func (s *server) addresses() []string {
	addresses := []string{}
	for _, l := range s.leases.List() {
		if l.Store == s.self.Store {
			addresses = append(addresses, l.Address.Addr().String())
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}
