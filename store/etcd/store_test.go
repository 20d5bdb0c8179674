package etcd

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"hash/fnv"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/internal/etcdtest"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/internal/storetest"
)

func TestStore_KeepsTheContract(t *testing.T) {
	// A case waits for etcd's history a few times, and that is served ten times a second.
	if checks := flag.Lookup("rapid.checks"); checks.Value.String() == checks.DefValue {
		check(t, checks.Value.Set("30"))
	}
	t.Parallel()
	servers := startEtcd(t).URLs()
	storetest.Run(t, func(dir string, history int) (store.Store, error) {
		name := fnv.New64()
		name.Write([]byte(dir))
		return Open(t.Context(), Config{Servers: servers, Prefix: fmt.Sprint(name.Sum64()), HistoryChanges: history})
	})
}

// startEtcd starts one member, which need not wait long to elect itself.
func startEtcd(t *testing.T, flags ...string) etcdtest.Cluster {
	t.Helper()
	return etcdtest.Start(t, 1, append(flags, "--heartbeat-interval=10", "--election-timeout=100")...)
}

func mustOpen(t *testing.T, cfg Config) *Store {
	t.Helper()
	s, err := Open(t.Context(), cfg)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

// patient returns a context that outlasts any healthy wait.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}
