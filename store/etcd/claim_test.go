package etcd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/outrigger-project/outrigger/internal/etcdtest"
	"github.com/outrigger-project/outrigger/store/lease"
)

const term = 3 * time.Second

// offices has stores campaign, and fails the test if two lead at once.
type offices struct {
	leaders atomic.Int32
	news    chan string
}

func (o *offices) campaign(t *testing.T, s *Store, name string, ttl time.Duration) (stop func() error) {
	return background(t, func(ctx context.Context) error {
		return s.Lead(ctx, "controllers", ttl, func(ctx context.Context) error {
			if o.leaders.Add(1) > 1 {
				t.Errorf("%s leads beside another", name)
			}
			defer o.leaders.Add(-1)
			o.news <- name + " leads"
			<-ctx.Done()
			o.news <- name + " stops"
			return ctx.Err()
		})
	})
}

func TestLead_StopsACutOffLeaderBeforeTheNextStarts(t *testing.T) {
	etcd := startEtcd(t)
	link := etcdtest.NewLink(t, etcd[0])
	o := offices{news: make(chan string, 16)}
	o.campaign(t, mustOpen(t, Config{Servers: []string{link.URL}}), "far", term)
	equal(t, receive(t, o.news), "far leads")
	// Its term outlasts the test, so only resigning can hand the office back.
	resign := o.campaign(t, mustOpen(t, Config{Servers: etcd.URLs()}), "near", time.Hour)

	link.Cut()
	equal(t, receive(t, o.news)+", "+receive(t, o.news), "far stops, near leads")
	link.Heal()
	check(t, resign())
	equal(t, receive(t, o.news)+", "+receive(t, o.news), "near stops, far leads")
}

func TestLead_KeepsTheOfficePastItsTermAndReturnsAFailure(t *testing.T) {
	s := mustOpen(t, Config{Servers: startEtcd(t).URLs()})
	failure := errors.New("the work failed")
	is(t, s.Lead(t.Context(), "controllers", term, func(ctx context.Context) error {
		select {
		case <-ctx.Done():
			t.Error("the leader was stopped")
		case <-time.After(term + time.Second):
		}
		return failure
	}), failure)
	equal(t, len(must(s.read(t.Context(), under(s.keys.at(leadersDir)))).found[0].Kvs), 0)
}

func TestAttend_ShowsLiveNotesOldestFirst(t *testing.T) {
	etcd := startEtcd(t)
	link := etcdtest.NewLink(t, etcd[0])
	attend := func(server, note string, ttl time.Duration) (<-chan string, func() error) {
		s, seen := mustOpen(t, Config{Servers: []string{server}}), make(chan string, 16)
		return seen, background(t, func(ctx context.Context) error {
			return s.Attend(ctx, ttl, []byte(note), func(notes [][]byte) { seen <- string(bytes.Join(notes, []byte(" "))) })
		})
	}
	far, _ := attend(link.URL, "far", term)
	equal(t, receive(t, far), "far")
	near, leave := attend(etcd[0].URL, "near", time.Hour)
	equal(t, receive(t, near)+", "+receive(t, far), "far near, far near")

	link.Cut()
	equal(t, receive(t, near), "near")
	link.Heal()
	equal(t, receive(t, near)+", "+receive(t, far), "near far, near far")
	check(t, leave())
	equal(t, receive(t, far), "far")
}

func TestLeases_AreFollowedUntilTheyEnd(t *testing.T) {
	etcd := startEtcd(t)
	cfg := Config{Servers: etcd.URLs()}
	one, two := mustOpen(t, cfg).Leases(), mustOpen(t, cfg).Leases()
	seen := make(chan []lease.Lease, 16)
	stop := background(t, func(ctx context.Context) error { return two.Follow(ctx, func(live []lease.Lease) { seen <- live }) })
	sees := func(want ...lease.Lease) {
		t.Helper()
		if got := receive(t, seen); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
	proposals := func() string {
		return fmt.Sprint(must(pb.NewMaintenanceClient(etcd[0].Conn).Status(t.Context(), &pb.StatusRequest{})).RaftIndex)
	}
	a := lease.Lease{Name: "[::1]:6443", Address: netip.MustParseAddrPort("[::1]:6443"), Version: "v1"}
	b := lease.Lease{Name: "b", Address: netip.MustParseAddrPort("192.0.2.1:1"), Version: "v1"}

	sees()
	check(t, one.Renew(t.Context(), b, time.Hour))
	sees(b)
	before := proposals()
	check(t, one.Renew(t.Context(), b, time.Hour))
	equal(t, proposals(), before)

	b.Version = "v2" // a later process of the same name
	check(t, two.Renew(t.Context(), b, time.Hour))
	sees(b)
	check(t, one.Renew(t.Context(), a, time.Second))
	sees(a, b)
	sees(b)
	check(t, one.Renew(t.Context(), a, time.Second))
	sees(a, b)
	check(t, one.Release(t.Context(), a.Name))
	sees(b)
	check(t, stop())
}
