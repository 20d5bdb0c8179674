package bolt

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/store"
)

// garble replaces text wherever it lies in the file.
func garble(t *testing.T, path, text, with string) {
	t.Helper()
	check(t, os.WriteFile(path, bytes.ReplaceAll(must(os.ReadFile(path)), []byte(text), []byte(with)), 0o600))
}

func TestStore_NamesADamagedRecordAndLetsItGo(t *testing.T) {
	for name, action := range map[string]store.Action{"delete": store.Delete, "replace": store.Put} {
		t.Run(name, func(t *testing.T) {
			ctx, path := t.Context(), newPath(t)
			s := open(t, path, Options{})
			v := commit(t, s, put("b", store.Absent, "victim"), put("a", store.Absent, "a"), put("c", store.Absent, "c"))
			check(t, s.Close())
			garble(t, path, "victim", "vIctim")
			s = open(t, path, Options{})

			wantError(t, second(s.Get(ctx, thing("b"))), "record things/b is damaged")
			wantError(t, second(s.Commit(ctx, []store.Op{put("b", v, "")})), "record things/b is damaged")
			wantError(t, second(s.Commit(ctx, []store.Op{put("b", store.Absent, "")})), "exists already")
			page := must(s.List(ctx, store.Query{Range: things()}))
			if len(page.Records) != 2 || !slices.Equal(page.Damaged, []store.Key{thing("b")}) {
				t.Errorf("List = %+v", page)
			}
			if err := second(must(s.Watch(ctx, things(), v-1)).Next(ctx)); !errors.Is(err, store.ErrExpired) {
				t.Errorf("a watch over its creation got %v, want ErrExpired", err)
			}

			live := must(s.Watch(ctx, things(), page.Version))
			commit(t, s, store.Op{Action: action, Key: thing("b"), If: store.Present})
			fromMemory := must(live.Next(ctx))[0]
			fromDisk := must(must(s.Watch(ctx, things(), page.Version)).Next(ctx))[0]
			for _, e := range []*store.Event{fromMemory, fromDisk} {
				if e.Old.Key != thing("b") || e.Old.Body != nil {
					t.Errorf("the event's old record is %+v, want only a key", e.Old)
				}
			}
			if hits := must(s.Scan(ctx, store.IndexQuery{Index: "owner", Limit: 9})); len(hits) != 2 {
				t.Errorf("the index holds %v", hits)
			}
		})
	}
}

func TestStore_ListsPastAGarbledKey(t *testing.T) {
	for _, garbled := range []string{"thingz\x00c", "things\x00a", "things\x00z"} {
		path := newPath(t)
		s := open(t, path, Options{})
		commit(t, s, put("b", store.Absent, "b"), put("c", store.Absent, "c"), put("d", store.Absent, "d"))
		check(t, s.Close())
		garble(t, path, "things\x00c", garbled)
		if got := bodies(t, open(t, path, Options{})); got != "b d" {
			t.Errorf("with key %q, List = %q", garbled, got)
		}
	}
}

func TestStore_OutgrowsDamagedHistory(t *testing.T) {
	path := newPath(t)
	s := open(t, path, Options{})
	v := commit(t, s, put("a", store.Absent, "a"))
	check(t, s.Close())
	edit(t, path, nil, func(tx *bbolt.Tx) error { return historyBucket.in(tx).Put(encodeVersion(v), []byte("not a change")) })

	s = open(t, path, Options{HistoryChanges: 2})
	for i := range 4 {
		if err := second(s.List(t.Context(), store.Query{Range: things(), At: v - 1})); !errors.Is(err, store.ErrExpired) {
			t.Errorf("List from before the damage = %v, want ErrExpired", err)
		}
		w := must(s.Watch(t.Context(), store.Range{}, s.hub.Version()))
		commit(t, s, store.Op{Action: store.Put, Key: store.Key{Collection: "others", ID: nth(i)}})
		must(w.Next(t.Context()))
		w.Close()
	}
}

// Whichever page is lost, each call gives the right answer or says what is wrong.
func TestStore_SurvivesTheLossOfAnyPage(t *testing.T) {
	const n = 40
	path := newPath(t)
	s := open(t, path, Options{})
	fill(t, s, n, 900)
	var pages int64
	check(t, s.db.View(func(tx *bbolt.Tx) error { pages = tx.Size() / pageSize; return nil }))
	check(t, s.Close())
	whole, ledger := must(os.ReadFile(path)), must(os.ReadFile(path+ledgerSuffix))

	noticed := 0
	for page := int64(2); page < pages; page++ {
		path := newPath(t)
		check(t, errors.Join(os.WriteFile(path, whole, 0o600), os.WriteFile(path+ledgerSuffix, ledger, 0o600)))
		overwrite(t, path, page*pageSize, make([]byte, pageSize))
		s, err := Open(path, Options{})
		if err == nil {
			var list store.Page
			if list, err = s.List(t.Context(), store.Query{Range: things()}); err == nil && len(list.Records)+len(list.Damaged) != n {
				t.Errorf("without page %d, List has %d records and %d damaged", page, len(list.Records), len(list.Damaged))
			}
			for i := 0; i < n; i += 13 {
				err = errors.Join(err, second(s.Commit(t.Context(), []store.Op{put(nth(i), store.Present, "")})))
			}
			check(t, s.Close())
		}
		if err != nil {
			noticed++
			wantError(t, err, "is damaged")
		}
	}
	if noticed == 0 {
		t.Error("no loss was noticed")
	}
}

func TestStore_DamagedPageFailsOnlyItsOwnTransactions(t *testing.T) {
	path := newPath(t)
	s := open(t, path, Options{})
	fill(t, s, 60, 500)
	commit(t, s, put(nth(0), store.Present, "victim"))
	check(t, s.Close())
	page := int64(bytes.Index(must(os.ReadFile(path)), []byte("victim")) / pageSize)
	overwrite(t, path, page*pageSize, make([]byte, pageSize))

	s = open(t, path, Options{})
	body := strings.Repeat("y", 500)
	group := []*transaction{newTransaction([]store.Op{put(nth(59), store.Present, body)}), newTransaction([]store.Op{put(nth(0), store.Present, body)})}
	s.finish(group)
	check(t, errors.Join(group[0].err, s.Err()))
	wantError(t, group[1].err, "the store file is damaged")
}

func TestStore_ReportsAFileCutShortWhileOpen(t *testing.T) {
	path := newPath(t)
	s := open(t, path, Options{})
	fill(t, s, 40, 900)
	check(t, os.Truncate(path, max(2*pageSize, int64(os.Getpagesize()))))
	wantError(t, second(s.List(t.Context(), store.Query{Range: things()})), "the store file is damaged")
}
