package peers

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/work"
)

// publisher keeps the objects called default/kubernetes. Every replica does so, and
// what they write depends on the list of servers alone, so they do not fight.
type publisher struct {
	cfg       Config
	self      *presence
	queue     *work.Queue[string]
	services  *objects[corev1.Service, *corev1.Service]
	endpoints *objects[endpointsObject, *endpointsObject]
	slices    *objects[discoveryv1.EndpointSlice, *discoveryv1.EndpointSlice]

	// publishing keeps a pass that is under way from undoing the last one.
	publishing sync.Mutex
	// address is the server's own in the present pass, and former those that it had
	// since the last complete one. publishing guards both.
	address   netip.AddrPort
	former    []netip.AddrPort
	published atomic.Bool
	// excused lets the server be ready while its address waits for room.
	excused atomic.Bool
}

func newPublisher(cfg Config, self *presence, c *installers.Container) *publisher {
	const named = "metadata.name=" + name
	p := &publisher{
		cfg: cfg, self: self,
		services:  newObjects[corev1.Service](c.Client, "v1", "services", "", named),
		endpoints: newObjects[endpointsObject](c.Client, "v1", "endpoints", "", named),
		slices:    newObjects[discoveryv1.EndpointSlice](c.Client, "discovery.k8s.io/v1", "endpointslices", discoveryv1.LabelServiceName+"="+name, ""),
	}
	p.queue = work.New(work.Config[string]{Name: "endpoints", Log: c.Log, Handle: p.handle})
	return p
}

func (p *publisher) install(c *installers.Container, site *Site) {
	c.ReadinessChecks = append(c.ReadinessChecks, installers.Check{Name: EndpointsCheck, Ready: func(context.Context) error {
		if !p.published.Load() && !p.excused.Load() {
			return errors.New("the server's address is not in " + namespace + "/" + name + " yet")
		}
		return nil
	}})
	add := func(name string, run func(context.Context) error) {
		c.Tasks = append(c.Tasks, installers.Task{Name: name, Run: run})
	}
	add("endpoints", p.queue.Run)
	// More servers than the count push each other out, so master-count goes by the
	// clock. Leases are looked at when something has changed, and at no other time.
	if p.cfg.MasterCount > 0 {
		return
	}
	p.check()
	add("watch services", func(ctx context.Context) error { return p.services.follow(ctx, p.check) })
	add("watch endpoints", func(ctx context.Context) error { return p.endpoints.follow(ctx, p.check) })
	add("watch endpointslices", func(ctx context.Context) error { return p.slices.follow(ctx, p.check) })
	if p.cfg.Replicas != nil {
		add("watch leases", onChange(site.Changed, p.check))
	} else if p.cfg.Follow != nil {
		add("watch address", onChange(p.cfg.moved, p.check))
	}
}

// check has the objects looked at soon.
func (p *publisher) check() { p.queue.Add(name) }

func (p *publisher) handle(ctx context.Context, key string) error {
	if err := p.publish(ctx); err != nil {
		// A full store must not keep out the clients that could make room.
		if apierrors.ReasonForError(err) == "InsufficientStorage" {
			p.excused.Store(true)
		}
		return err
	}
	// A deletion would go unseen until each watch has shown its object.
	if p.cfg.MasterCount == 0 && (p.services.unwatched() || p.endpoints.unwatched() || p.slices.unwatched()) {
		p.queue.AddAfter(key, time.Second)
	}
	return nil
}

// publish makes passes until two agree. So a server that wrote what was out of date by
// then puts it right itself, even if it is the last one and is stopping.
func (p *publisher) publish(ctx context.Context) error {
	const maxPasses = 10
	p.publishing.Lock()
	defer p.publishing.Unlock()
	if self, _ := p.cfg.self(); self.Address != p.address {
		p.address, p.former = self.Address, append(p.former, p.address)
	}
	var before *[]netip.AddrPort
	for range maxPasses {
		servers, err := p.pass(ctx)
		switch {
		case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err): // another replica was quicker
		case err != nil:
			return err
		case before != nil && slices.Equal(*before, servers):
			// The last pass may itself have undone the work of a server that has left meanwhile.
			choose, err := p.rule(ctx)
			if err != nil {
				return err
			}
			if !slices.Equal(choose(slices.Clone(servers)), servers) {
				continue
			}
			p.former = nil
			if p.self.offered.Load() && slices.Contains(servers, p.address) {
				p.published.Store(true)
			}
			return nil
		default:
			before = &servers
		}
	}
	return fmt.Errorf("publish %s/%s: it keeps changing; give all replicas the same endpoint reconciler", namespace, name)
}

// pass puts each object right, and returns the servers that they list.
func (p *publisher) pass(ctx context.Context) ([]netip.AddrPort, error) {
	choose, err := p.rule(ctx)
	if err != nil {
		return nil, err
	}
	var servers []netip.AddrPort
	err = p.endpoints.repair(ctx, name, func(e *endpointsObject) {
		servers = choose(listedIn(e))
		shapeEndpoints(e, servers)
	})
	if err != nil {
		return nil, err
	}
	groups := groupsOf(servers)
	if len(groups) > 0 {
		err = p.services.repair(ctx, name, func(s *corev1.Service) { shapeService(s, groups[0].port) })
	}
	return servers, errors.Join(err, p.publishSlices(ctx, groups))
}

// publishSlices needs a slice for each group. The first has the Service's own name.
func (p *publisher) publishSlices(ctx context.Context, groups []serverGroup) error {
	if len(groups) == 0 {
		groups = []serverGroup{{family: familyOf(p.address.Addr())}}
	}
	wanted := map[string]bool{}
	for i, g := range groups {
		sliceName := name
		if i > 0 {
			sliceName = fmt.Sprintf("%s-%s-%d", name, strings.ToLower(string(g.family)), g.port)
		}
		wanted[sliceName] = true
		if err := p.slices.repair(ctx, sliceName, func(s *discoveryv1.EndpointSlice) { shapeSlice(s, g) }); err != nil {
			return err
		}
	}
	return p.slices.prune(ctx, func(sliceName string) bool { return !wanted[sliceName] && strings.HasPrefix(sliceName, name+"-ipv") })
}

// rule returns the function that says which servers to list, given those that are.
func (p *publisher) rule(ctx context.Context) (func(listed []netip.AddrPort) []netip.AddrPort, error) {
	offered := p.self.offered.Load()
	if count := p.cfg.MasterCount; count > 0 {
		return func(listed []netip.AddrPort) []netip.AddrPort {
			listed = slices.DeleteFunc(listed, func(a netip.AddrPort) bool { return slices.Contains(p.former, a) })
			if !offered {
				return sorted(slices.DeleteFunc(listed, func(a netip.AddrPort) bool { return a == p.address }))
			}
			return withinCount(listed, p.address, count)
		}, nil
	}

	servers := []netip.AddrPort{p.address}
	if p.cfg.Replicas != nil {
		live, err := latestLeases(ctx, p.cfg.Replicas)
		if err != nil {
			return nil, fmt.Errorf("read the replicas' leases: %w", err)
		}
		servers = nil
		for _, l := range live {
			servers = append(servers, l.Address)
		}
		// All leases run out together when etcd has been away, and are back in a moment.
		if len(servers) == 0 && offered && p.self.offered.Load() {
			return nil, errors.New("the store holds no lease, not even this server's; the Endpoints stay as they are")
		}
	}
	return func([]netip.AddrPort) []netip.AddrPort { return sorted(servers) }, nil
}

// withinCount adds self, and drops those that follow it, wrapping around, until count
// are left. As each server does so, a dead one is the first to stay out.
func withinCount(listed []netip.AddrPort, self netip.AddrPort, count int) []netip.AddrPort {
	servers := sorted(append(listed, self))
	for len(servers) > count {
		next := (slices.Index(servers, self) + 1) % len(servers)
		servers = slices.Delete(servers, next, next+1)
	}
	return servers
}
