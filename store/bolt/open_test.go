package bolt

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt/internal/pages"
)

// edit changes a store behind its back.
func edit(t *testing.T, path string, opts *bbolt.Options, change func(*bbolt.Tx) error) {
	t.Helper()
	db := must(bbolt.Open(path, 0o600, opts))
	check(t, errors.Join(db.Update(change), db.Close()))
}

func overwrite(t *testing.T, path string, offset int64, data []byte) {
	t.Helper()
	file := must(os.OpenFile(path, os.O_WRONLY, 0))
	check(t, errors.Join(second(file.WriteAt(data, offset)), file.Close()))
}

func TestOpen_RefusesAStoreInUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := newPath(t)
		s := open(t, path, Options{})
		wantError(t, second(Open(path, Options{})), "another server has it open")
		commit(t, s, put("a", store.Absent, ""))
	})
}

func TestOpen_LetsOneOfManyCreateTheStore(t *testing.T) {
	path := newPath(t)
	check(t, os.WriteFile(path+".new", []byte("left by a power cut"), 0o600))
	var group sync.WaitGroup
	stores := make(chan *Store, 4)
	for range cap(stores) {
		group.Go(func() {
			if s, err := Open(path, Options{}); err == nil {
				stores <- s
			} else if !errors.Is(err, errLocked) {
				t.Error(err)
			}
		})
	}
	if group.Wait(); len(stores) != 1 {
		t.Fatalf("%d servers have the store", len(stores))
	}
	check(t, (<-stores).Close())
	for _, file := range []string{path, path + ledgerSuffix} {
		if mode := must(os.Stat(file)).Mode(); mode != 0o600 {
			t.Errorf("%s has mode %v", file, mode)
		}
	}
}

func TestOpen_LeavesAFileThatItRefusesUntouched(t *testing.T) {
	setMeta := func(key, value string) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			edit(t, path, nil, func(tx *bbolt.Tx) error { return metaBucket.in(tx).Put([]byte(key), []byte(value)) })
		}
	}
	truncate := func(size int64) func(*testing.T, string) {
		return func(t *testing.T, path string) { check(t, os.Truncate(path, size)) }
	}
	foreign := func(opts bbolt.Options) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			check(t, os.Remove(path))
			opts.PageSize = pageSize
			edit(t, path, &opts, func(tx *bbolt.Tx) error { return second(tx.CreateBucket([]byte("theirs"))) })
		}
	}
	for name, tc := range map[string]struct {
		harm func(*testing.T, string)
		want string
	}{
		"empty":               {truncate(0), "damaged (it is empty)"},
		"cut in a meta page":  {truncate(100), "cut short"},
		"cut among its pages": {truncate(3 * pageSize), "cut short"},
		"no meta page":        {func(t *testing.T, path string) { overwrite(t, path, 0, make([]byte, 2*pageSize)) }, "no valid meta page"},
		"bad counters":        {setMeta(stateKey, "junk"), "counters fail their checksum"},
		"later format":        {setMeta(formatKey, "2"), `it has format "2"`},
		"another program's":   {foreign(bbolt.Options{}), "not an Outrigger store"},
		"without a freelist":  {foreign(bbolt.Options{NoFreelistSync: true}), "not an Outrigger store"},
	} {
		t.Run(name, func(t *testing.T) {
			path := newPath(t)
			check(t, open(t, path, Options{}).Close())
			tc.harm(t, path)
			before := must(os.ReadFile(path))
			for range 2 { // the first attempt must not keep the lock
				wantError(t, second(Open(path, Options{})), tc.want)
			}
			if !strings.Contains(tc.want, "format") && !strings.Contains(tc.want, "Outrigger") {
				tc.want = "no snapshot to recover from"
			}
			wantError(t, second(Open(path, Options{Recover: true})), tc.want)
			if !bytes.Equal(before, must(os.ReadFile(path))) {
				t.Error("the file has changed")
			}
		})
	}
}

func TestOpen_NeverIssuesAVersionTwice(t *testing.T) {
	breakMeta := func(newest bool) func(*testing.T, string, []byte) {
		return func(t *testing.T, path string, _ []byte) {
			whole := must(os.ReadFile(path))
			first, _ := pages.ParseMeta(whole)
			other, _ := pages.ParseMeta(whole[pageSize:])
			var page int64
			if (other.TxID > first.TxID) == newest {
				page = 1
			}
			overwrite(t, path, page*pageSize+40, []byte("junk"))
		}
	}
	for name, tc := range map[string]struct {
		harm    func(t *testing.T, path string, oldCopy []byte)
		crashed bool
		want    string
	}{
		"newest meta page is bad": {breakMeta(true), true, "one"},
		"older meta page is bad":  {breakMeta(false), true, "two"},
		"store is deleted":        {func(t *testing.T, path string, _ []byte) { check(t, os.Remove(path)) }, true, ""},
		"old copy is put back":    {func(t *testing.T, path string, old []byte) { check(t, os.WriteFile(path, old, 0o600)) }, false, "one"},
		"base file is deleted":    {func(t *testing.T, path string, _ []byte) { check(t, os.Remove(path+ledgerSuffix)) }, false, "two"},
		"base file is altered":    {func(t *testing.T, path string, _ []byte) { overwrite(t, path+ledgerSuffix, 13, []byte(" 1")) }, false, "two"},
	} {
		t.Run(name, func(t *testing.T) {
			path := newPath(t)
			s := open(t, path, Options{})
			commit(t, s, put("a", store.Absent, "one"))
			oldCopy := must(os.ReadFile(path))
			commit(t, s, put("a", store.Present, "two"))
			issued, ledger := s.hub.Version(), must(os.ReadFile(path+ledgerSuffix))
			check(t, s.Close())
			if tc.crashed {
				check(t, os.WriteFile(path+ledgerSuffix, ledger, 0o600))
			}
			tc.harm(t, path, oldCopy)

			s = open(t, path, Options{})
			raised := s.hub.Version()
			if got := bodies(t, s); got != tc.want || raised <= issued {
				t.Errorf("got %q at version %s, want %q after %s", got, raised, tc.want, issued)
			}
			if err := second(s.Watch(t.Context(), things(), issued)); !errors.Is(err, store.ErrExpired) {
				t.Errorf("Watch from before = %v, want ErrExpired", err)
			}
			check(t, s.Close())
			if again := open(t, path, Options{}).hub.Version(); again != raised {
				t.Errorf("the next start went from version %s to %s", raised, again)
			}
		})
	}
}

func TestStore_ReservesVersionsBeforeItIssuesThem(t *testing.T) {
	path := newPath(t)
	check(t, open(t, path, Options{}).Close())
	l, _ := loadLedger(path)
	l.Ceiling = l.Reached + store.MaxOps
	check(t, l.save(path))

	s := open(t, path, Options{})
	for i := range 3 {
		commit(t, s, put(nth(i), store.Absent, ""))
		if saved, _ := loadLedger(path); saved.Ceiling < s.hub.Version() || saved.Base != 0 {
			t.Fatalf("at version %s the ledger is %+v", s.hub.Version(), saved)
		}
	}
}
