package etcd

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/outrigger-project/outrigger/internal/etcdtest"
	"github.com/outrigger-project/outrigger/store"
)

func TestOpen_RefusesWhatIsNotItsStore(t *testing.T) {
	etcd := startEtcd(t)
	for prefix, tc := range map[string]struct{ key, value, want string }{
		"/registry": {"/pods/default/a", "k8s", "not an Outrigger store's"},
		"/garbled":  {"/format", "{", "not an Outrigger store's"},
		"/later":    {"/format", `{"format":2,"base":"other"}`, "has format 2"},
	} {
		before := bare(t, etcd[0], put([]byte(prefix+tc.key), []byte(tc.value)))
		says(t, second(Open(t.Context(), Config{Servers: etcd.URLs(), Prefix: prefix})), tc.want)
		equal(t, bare(t, etcd[0]), before)
	}
}

func TestOpen_MakesOneStoreOfSeveralAtOnce(t *testing.T) {
	cfg := Config{Servers: startEtcd(t).URLs()}
	ids := make(chan string)
	for range 4 {
		go func() {
			s := must(Open(t.Context(), cfg))
			id := s.marker.ID
			ids <- must(id, s.Close())
		}()
	}
	first := receive(t, ids)
	for range 3 {
		equal(t, receive(t, ids), first)
	}
}

// snapshotOf returns a function that takes etcd back to how it is now.
func snapshotOf(t *testing.T, etcd etcdtest.Cluster) (restore func()) {
	m, saved := etcd[0], filepath.Join(t.TempDir(), "saved")
	m.Kill()
	check(t, errors.Join(os.CopyFS(saved, os.DirFS(m.DataDir)), m.Start(), etcd.Await()))
	return func() {
		m.Kill()
		check(t, errors.Join(os.RemoveAll(m.DataDir), os.Rename(saved, m.DataDir), m.Start(), etcd.Await()))
	}
}

// startsAfresh checks that s has the record a, and none of the versions up to issued.
func startsAfresh(t *testing.T, s *Store, issued store.Version) {
	t.Helper()
	if got := must(s.Get(t.Context(), thing("a"))).Version; got <= issued {
		t.Errorf("a has version %s, and %s was issued before", got, issued)
	}
	is(t, second(s.Watch(t.Context(), things(), issued)), store.ErrExpired)
	is(t, second(s.List(t.Context(), store.Query{Range: things(), At: issued})), store.ErrExpired)
	equal(t, must(mustOpen(t, s.cfg).Version(t.Context())), must(s.Version(t.Context())))
}

func TestOpen_RaisesTheBaseAfterARestore(t *testing.T) {
	etcd := startEtcd(t)
	cfg := Config{Servers: etcd.URLs(), SeenFile: filepath.Join(t.TempDir(), "seen")}
	s := mustOpen(t, cfg)
	commit(t, s, create("a"))
	restore := snapshotOf(t, etcd)
	must(s.Version(t.Context()))
	lost := commit(t, s, create("b"))
	check(t, s.Close())
	restore()
	startsAfresh(t, mustOpen(t, cfg), lost)
}

func TestOpen_RaisesTheBaseInAnotherCluster(t *testing.T) {
	from, to := startEtcd(t), etcdtest.Start(t, 1)
	issued := commit(t, mustOpen(t, Config{Servers: from.URLs()}), create("a"))
	var copies []*pb.RequestOp
	for _, kv := range must(pb.NewKVClient(from[0].Conn).Range(t.Context(), under([]byte("/")))).Kvs {
		copies = append(copies, put(kv.Key, kv.Value))
	}
	bare(t, to[0], copies...)
	startsAfresh(t, mustOpen(t, Config{Servers: to.URLs()}), issued)
}

func TestStore_StopsWhenEtcdIsRestoredUnderIt(t *testing.T) {
	etcd := startEtcd(t)
	cfg, link := Config{Servers: etcd.URLs()}, etcdtest.NewLink(t, etcd[0])
	s := mustOpen(t, cfg)
	a := commit(t, s, create("a"))
	unaware := mustOpen(t, Config{Servers: []string{link.URL}})
	watchers := []store.Watcher{watch(t, s, store.Range{Collection: "others"}, a), watch(t, unaware, things(), a)}
	link.Cut()
	restore := snapshotOf(t, etcd)
	must(s.Version(t.Context()))
	lost := commit(t, s, create("b"))
	restore()

	is(t, second(watchers[0].Next(patient(t))), errRestored)
	is(t, s.Err(), errRestored)
	is(t, second(s.Commit(t.Context(), []store.Op{create("c")})), errRestored)
	link.Reset()
	link.Heal()
	is(t, second(watchers[1].Next(patient(t))), errReplaced)
	startsAfresh(t, mustOpen(t, cfg), lost)
}

func TestStore_StopsWhenItIsDeleted(t *testing.T) {
	etcd := startEtcd(t)
	cfg := Config{Servers: etcd.URLs(), SeenFile: filepath.Join(t.TempDir(), "seen")}
	s := mustOpen(t, cfg)
	issued := commit(t, s, create("a"))
	w := watch(t, s, things(), issued)
	bare(t, etcd[0], remove([]byte("/outrigger/"), []byte("/outrigger0")))
	is(t, second(w.Next(patient(t))), errReplaced)

	again := mustOpen(t, cfg)
	commit(t, again, create("a"))
	startsAfresh(t, again, issued)
}
