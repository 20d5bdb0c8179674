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

	"github.com/outrigger-project/outrigger/internal/broadcast"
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

// attendee shows a note. What it sees has its own in brackets.
type attendee struct {
	note     atomic.Pointer[string]
	outdated broadcast.Signal
	seen     chan string
	leave    func() error
}

func attend(t *testing.T, server, note string, ttl time.Duration) *attendee {
	s, a := mustOpen(t, Config{Servers: []string{server}}), &attendee{seen: make(chan string, 16)}
	a.show(note)
	a.leave = background(t, func(ctx context.Context) error {
		return s.Attend(ctx, Attendance{TTL: ttl, Note: a.current, Seen: func(notes [][]byte, own int) {
			notes[own] = fmt.Appendf(nil, "[%s]", notes[own])
			a.seen <- string(bytes.Join(notes, []byte(" ")))
		}})
	})
	return a
}

func (a *attendee) show(note string) {
	a.note.Store(&note)
	a.outdated.Send()
}

func (a *attendee) current() ([]byte, <-chan struct{}) {
	outdated := a.outdated.Next()
	return []byte(*a.note.Load()), outdated
}

func TestAttend_ShowsLiveNotesOldestFirst(t *testing.T) {
	etcd := startEtcd(t)
	link := etcdtest.NewLink(t, etcd[0])
	far := attend(t, link.URL, "far", term)
	equal(t, receive(t, far.seen), "[far]")
	near := attend(t, etcd[0].URL, "near", time.Hour)
	equal(t, receive(t, near.seen)+", "+receive(t, far.seen), "far [near], [far] near")

	link.Cut()
	equal(t, receive(t, near.seen), "[near]")
	link.Heal()
	equal(t, receive(t, near.seen)+", "+receive(t, far.seen), "[near] far, near [far]")
	check(t, near.leave())
	equal(t, receive(t, far.seen), "[far]")
}

func TestAttend_ReplacesANoteInOneStep(t *testing.T) {
	etcd := startEtcd(t)
	first := attend(t, etcd[0].URL, "old", time.Hour)
	equal(t, receive(t, first.seen), "[old]")
	other := attend(t, etcd[0].URL, "other", time.Hour)
	equal(t, receive(t, other.seen), "old [other]")

	before := bare(t, etcd[0])
	first.show("new")
	equal(t, receive(t, other.seen), "[other] new")
	equal(t, bare(t, etcd[0]), before+1) // so no reader can have come in between
	check(t, first.leave())
	equal(t, receive(t, other.seen), "[other]")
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
