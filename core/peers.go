package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/peering"
	"github.com/outrigger-project/outrigger/installers/peers"
	"github.com/outrigger-project/outrigger/store/lease"
)

// PeersConfig says how a server keeps track of other servers.
type PeersConfig struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Name is the server's name as a Peer. The default is the machine's name or, for a
	// replica, its address. A server that joins is named by its join file, and a member
	// of a site keeps its name for good.
	Name string
	// JoinFile is the path of what Admin.InvitePeer returned on a member of the site to
	// join. New fails if it cannot join. Once it has, the file is no longer needed.
	JoinFile string
	// Interval is the time between renewals of the server's lease, which lasts half as
	// long again. The default is 10 seconds.
	Interval time.Duration
	// EndpointReconciler says how default/kubernetes is kept. The default is by lease.
	EndpointReconciler EndpointReconciler
	// APIServerCount is the number of replicas, for ReconcileByCount. The default is 1.
	APIServerCount int
}

// EndpointReconciler is a way to keep Service, Endpoints and EndpointSlice
// default/kubernetes pointing at the servers of one store.
type EndpointReconciler string

// The reconcilers.
const (
	// ReconcileByLease lists the servers that are alive and ready.
	ReconcileByLease EndpointReconciler = "lease"
	// ReconcileByCount has each server add itself, and keep the list to a known length.
	ReconcileByCount EndpointReconciler = "master-count"
	// ReconcileNever leaves the objects to someone else.
	ReconcileNever EndpointReconciler = "none"
)

const minInterval = 100 * time.Millisecond

var errReplica = errors.New("a replica cannot have peers, which each need a store of their own; to add a replica, start it on the same etcd")

func (c *Config) completePeers() error {
	p := &c.Peers
	p.Interval, p.EndpointReconciler = cmp.Or(p.Interval, 10*time.Second), cmp.Or(p.EndpointReconciler, ReconcileByLease)
	p.APIServerCount = cmp.Or(p.APIServerCount, 1)
	switch r := p.EndpointReconciler; {
	case r != ReconcileByLease && r != ReconcileByCount && r != ReconcileNever:
		return fmt.Errorf("there is no endpoint reconciler %q; choose lease, master-count or none", string(r))
	case p.APIServerCount < 1:
		return fmt.Errorf("the count of servers is %d; give 1 or more", p.APIServerCount)
	case p.Interval < minInterval || p.Interval > peering.MaxInterval:
		return fmt.Errorf("the interval between renewals is %s; give one from 100ms to 1h", p.Interval)
	case p.JoinFile != "" && len(c.Etcd.Servers) > 0:
		return fmt.Errorf("join with %s: %w", p.JoinFile, errReplica)
	case p.Name != "":
		return peering.CheckName(p.Name)
	}
	return nil
}

// openPeers serves the kind Peer: from the site on bbolt, and from leases on etcd.
func (s *Server) openPeers(ctx context.Context) error {
	own := s.cfg.Peers
	cfg := peers.Config{Interval: own.Interval, NoEndpoints: own.EndpointReconciler == ReconcileNever}
	if own.EndpointReconciler == ReconcileByCount {
		cfg.MasterCount = own.APIServerCount
	} else if own.APIServerCount != 1 {
		s.cfg.Logger.Warn("the count of servers has no effect: only the master-count endpoint reconciler uses it")
	}
	if cfg.Self.Version = Version().GitVersion; s.endpoint != nil {
		cfg.Self.Address = s.endpoint.place.Advertised()
	}

	if len(s.cfg.Etcd.Servers) > 0 {
		cfg.Self.Name, cfg.Ready = cmp.Or(own.Name, replicaName(cfg.Self.Address)), s.readyForClients
		cfg.Replicas = s.etcd.Leases()
	} else {
		if err := s.openSite(ctx, cfg.Self.Address); err != nil {
			return err
		}
		cfg.Site = s.site.API()
	}
	if s.endpoint != nil {
		cfg.Follow = s.followAddress(cfg.Self)
	}
	return s.installBuiltIn(ctx, "peers", peers.New(cfg))
}

func (s *Server) openSite(ctx context.Context, address netip.AddrPort) (err error) {
	own := s.cfg.Peers
	s.site, err = peering.Open(ctx, peering.Config{
		Name: own.Name, DefaultName: machineName(), JoinFile: own.JoinFile,
		Address: address, Version: Version().GitVersion, Interval: own.Interval, Farewell: s.cfg.drainTime(),
		Store: s.store, Certificate: s.keys.Peer, Dial: new(net.Dialer).DialContext, Log: s.cfg.Logger,
	})
	if err != nil {
		return err
	}
	if s.endpoint != nil {
		place := s.endpoint.place
		s.workers = append(s.workers, func(ctx context.Context) error {
			for ctx.Err() == nil {
				moved := place.Moved()
				s.site.Move(ctx, place.Advertised())
				select {
				case <-moved:
				case <-ctx.Done():
				}
			}
			return nil
		})
	}
	s.workers, s.closers = append(s.workers, s.site.Run), append(s.closers, s.site.Close)
	return nil
}

// followAddress returns peers.Config.Follow. A replica that is named for its address
// changes its name with it, since another may get the old one.
func (s *Server) followAddress(first lease.Lease) func() (lease.Lease, <-chan struct{}) {
	return func() (lease.Lease, <-chan struct{}) {
		self, moved := first, s.endpoint.place.Moved()
		if self.Address = s.endpoint.place.Advertised(); s.etcd != nil {
			self.Name = cmp.Or(s.cfg.Peers.Name, replicaName(self.Address))
		}
		return self, moved
	}
}

// readyForClients is readiness, but for the check that waits for the result.
func (s *Server) readyForClients(ctx context.Context) error {
	for _, check := range s.readiness() {
		if check.Name != peers.EndpointsCheck {
			if err := check.Ready(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func machineName() string {
	hostname, _ := os.Hostname() // without one, the default will do
	first, _, _ := strings.Cut(hostname, ".")
	return asName(first)
}

// replicaName differs even between clones of one machine, and servers that share one.
func replicaName(address netip.AddrPort) string {
	if !address.IsValid() {
		return machineName()
	}
	return asName(fmt.Sprint(address.Addr().Unmap().StringExpanded(), "-", address.Port()))
}

func asName(text string) string {
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(text))
	return cmp.Or(strings.Trim(name[:min(len(name), 63)], "-"), "outrigger")
}
