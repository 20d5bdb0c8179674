package etcd

import (
	"errors"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/lease"
)

func TestImport_IsRefusedUntilItHasFinished(t *testing.T) {
	cfg := Config{Servers: startEtcd(t).URLs()}
	const issued = 1 << 50
	interruption := errors.New("interrupted")
	is(t, Import(t.Context(), cfg, issued, func(s store.Store) error {
		commit(t, s, set(thing("part"), store.Absent, "", store.IndexEntry{Index: "owner", Value: "u"}))
		return interruption
	}), interruption)
	is(t, second(Open(t.Context(), cfg)), errUnfinished)
	is(t, Export(t.Context(), cfg, nil), errUnfinished)

	// Of two at once, the later one wins.
	is(t, Import(t.Context(), cfg, issued, func(store.Store) error {
		return Import(t.Context(), cfg, issued, func(s store.Store) error {
			return second(s.Commit(t.Context(), []store.Op{create("a")}))
		})
	}), errReplaced)

	s := mustOpen(t, cfg)
	startsAfresh(t, s, issued)
	equal(t, must(s.Count(t.Context(), store.Query{Range: things()})), 1)
	equal(t, len(must(s.Scan(t.Context(), store.IndexQuery{Index: "owner", Limit: 1}))), 0)
	says(t, Import(t.Context(), cfg, issued, nil), "it is not empty")
}

func TestExport_RefusesAStoreThatIsMissingOrInUse(t *testing.T) {
	etcd := startEtcd(t)
	cfg, before := Config{Servers: etcd.URLs()}, bare(t, etcd[0])
	says(t, Export(t.Context(), cfg, nil), "there is none")
	equal(t, bare(t, etcd[0]), before)

	leases := mustOpen(t, cfg).Leases()
	check(t, leases.Renew(t.Context(), lease.Lease{Name: "a"}, time.Hour))
	says(t, Export(t.Context(), cfg, nil), "a server has it open")
	check(t, leases.Release(t.Context(), "a"))
	is(t, Export(t.Context(), cfg, func(s store.Store) error { return second(s.Get(t.Context(), thing("a"))) }), store.ErrNotFound)
}
