package etcd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/outrigger-project/outrigger/internal/etcdtest"
	"github.com/outrigger-project/outrigger/store"
)

// startEtcd starts one member, which need not wait long to elect itself. Each test
// has its own, since compaction is not confined to a prefix.
func startEtcd(t *testing.T, flags ...string) etcdtest.Cluster {
	t.Helper()
	t.Parallel()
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

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func second[T any](_ T, err error) error { return err }

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func says(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one that says %q", err, want)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// patient returns a context that outlasts any healthy wait.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-patient(t).Done():
		t.Fatal("nothing came")
	}
	return value
}

// background runs a loop until stop, which returns its result, or the test's end.
func background(t *testing.T, loop func(context.Context) error) (stop func() error) {
	ctx, cancel := context.WithCancel(t.Context())
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = loop(ctx)
	}()
	stop = func() error {
		cancel()
		<-done
		return err
	}
	t.Cleanup(func() { _ = stop() })
	return stop
}

func things() store.Range { return store.Range{Collection: "things"} }

func thing(id string) store.Key { return store.Key{Collection: "things", ID: id} }

func set(key store.Key, condition store.Version, body string, indexes ...store.IndexEntry) store.Op {
	return store.Op{Action: store.Put, Key: key, If: condition, Value: store.Value{Header: store.Header{Indexes: indexes}, Body: []byte(body)}}
}

func create(id string) store.Op { return set(thing(id), store.Absent, id) }

func drop(id string) store.Op {
	return store.Op{Action: store.Delete, Key: thing(id), If: store.Present}
}

func commit(t *testing.T, s store.Store, ops ...store.Op) store.Version {
	t.Helper()
	first, err := s.Commit(t.Context(), ops)
	check(t, err)
	return first
}

func watch(t *testing.T, s *Store, r store.Range, after store.Version) store.Watcher {
	t.Helper()
	w, err := s.Watch(t.Context(), r, after)
	check(t, err)
	t.Cleanup(w.Close)
	return w
}

// next describes the next n events, as ID@version.
func next(t *testing.T, w store.Watcher, n int) string {
	t.Helper()
	var seen []string
	for len(seen) < n {
		events, err := w.Next(patient(t))
		check(t, err)
		for _, e := range events {
			seen = append(seen, fmt.Sprintf("%s@%s", e.Key.ID, e.Version))
		}
	}
	return strings.Join(seen, " ")
}

// bare runs ops on etcd as another program would, and returns etcd's revision.
func bare(t *testing.T, m *etcdtest.Member, ops ...*pb.RequestOp) int64 {
	t.Helper()
	reply, err := pb.NewKVClient(m.Conn).Txn(t.Context(), &pb.TxnRequest{Success: ops})
	check(t, err)
	return reply.Header.Revision
}

func compactAll(t *testing.T, m *etcdtest.Member) {
	t.Helper()
	revision := bare(t, m, put([]byte("/elsewhere"), nil))
	check(t, second(pb.NewKVClient(m.Conn).Compact(t.Context(), &pb.CompactionRequest{Revision: revision, Physical: true})))
}
