// Package peers shows which servers are alive. It serves the kind Peer, and keeps
// Service, Endpoints and EndpointSlice default/kubernetes pointing at the servers of
// this store.
//
// Every server has it: core installs it, from core.PeersConfig.
package peers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"time"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/ownapi"
	"github.com/outrigger-project/outrigger/store/lease"
)

// EndpointsCheck names the readiness check that waits for default/kubernetes.
const EndpointsCheck = "endpoints"

// Config describes this server. It has either Site or Replicas.
type Config struct {
	// Self has the address at which clients reach the server, which may be a loopback
	// one. Without an address, the server publishes nothing.
	Self lease.Lease
	// Follow, if set, returns what Self has become since, and a channel that is closed
	// when that changes again.
	Follow func() (lease.Lease, <-chan struct{})
	// Interval is the time between renewals. It is required.
	Interval time.Duration

	// Site holds the peers of a server that has a store of its own.
	Site *Site
	// Replicas holds the leases of the servers that share a store. This server
	// holds one while Ready returns nil.
	Replicas lease.Shared
	Ready    func(context.Context) error

	// MasterCount, if positive, keeps at most that many addresses in the Endpoints,
	// and ignores the leases. NoEndpoints leaves default/kubernetes to someone else.
	MasterCount int
	NoEndpoints bool
}

// Site is the functions that the kind Peer is served from. All are required, and
// none hands out a key.
type Site struct {
	// Members returns all servers, this one included.
	Members func(context.Context) []Member
	// Changed returns a channel that is closed when that answer may have changed.
	Changed func() <-chan struct{}
	// Remove removes another member for good.
	Remove func(ctx context.Context, name string, dryRun bool) error
	// Send sends a request's path and query to another member, as this server.
	Send func(name string, r *http.Request) (*http.Response, error)
}

// Member is a server, as a Peer shows it.
type Member struct {
	Name    string
	Address netip.AddrPort
	// Version is the release that it runs.
	Version string
	State   State
	// Message says why it is Lost, if that is known.
	Message string
	// InvitedBy names the member that let it join.
	InvitedBy string
	// Self marks this server, and Replica one of the same shared store.
	Self, Replica bool
}

// State says whether a member holds its lease.
type State string

// The states.
const (
	// Alive is a member that renews its lease.
	Alive State = "Alive"
	// Left is a member that said that it stops.
	Left State = "Left"
	// Lost is a member that has not been heard from in time.
	Lost State = "Lost"
)

// New returns the installer, which writes only when an object is not as it should
// be. It is not for core.Config, which has it already.
func New(cfg Config) installers.APIInstaller {
	cfg.Self.Address = netip.AddrPortFrom(cfg.Self.Address.Addr().Unmap().WithZone(""), cfg.Self.Address.Port())
	return installers.APIInstallFunc(cfg.install)
}

func (cfg Config) install(_ context.Context, c *installers.Container) ([]string, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	self := newPresence(cfg, c.Log)
	site := cfg.Site
	if cfg.Replicas != nil {
		site = followReplicas(cfg, c)
	}
	resource, err := newKind(site).resource()
	if err != nil {
		return nil, err
	}
	c.Resources = append(c.Resources, resource)
	lines := []string{"Peer at " + ownapi.Prefix + resource.Plural}
	if !cfg.Self.Address.IsValid() {
		return lines, nil
	}

	var endpoints *publisher
	if !cfg.NoEndpoints {
		endpoints = newPublisher(cfg, self, c)
		endpoints.install(c, site)
		lines = append(lines, fmt.Sprintf("the address %s in /api/v1/namespaces/%s/endpoints/%s", cfg.Self.Address, namespace, name))
	}
	// Otherwise no other server can read this one's store, so there is nobody to tell
	// that it runs or stops: it needs no timer, and a restart writes nothing.
	if cfg.Replicas != nil || cfg.MasterCount > 0 {
		c.Tasks = append(c.Tasks, installers.Task{Name: "lease", Run: func(ctx context.Context) error { return self.run(ctx, endpoints) }})
	}
	return lines, nil
}

// self returns the server's lease as it is now, and a channel that may be nil.
func (cfg Config) self() (lease.Lease, <-chan struct{}) {
	if cfg.Follow == nil {
		return cfg.Self, nil
	}
	return cfg.Follow()
}

// onChange returns a task that calls changed at the start, and each time that next's
// channel is closed.
func onChange(next func() <-chan struct{}, changed func()) func(context.Context) error {
	return func(ctx context.Context) error {
		for ctx.Err() == nil {
			signal := next()
			changed()
			select {
			case <-signal:
			case <-ctx.Done():
			}
		}
		return nil
	}
}

func (cfg Config) moved() <-chan struct{} {
	_, moved := cfg.self()
	return moved
}

func (cfg Config) check() error {
	address := cfg.Self.Address
	switch ip := address.Addr(); {
	case cfg.Interval <= 0 || (cfg.Site == nil) == (cfg.Replicas == nil) || cfg.Replicas != nil && cfg.Ready == nil:
		return errors.New("track peers: set Interval, and either Site, or Replicas and Ready")
	case !address.IsValid() || cfg.NoEndpoints:
	case ip.IsUnspecified() || address.Port() == 0:
		return fmt.Errorf("advertise %s: clients cannot connect to that; give an IP address and a port", address)
	case ip.IsLinkLocalUnicast() || ip.IsMulticast(): // the server would never become ready
		return fmt.Errorf("advertise %s: Endpoints cannot hold a link-local or multicast address; advertise another, such as 127.0.0.1", ip)
	}
	return nil
}
