package etcd

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"hash/fnv"
	"os"
	"strconv"
	"strings"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/outrigger-project/outrigger/internal/leaktest"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/internal/storetest"
)

func TestMain(m *testing.M) {
	// The tests mostly wait: for timeouts, and for etcd's history, which it serves
	// ten times a second.
	if err := errors.Join(flag.Set("test.parallel", "8"), flag.Set("rapid.checks", "30")); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(leaktest.Run(m))
}

func TestStore_KeepsTheContract(t *testing.T) {
	servers := startEtcd(t, "--unsafe-no-fsync").URLs()
	storetest.Run(t, func(dir string, history int) (store.Store, error) {
		name := fnv.New64()
		name.Write([]byte(dir))
		return Open(t.Context(), Config{Servers: servers, Prefix: fmt.Sprint(name.Sum64()), historyChanges: history})
	})
}

func TestStore_WritesTheDocumentedFormat(t *testing.T) {
	etcd := startEtcd(t)
	s := mustOpen(t, Config{Servers: etcd.URLs()})
	commit(t, s, create("gone"))
	first := commit(t, s, store.Op{Key: thing("x")}, set(thing("ns/a"), store.Absent, "body", store.IndexEntry{Index: "owner", Value: "u"}), drop("gone"))

	all := must(pb.NewKVClient(etcd[0].Conn).Range(t.Context(), under([]byte("/"))))
	var got []string
	for _, kv := range all.Kvs {
		got = append(got, fmt.Sprintf("%q=%q", kv.Key, kv.Value))
	}
	equal(t, strings.Join(got, "\n"), strings.Join([]string{
		fmt.Sprintf(`"/outrigger/format"=%q`, fmt.Sprintf(`{"format":1,"id":"%s","base":0,"cluster":"%x"}`, s.marker.ID, all.Header.ClusterId)),
		`"/outrigger/index/owner\x00u\x00things\x00ns/a"=""`,
		`"/outrigger/records/"="\x01\x02"`,
		`"/outrigger/records/things/"="\x01\x02"`,
		`"/outrigger/records/things/ns/a"="\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\b\x05owner\x01u\xe2\x1a$\xd7body\x00\x00\x00\x00\x00\x00\x00\x01\x9b\r\xd0\r"`,
	}, "\n"))
	equal(t, first, store.Version(all.Header.Revision*128))
}

func TestStore_ShowsEveryReplicaTheSameVersionsAtOnce(t *testing.T) {
	cfg := Config{Servers: startEtcd(t).URLs()}
	one, two := mustOpen(t, cfg), mustOpen(t, cfg)
	equal(t, one.marker.ID, two.marker.ID)
	start := must(two.Version(t.Context()))
	live := watch(t, two, things(), start)

	a := commit(t, one, create("a"))
	equal(t, must(two.Get(t.Context(), thing("a"))).Version, a)
	b := commit(t, one, store.Op{Key: thing("x")}, drop("a"), store.Op{Action: store.Delete, Key: thing("y")}, create("b"))
	equal(t, must(two.List(t.Context(), store.Query{Range: things(), At: b + 1})).Version, b+1)

	want := fmt.Sprintf("a@%s a@%s b@%s", a, b+1, b+3)
	equal(t, next(t, live, 3), want)
	equal(t, next(t, watch(t, mustOpen(t, cfg), things(), start), 3), want)
}

func TestStore_SyncCoversEveryEarlierWrite(t *testing.T) {
	cfg := Config{Servers: startEtcd(t, "--unsafe-no-fsync").URLs()}
	writer, reader := mustOpen(t, cfg), mustOpen(t, cfg)
	for range 3 { // so that a read is nearly always under way
		background(t, func(ctx context.Context) (err error) {
			for err == nil {
				_, err = reader.Version(ctx)
			}
			return nil
		})
	}
	w := watch(t, reader, store.Range{Collection: "others"}, must(reader.Version(t.Context())))
	for i := range 100 {
		v := must(writer.write(t.Context(), nil, writer.writes([]store.Op{create(strconv.Itoa(i))}, []prior{{}})...))
		equal(t, must(reader.Version(t.Context())), writer.end(v))
		equal(t, w.Position(), writer.end(v))
	}
}

func TestStore_KeepsIndexesRightInTheLargestTransactions(t *testing.T) {
	s := mustOpen(t, Config{Servers: startEtcd(t, "--unsafe-no-fsync").URLs()})
	entries := func(value string, n int) (list []store.IndexEntry) {
		for i := range n {
			list = append(list, store.IndexEntry{Index: "owner", Value: fmt.Sprint(value, i)})
		}
		return list
	}
	indexed := func(from string) int {
		return len(must(s.Scan(t.Context(), store.IndexQuery{Index: "owner", Min: from, Limit: 1 << 20})))
	}

	commit(t, s, set(thing("a"), store.Absent, "", entries("old", 127)...))
	commit(t, s, set(thing("a"), store.Present, "", entries("young", 127)...))
	equal(t, [2]int{indexed(""), indexed("young")}, [2]int{127, 127})
	commit(t, s, drop("a"))

	// These widths lie on each side of every choice that nest makes.
	for _, tc := range []struct{ records, entries int }{{62, 33}, {63, 5}, {125, 0}, {126, 0}, {125, 1}, {128, 0}, {128, 20}} {
		var deletions []store.Op
		for i := range tc.records {
			key := store.Key{Collection: fmt.Sprint("c", i%3), ID: strconv.Itoa(i)}
			deletions = append(deletions, store.Op{Action: store.Delete, Key: key, If: commit(t, s, set(key, store.Absent, "", entries("u", tc.entries)...))})
		}
		w := watch(t, s, store.Range{}, must(s.Version(t.Context())))
		last := commit(t, s, deletions...) + store.Version(tc.records-1)
		if events := next(t, w, tc.records); !strings.HasSuffix(events, fmt.Sprintf(" %d@%s", tc.records-1, last)) || indexed("") != 0 {
			t.Errorf("%+v: %d entries are left, after %s", tc, indexed(""), events)
		}
	}
}

func TestStore_SharesAnEtcdWithOtherPrefixes(t *testing.T) {
	etcd := startEtcd(t)
	quiet := mustOpen(t, Config{Servers: etcd.URLs(), Prefix: "/site"})
	commit(t, quiet, create("a"))
	at := must(quiet.Version(t.Context()))
	for _, prefix := range []string{"/site2", "site/b/"} {
		busy := mustOpen(t, Config{Servers: etcd.URLs(), Prefix: prefix})
		commit(t, busy, create("a"), create("b"))
	}
	compactAll(t, etcd[0])

	equal(t, must(quiet.Version(t.Context())), at)
	b := commit(t, quiet, create("b"))
	equal(t, must(quiet.Count(t.Context(), store.Query{Range: things(), At: at})), 1)
	equal(t, next(t, watch(t, quiet, store.Range{}, at), 1), fmt.Sprint("b@", b))
}

func TestStore_WritesNothingWhileIdle(t *testing.T) {
	etcd := startEtcd(t)
	cfg := Config{Servers: etcd.URLs()}
	commit(t, mustOpen(t, cfg), create("a"))
	proposals := func() uint64 {
		return must(pb.NewMaintenanceClient(etcd[0].Conn).Status(t.Context(), &pb.StatusRequest{})).RaftIndex
	}
	before := proposals()
	s := mustOpen(t, cfg)
	commit(t, s, store.Op{Key: thing("a"), If: must(s.Get(t.Context(), thing("a"))).Version})
	must(s.List(t.Context(), store.Query{Range: things(), At: must(s.Version(t.Context()))}))
	check(t, s.Close())
	equal(t, proposals(), before)
}

func TestStore_BoundsHistoryByBytes(t *testing.T) {
	s := mustOpen(t, Config{Servers: startEtcd(t).URLs(), historyBytes: 10_000})
	versions := []store.Version{commit(t, s, create("a"))}
	for i := range 30 {
		versions = append(versions, commit(t, s, set(thing("a"), versions[i], strings.Repeat("x", 1000))))
	}
	must(s.Version(t.Context())) // compaction follows the watch
	is(t, second(s.Watch(t.Context(), things(), versions[5])), store.ErrExpired)
	next(t, watch(t, s, things(), versions[21]), 9)
}

func TestStore_ListsLargeRecordsInSmallPages(t *testing.T) {
	s := mustOpen(t, Config{Servers: startEtcd(t, "--unsafe-no-fsync").URLs()})
	for i := range 20 {
		commit(t, s, set(thing(strconv.Itoa(i)), store.Absent, strings.Repeat("x", 300<<10)))
	}
	first := must(s.List(t.Context(), store.Query{Range: things()}))
	later := must(s.List(t.Context(), store.Query{Range: things(), At: first.Version, After: first.Next}))
	equal(t, [2]int{len(first.Records), len(later.Records)}, [2]int{2, 4})
}

func TestStore_SetsADamagedRecordAside(t *testing.T) {
	etcd := startEtcd(t)
	s := mustOpen(t, Config{Servers: etcd.URLs()})
	v := commit(t, s, set(thing("a"), store.Absent, "", store.IndexEntry{Index: "owner", Value: "u"}), create("b"))
	w := watch(t, s, things(), v+1)
	bare(t, etcd[0], put(s.keys.record(thing("a")), []byte("not a record at all")))

	if !isDamage(second(s.Get(t.Context(), thing("a")))) || !isDamage(second(s.Commit(t.Context(), []store.Op{set(thing("a"), v, "")}))) {
		t.Error("a damaged record can be read, or passes for its old version")
	}
	page := must(s.List(t.Context(), store.Query{Range: things()}))
	equal(t, fmt.Sprint(len(page.Records), page.Damaged), "1 [things/a]")
	commit(t, s, drop("a"))
	equal(t, len(must(s.Scan(t.Context(), store.IndexQuery{Index: "owner", Limit: 1}))), 0)
	is(t, second(w.Next(patient(t))), store.ErrExpired)
}

func TestStore_SaysWhenEtcdIsFull(t *testing.T) {
	s := mustOpen(t, Config{Servers: startEtcd(t, "--quota-backend-bytes=1000000").URLs()})
	commit(t, s, create("a"))
	err := second(s.Commit(t.Context(), []store.Op{set(thing("b"), store.Absent, strings.Repeat("x", 1<<20))}))
	is(t, err, store.ErrFull)
	says(t, err, "etcdctl alarm disarm")
	is(t, second(s.Commit(t.Context(), []store.Op{drop("a")})), store.ErrFull) // etcd counts the marks that it puts
	equal(t, string(must(mustOpen(t, s.cfg).Get(t.Context(), thing("a"))).Body), "a")
}
