package bolt

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/internal/leaktest"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/internal/storetest"
)

func TestMain(m *testing.M) {
	if path := os.Getenv(victimVariable); path != "" {
		writeUntilKilled(path)
	}
	os.Exit(leaktest.Run(m))
}

func TestStore_KeepsTheContract(t *testing.T) {
	for name, watchBytes := range map[string]int{"watching from memory": 0, "watching from disk": 1000} {
		t.Run(name, func(t *testing.T) {
			storetest.Run(t, func(dir string, history int) (store.Store, error) {
				return Open(filepath.Join(dir, "store.db"), Options{HistoryChanges: history, WatchBytes: watchBytes})
			})
		})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func second[T any](_ T, err error) error { return err }

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want %q", err, text)
	}
}

func newPath(tb testing.TB) string { return filepath.Join(tb.TempDir(), "store.db") }

func open(tb testing.TB, path string, opts Options) *Store {
	tb.Helper()
	s, err := Open(path, opts)
	check(tb, err)
	tb.Cleanup(func() { check(tb, s.Close()) })
	return s
}

func things() store.Range { return store.Range{Collection: "things"} }

func thing(id string) store.Key { return store.Key{Collection: "things", ID: id} }

func put(id string, condition store.Version, body string) store.Op {
	return store.Op{Action: store.Put, Key: thing(id), If: condition, Value: store.Value{
		Header: store.Header{Schema: "v1", Indexes: []store.IndexEntry{{Index: "owner", Value: "u"}}},
		Body:   []byte(body),
	}}
}

func commit(tb testing.TB, s *Store, ops ...store.Op) store.Version {
	tb.Helper()
	first, err := s.Commit(tb.Context(), ops)
	check(tb, err)
	return first
}

func nth(i int) string { return fmt.Sprintf("default/thing-%05d", i) }

// fill creates n things with bodies of the given size.
func fill(tb testing.TB, s *Store, n, size int) {
	tb.Helper()
	ops := make([]store.Op, n)
	for i := range ops {
		ops[i] = put(nth(i), store.Absent, strings.Repeat("x", size))
	}
	for chunk := range slices.Chunk(ops, store.MaxOps/2) {
		commit(tb, s, chunk...)
	}
}

func bodies(t *testing.T, s *Store) string {
	t.Helper()
	var all []string
	for _, rec := range must(s.List(t.Context(), store.Query{Range: things()})).Records {
		all = append(all, string(rec.Body))
	}
	return strings.Join(all, " ")
}

func TestStore_WritesNothingWithoutAChange(t *testing.T) {
	path := newPath(t)
	s := open(t, path, Options{})
	fill(t, s, 10, 10)
	check(t, s.Close())
	before, ledger := must(os.ReadFile(path)), must(os.Stat(path+ledgerSuffix))

	s = open(t, path, Options{HistoryChanges: 1})
	commit(t, s, store.Op{Key: thing("absent")})
	wantError(t, second(s.Commit(t.Context(), []store.Op{put(nth(0), store.Absent, "")})), "exists already")
	check(t, s.Close())
	if !bytes.Equal(before, must(os.ReadFile(path))) || !os.SameFile(ledger, must(os.Stat(path+ledgerSuffix))) {
		t.Error("a file was written")
	}
}

func TestStore_GroupHasARevisionAndAResultPerTransaction(t *testing.T) {
	s := open(t, newPath(t), Options{})
	txID := func() (id int) {
		check(t, s.db.View(func(tx *bbolt.Tx) error { id = tx.ID(); return nil }))
		return id
	}
	before := txID()
	group := []*transaction{
		newTransaction([]store.Op{put("a", store.Absent, "first")}),
		newTransaction([]store.Op{put("b", store.Absent, "loser"), put("a", store.Absent, "loser")}),
		newTransaction([]store.Op{put("a", store.Present, "third")}),
	}
	s.finish(group)
	check(t, errors.Join(group[0].err, group[2].err))
	wantError(t, group[1].err, "things/a exists already")
	if got := bodies(t, s); got != "third" || group[2].first != group[0].first+store.MaxOps || txID() != before+1 {
		t.Errorf("got %q at versions %s and %s, in %d commits", got, group[0].first, group[2].first, txID()-before)
	}
}

func TestStore_HidesACommitUntilItHasReturned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, newPath(t), Options{HistoryChanges: 1})
		commit(t, s, put("a", store.Absent, "a1"), put("b", store.Absent, "b1"))
		before := must(s.Version(t.Context()))

		// This is how things stand during bbolt's last sync.
		b := batch{state: s.state, hub: s.hub}
		ops := []store.Op{put("a", store.Present, "a2"), {Action: store.Delete, Key: thing("b"), If: store.Present}, put("c", store.Absent, "c2")}
		check(t, s.db.Update(func(tx *bbolt.Tx) error { return b.run(tx, []*transaction{newTransaction(ops)}, &s.opts) }))

		got := fmt.Sprintf("%s, %s %s", bodies(t, s), must(s.Get(t.Context(), thing("a"))).Body, must(s.Get(t.Context(), thing("b"))).Body)
		if got != "a1 b1, a1 b1" || !errors.Is(second(s.Get(t.Context(), thing("c"))), store.ErrNotFound) {
			t.Errorf("readers see %q, or c", got)
		}
		w := must(s.Watch(t.Context(), things(), before))
		defer w.Close()
		results := make(chan int, 2)
		go func() { results <- len(must(w.Next(t.Context()))) }()
		go func() { results <- len(must(s.Scan(t.Context(), store.IndexQuery{Index: "owner", Limit: 9}))) }()
		if synctest.Wait(); len(results) > 0 {
			t.Fatal("a watch or a scan ran ahead")
		}

		s.hub.Publish(b.state.head(), b.notices)
		if n := <-results + <-results; n != 3+2 || bodies(t, s) != "a2 c2" {
			t.Errorf("afterwards there are %d events and hits, and %q", n, bodies(t, s))
		}
	})
}

func TestStore_BoundsHistoryByBytes(t *testing.T) {
	const bound = 64 << 10
	path := newPath(t)
	s := open(t, path, Options{HistoryBytes: bound})
	first := commit(t, s, put("a", store.Absent, ""))
	for range 300 {
		commit(t, s, put("a", store.Present, strings.Repeat("x", 4000)))
	}
	check(t, s.db.View(func(tx *bbolt.Tx) error {
		var size int64
		err := historyBucket.in(tx).ForEach(func(_, data []byte) error { size += int64(len(data)); return nil })
		if size > bound || size < bound/2 || size != must(loadState(tx)).bytes || tx.Size() > 8*bound {
			t.Errorf("history has %d bytes, the state is %+v, and the file uses %d", size, must(loadState(tx)), tx.Size())
		}
		return err
	}))
	if err := second(s.Watch(t.Context(), things(), first)); !errors.Is(err, store.ErrExpired) {
		t.Errorf("Watch = %v, want ErrExpired", err)
	}
}

func TestStore_HoldsEventsOnlyForWatchersThatNeedThem(t *testing.T) {
	const bound = 16 << 10
	s := open(t, newPath(t), Options{WatchBytes: bound})
	held := func(when string, least, most int) {
		t.Helper()
		if bytes, _ := s.hub.Held(); bytes < least || bytes > most {
			t.Errorf("%s: %d bytes are held, want %d to %d", when, bytes, least, most)
		}
	}
	other := must(s.Watch(t.Context(), store.Range{Collection: "others"}, s.hub.Version()))
	commit(t, s, put("a", store.Absent, ""))
	held("with a watcher of another collection", 0, 0)

	w := must(s.Watch(t.Context(), things(), s.hub.Version()))
	fill(t, s, 100, 1000)
	held("with a stalled watcher", 1, bound)
	for w.Position() < s.hub.Version() {
		must(w.Next(t.Context()))
	}
	held("once it has caught up", 0, 0)

	commit(t, s, put("b", store.Absent, ""))
	w.Close()
	other.Close()
	held("once it has closed", 0, 0)
	if _, feeds := s.hub.Held(); feeds > 0 {
		t.Errorf("%d feeds are left", feeds)
	}
}

func TestStore_ListAllocatesNothingForWhatDoesNotMatch(t *testing.T) {
	const n = 1000
	s := open(t, newPath(t), Options{})
	fill(t, s, n, 100)
	for match, perRecord := range map[bool]float64{false: 0, true: 5} {
		q := store.Query{Range: things(), Match: func(string, *store.Header) bool { return match }}
		if got := testing.AllocsPerRun(3, func() { must(s.List(t.Context(), q)) }); got > 100+perRecord*n {
			t.Errorf("%v allocations for %d records, matching: %t", got, n, match)
		}
	}
}

func TestStore_DoesNotBlameTheFileForAPanicInMatch(t *testing.T) {
	s := open(t, newPath(t), Options{})
	fill(t, s, 1, 0)
	defer func() {
		if got := recover(); got != "bug" {
			t.Errorf("List panicked with %v", got)
		}
	}()
	t.Error(s.List(t.Context(), store.Query{Range: things(), Match: func(string, *store.Header) bool { panic("bug") }}))
}
