package etcd

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/internal/etcdtest"
	"github.com/outrigger-project/outrigger/store"
)

func TestStore_HealsAfterACutLink(t *testing.T) {
	etcd := startEtcd(t)
	link := etcdtest.NewLink(t, etcd[0])
	near, far := mustOpen(t, Config{Servers: etcd.URLs()}), mustOpen(t, Config{Servers: []string{link.URL}})
	start := must(far.Version(t.Context()))
	w := watch(t, far, things(), start)

	link.Cut()
	a := commit(t, near, create("a"))
	failures := make(chan error)
	go func() { failures <- second(far.Get(t.Context(), thing("a"))) }()
	go func() { failures <- second(far.Version(t.Context())) }()
	for range 2 {
		if err := receive(t, failures); !errors.Is(err, store.ErrUnavailable) || errors.Is(err, store.ErrUnconfirmed) {
			t.Errorf("a read gets %v, want plain ErrUnavailable", err)
		}
	}
	check(t, far.Err())

	link.Reset()
	link.Heal()
	b := commit(t, near, create("b"))
	equal(t, next(t, w, 2), fmt.Sprintf("a@%s b@%s", a, b))
	commit(t, far, drop("a"))
}

func TestStore_ReportsAWriteWithoutAnAnswerAsUnconfirmed(t *testing.T) {
	etcd := startEtcd(t)
	link, spare := etcdtest.NewLink(t, etcd[0]), etcdtest.NewLink(t, etcd[0])
	spare.Cut() // or a slow first read would move the store on to it
	s := mustOpen(t, Config{Servers: []string{link.URL, spare.URL}})
	spare.Heal()
	link.CutReplies()
	// A second attempt, at the other server, would have made it a conflict.
	is(t, second(s.Commit(t.Context(), []store.Op{create("a")})), store.ErrUnconfirmed)
	must(s.Get(t.Context(), thing("a")))
}

func TestStore_SendsAWriteOnIfNoMemberGotIt(t *testing.T) {
	etcd := startEtcd(t)
	dead := "http://" + must(etcdtest.FreeAddresses(1))[0]
	s := must(connect(Config{Servers: []string{dead, etcd[0].URL}}))
	defer s.client.Close()
	check(t, s.replaceMarker(t.Context(), 0, marker{Format: format, ID: "mine"}))
	equal(t, must(s.survey(t.Context())).ID, "mine")
}

func TestStore_MovesItsWatchOffASilentMember(t *testing.T) {
	etcd := startEtcd(t)
	link := etcdtest.NewLink(t, etcd[0])
	s := mustOpen(t, Config{Servers: []string{link.URL, etcd[0].URL}})
	commit(t, s, create("a"))
	link.Cut()
	b := commit(t, mustOpen(t, Config{Servers: etcd.URLs()}), create("b"))
	equal(t, must(s.Version(t.Context())), b+store.MaxOps-1)
}

func TestStore_ExpiresOnlyTheWatchersThatMissedACompactedChange(t *testing.T) {
	etcd := startEtcd(t)
	link := etcdtest.NewLink(t, etcd[0])
	near, far := mustOpen(t, Config{Servers: etcd.URLs()}), mustOpen(t, Config{Servers: []string{link.URL}})
	start := must(far.Version(t.Context()))
	busy, quiet := watch(t, far, store.Range{Collection: "busy"}, start), watch(t, far, things(), start)

	link.Cut()
	commit(t, near, set(store.Key{Collection: "busy", ID: "a"}, store.Absent, ""))
	compactAll(t, etcd[0])
	a := commit(t, near, create("a"))
	link.Reset()
	link.Heal()

	equal(t, next(t, quiet, 1), fmt.Sprint("a@", a))
	is(t, second(busy.Next(patient(t))), store.ErrExpired)
}

func TestStore_OutlivesEtcdsLeader(t *testing.T) {
	t.Parallel()
	etcd := etcdtest.Start(t, 3)
	leader := must(etcd.Leader())
	s := mustOpen(t, Config{Servers: append([]string{leader.URL}, etcd.URLs()...)})
	w := watch(t, s, things(), must(s.Version(t.Context())))
	a := commit(t, s, create("a"))
	leader.Kill()
	must(etcd.Leader())
	check(t, etcd.Await())
	b := commit(t, s, create("b"))
	equal(t, next(t, w, 2), fmt.Sprintf("a@%s b@%s", a, b))
}

func TestStore_HeedsTheCallersContextDuringAnOutage(t *testing.T) {
	etcd := startEtcd(t)
	s := mustOpen(t, Config{Servers: etcd.URLs()})
	etcd[0].Kill()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	is(t, second(s.Get(ctx, thing("a"))), context.DeadlineExceeded)
}
