package peers_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/peers"
	"github.com/outrigger-project/outrigger/internal/broadcast"
	"github.com/outrigger-project/outrigger/internal/sealed"
	"github.com/outrigger-project/outrigger/store/lease"
)

// sharedLeases is a lease.Shared on the fake clock. test/peers has the one in etcd.
type sharedLeases struct {
	sealed.Mark
	held    lease.Store
	changed broadcast.Signal
	// blank makes it look empty.
	blank atomic.Bool

	mu   sync.Mutex
	seen map[string]lease.Lease
}

func (s *sharedLeases) Renew(_ context.Context, l lease.Lease, interval time.Duration) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen[l.Name] = l
	return s.held.Renew(l, interval)
}

func (s *sharedLeases) Release(_ context.Context, name string) error {
	s.held.Release(name)
	return nil
}

func (s *sharedLeases) Follow(ctx context.Context, changed func([]lease.Lease)) error {
	for ctx.Err() == nil {
		next := s.changed.Next()
		changed(s.live())
		select {
		case <-next:
		case <-ctx.Done():
		}
	}
	return nil
}

func (s *sharedLeases) live() (live []lease.Lease) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.seen)) {
		if s.held.Held(name) && !s.blank.Load() {
			live = append(live, s.seen[name])
		}
	}
	return live
}

// cluster runs several replicas' installers on one server's store.
type cluster struct {
	server
	leases *sharedLeases
	cfg    peers.Config
}

func testCluster(t *testing.T, cfg peers.Config, run func(c cluster)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		leases := &sharedLeases{seen: map[string]lease.Lease{}}
		leases.held.Changed = leases.changed.Send
		run(cluster{start(t, core.Config{HandlerOnly: true}), leases, cfg})
	})
}

type replica struct {
	self  atomic.Pointer[lease.Lease]
	moved broadcast.Signal
	installers.Container
	unready, dead atomic.Bool
	// beforeCall, if set, sees each of its requests to the API.
	beforeCall atomic.Pointer[func(*http.Request)]
	stop       func()
}

// mortal is the leases as one replica reaches them, until it is killed.
type mortal struct {
	lease.Shared
	dead *atomic.Bool
}

func (m mortal) Release(ctx context.Context, name string) error {
	if m.dead.Load() {
		return errors.New("killed")
	}
	return m.Shared.Release(ctx, name)
}

// roundTripper is the API as one replica reaches it, until it is killed.
type roundTripper struct {
	api http.RoundTripper
	*replica
}

func (r roundTripper) RoundTrip(req *http.Request) (*http.Response, error) {
	if r.dead.Load() {
		return nil, errors.New("killed")
	}
	if before := r.beforeCall.Load(); before != nil {
		(*before)(req)
	}
	return r.api.RoundTrip(req)
}

func (c cluster) add(address string, ready bool) *replica {
	r, cfg := &replica{}, c.cfg
	r.unready.Store(!ready)
	r.Client, r.Log = installers.NewClient(roundTripper{c.Client(), r}), slog.New(slog.NewTextHandler(c.t.Output(), nil))
	cfg.Self, cfg.Interval, cfg.Replicas = lease.Lease{Name: address, Address: netip.MustParseAddrPort(address)}, interval, mortal{c.leases, &r.dead}
	r.self.Store(new(cfg.Self))
	cfg.Follow = func() (lease.Lease, <-chan struct{}) {
		moved := r.moved.Next()
		return *r.self.Load(), moved
	}
	cfg.Ready = func(context.Context) error {
		if r.unready.Load() {
			return errors.New("not ready")
		}
		return nil
	}
	must(peers.New(cfg).InstallAPI(c.t.Context(), &r.Container))

	ctx, cancel := context.WithCancel(context.Background())
	var tasks sync.WaitGroup
	for _, task := range r.Tasks {
		tasks.Go(func() { _ = task.Run(ctx) })
	}
	r.stop = func() {
		cancel()
		tasks.Wait()
	}
	c.t.Cleanup(r.stop)
	synctest.Wait()
	return r
}

func (r *replica) move(address string) {
	r.self.Store(&lease.Lease{Name: address, Address: netip.MustParseAddrPort(address)})
	r.moved.Send()
}

func (r *replica) kill() {
	r.dead.Store(true)
	r.stop()
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// lists checks that the Endpoints and the slices hold the servers, in this order.
func (c cluster) lists(servers ...string) {
	c.t.Helper()
	synctest.Wait()
	var inEndpoints, inSlices []string
	add := func(to *[]string, ip string, port int32) {
		*to = append(*to, netip.AddrPortFrom(netip.MustParseAddr(ip), uint16(port)).String())
	}
	for _, subset := range must(c.endpoints.Get(c.t.Context(), name)).Subsets {
		for _, address := range subset.Addresses {
			add(&inEndpoints, address.IP, subset.Ports[0].Port)
		}
	}
	for slice, err := range c.slices.MatchingLabels("kubernetes.io/service-name=kubernetes").List(c.t.Context()) {
		for _, e := range must(slice, err).Endpoints {
			add(&inSlices, e.Addresses[0], *slice.Ports[0].Port)
		}
	}
	if !slices.Equal(inEndpoints, servers) || !slices.Equal(inSlices, servers) {
		c.t.Errorf("the Endpoints list %v and the slices %v, want %v", inEndpoints, inSlices, servers)
	}
}

func (c cluster) staysPut() {
	c.t.Helper()
	before := c.version()
	if pass(10 * interval); c.version() != before {
		c.t.Errorf("the store went from version %s to %s", before, c.version())
	}
}

const one, two, three, four = "192.0.2.1:6443", "192.0.2.2:6443", "192.0.2.3:6443", "192.0.2.4:6443"

func TestLeases_ListExactlyTheLiveReplicas(t *testing.T) {
	testCluster(t, peers.Config{}, func(c cluster) {
		const ten = "192.0.2.10:6443"
		a, b, x := c.add(one, true), c.add(two, true), c.add(ten, true)
		c.lists(one, ten, two)
		c.staysPut()

		x.stop()
		c.lists(one, two)
		b.kill()
		pass(lease.TTL(interval) - time.Millisecond)
		c.lists(one, two)
		pass(time.Millisecond)
		c.lists(one)
		a.stop()
		c.lists()
	})
}

func TestLeases_HoldReplicasOnOtherPortsAndFamilies(t *testing.T) {
	testCluster(t, peers.Config{}, func(c cluster) {
		const otherPort, otherFamily = "192.0.2.1:7443", "[2001:db8::1]:443"
		all := []*replica{c.add(otherFamily, true), c.add(otherPort, true), c.add(one, true), c.add(two, true)}
		c.lists(one, two, otherPort, otherFamily)
		c.staysPut()

		all[2].stop()
		all[3].stop()
		c.lists(otherPort, otherFamily)
		if got := must(c.services.Get(c.t.Context(), name)).Spec.Ports[0].TargetPort.IntVal; got != 7443 {
			c.t.Errorf("the Service targets %d, where nobody listens", got)
		}
		var together sync.WaitGroup
		together.Go(all[0].stop)
		together.Go(all[1].stop)
		together.Wait()
		c.lists()
	})
}

func TestLeases_ListNobodyHoweverTheLastTwoStopsOverlap(t *testing.T) {
	for calls := range int32(12) {
		t.Run(fmt.Sprint("after ", calls, " calls"), func(t *testing.T) {
			testCluster(t, peers.Config{}, func(c cluster) {
				a, b := c.add(one, true), c.add(two, true)
				var made atomic.Int32
				a.beforeCall.Store(new(func(*http.Request) {
					if made.Add(1) > calls {
						b.stop()
					}
				}))
				a.stop()
				b.stop()
				c.lists()
			})
		})
	}
}

func TestLeases_LeaveOutAReplicaThatIsNotReady(t *testing.T) {
	testCluster(t, peers.Config{}, func(c cluster) {
		c.add(one, true)
		c.add(two, true).kill()
		b := c.add(two, false) // the killed one's lease has not run out
		c.lists(one)
		if err := b.ReadinessChecks[0].Ready(c.t.Context()); err == nil {
			c.t.Error("it counts as published")
		}
		b.unready.Store(false)
		pass(time.Second)
		c.lists(one, two)
		if err := b.ReadinessChecks[0].Ready(c.t.Context()); err != nil {
			c.t.Error(err)
		}
		b.unready.Store(true)
		pass(interval)
		c.lists(one)
	})
}

func TestLeases_AreNotBelievedWhenEvenOnesOwnIsMissing(t *testing.T) {
	testCluster(t, peers.Config{}, func(c cluster) {
		c.add(one, true)
		c.leases.blank.Store(true)
		c.leases.changed.Send()
		pass(interval)
		c.lists(one)
	})
}

func TestMasterCount_PushesOutTheDeadAndEnds(t *testing.T) {
	testCluster(t, peers.Config{MasterCount: 2}, func(c cluster) {
		a, x := c.add(one, true), c.add(three, true)
		x.kill()
		pass(10 * interval)
		c.lists(one, three) // until another takes its place
		b := c.add(four, true)
		pass(3 * interval)
		c.lists(one, four)
		c.staysPut()

		endpoints := must(c.endpoints.Get(c.t.Context(), name))
		for i := range 20 {
			extra := endpoints.Subsets[0].Addresses[0]
			extra.IP = fmt.Sprint("192.0.2.", 30+i)
			endpoints.Subsets[0].Addresses = append(endpoints.Subsets[0].Addresses, extra)
		}
		must(c.endpoints.Update(c.t.Context(), endpoints))
		pass(3 * interval)
		c.lists(one, four)

		a.stop()
		c.lists(four)
		b.stop()
		c.lists()
	})
}

func TestMasterCount_WithTooManyServersWritesOnlyByTheClock(t *testing.T) {
	testCluster(t, peers.Config{MasterCount: 1}, func(c cluster) {
		c.add(one, true)
		pass(time.Second)
		c.add("192.0.2.1:7443", true)
		c.lists("192.0.2.1:7443")
		before := c.version()
		if pass(interval - 2*time.Second); c.version() != before {
			c.t.Error("the servers push each other out between passes")
		}
		pass(time.Second)
		c.lists(one)
	})
}

func TestNone_PublishesNothingButShowsTheReplicas(t *testing.T) {
	testCluster(t, peers.Config{NoEndpoints: true}, func(c cluster) {
		a, b := c.add(one, true), c.add(two, true)
		peers := func() (shown []string) {
			synctest.Wait()
			for _, item := range must(a.Resources[0].Virtual.List(c.t.Context(), installers.Request{})).Items {
				shown = append(shown, fmt.Sprint(item.Object["status"]))
			}
			return slices.Sorted(slices.Values(shown))
		}
		want := []string{"map[address:" + one + " replica:true self:true state:Alive]", "map[address:" + two + " replica:true self:false state:Alive]"}
		if got := peers(); !slices.Equal(got, want) {
			c.t.Errorf("peers = %q, want %q", got, want)
		}
		if err := a.Resources[0].Virtual.Delete(c.t.Context(), installers.Request{Name: two}); err == nil || !strings.Contains(err.Error(), "stop it instead") {
			c.t.Errorf("Delete = %v", err)
		}
		if b.stop(); !slices.Equal(peers(), want[:1]) {
			c.t.Errorf("peers = %q after one has stopped", peers())
		}
		c.want("")
	})
}

func TestReplica_IsListedAtItsNewAddressAtOnce(t *testing.T) {
	for name, cfg := range map[string]peers.Config{"lease": {}, "master-count": {MasterCount: 3}} {
		t.Run(name, func(t *testing.T) {
			testCluster(t, cfg, func(c cluster) {
				a := c.add(one, true)
				c.add(two, true)
				a.move(three)
				c.lists(two, three)
				c.staysPut()
				a.stop()
				c.lists(two)
			})
		})
	}
}
