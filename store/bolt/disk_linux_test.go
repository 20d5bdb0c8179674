package bolt

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/internal/record"
	"github.com/outrigger-project/outrigger/store"
)

// divert sends the store's writes and syncs to a device, until restore is called.
func divert(t *testing.T, s *Store, device string) (restore func()) {
	t.Helper()
	target := must(os.OpenFile(device, os.O_WRONLY, 0))
	defer target.Close()
	for _, link := range must(filepath.Glob("/proc/self/fd/*")) {
		if info, err := os.Stat(link); err == nil && os.SameFile(info, must(os.Stat(s.path))) {
			fd := must(strconv.Atoi(filepath.Base(link)))
			saved := must(syscall.Dup(fd))
			check(t, syscall.Dup3(int(target.Fd()), fd, syscall.O_CLOEXEC))
			return func() { check(t, errors.Join(syscall.Dup3(saved, fd, syscall.O_CLOEXEC), syscall.Close(saved))) }
		}
	}
	t.Fatal("the store's file is not open")
	return nil
}

// settled returns a store that need not grow for its next small update.
func settled(t *testing.T) *Store {
	s := open(t, newPath(t), Options{})
	commit(t, s, put("a", store.Absent, "old"))
	for range 3 {
		commit(t, s, put("a", store.Present, "old"))
	}
	return s
}

func TestStore_WritesAgainOnceTheDiskHasRoom(t *testing.T) {
	s := settled(t)
	restore := divert(t, s, "/dev/full")
	err := second(s.Commit(t.Context(), []store.Op{put("a", store.Present, "lost")}))
	restore()
	if !errors.Is(err, syscall.ENOSPC) || bodies(t, s) != "old" {
		t.Errorf("Commit = %v, and the store holds %q", err, bodies(t, s))
	}
	commit(t, s, put("a", store.Present, "new"))
}

func TestStore_StopsWritingAfterAFailedSync(t *testing.T) {
	s := settled(t)
	ops := []store.Op{put("a", store.Present, "new")}
	restore := divert(t, s, os.DevNull) // it takes writes, but cannot be synced
	err := second(s.Commit(t.Context(), ops))
	restore()
	for _, err := range []error{err, s.Err(), second(s.Commit(t.Context(), ops))} {
		wantError(t, err, "writing has stopped")
	}
	if got := bodies(t, s); got != "old" {
		t.Errorf("the store holds %q", got)
	}
	check(t, s.Close())
	commit(t, open(t, s.path, Options{}), ops...)
}

// BenchmarkStore_Wear reports what one update of 1 kB among 10,000 hands to the
// kernel once history is full, beside the same update of a bare bbolt file.
func BenchmarkStore_Wear(b *testing.B) {
	const records, updates = 10_000, 1000
	written := func(counter string) (n float64) {
		_, counters, _ := strings.Cut(string(must(os.ReadFile("/proc/self/io"))), counter+":")
		must(fmt.Sscan(counters, &n))
		return n
	}
	body := strings.Repeat("y", 1000)
	measure := func(b *testing.B, update func(id string)) {
		asked, dirtied := written("wchar"), written("write_bytes")
		for b.Loop() {
			for i := range updates {
				update(nth(i * 7919 % records))
			}
		}
		b.ReportMetric((written("wchar")-asked)/1024/updates/float64(b.N), "KiB/update")
		b.ReportMetric((written("write_bytes")-dirtied)/1024/updates/float64(b.N), "KiB-to-disk/update")
	}
	b.Run("store", func(b *testing.B) {
		s := open(b, newPath(b), Options{})
		fill(b, s, records, len(body))
		for i := 0; i < 2*records; i += 50 {
			ops := make([]store.Op, 50)
			for j := range ops {
				ops[j] = put(nth((i+j)%records), store.Present, body)
			}
			commit(b, s, ops...)
		}
		measure(b, func(id string) { commit(b, s, put(id, store.Present, body)) })
	})
	b.Run("bbolt", func(b *testing.B) {
		db := must(bbolt.Open(newPath(b), 0o600, &bbolt.Options{PageSize: pageSize}))
		defer db.Close()
		set := func(tx *bbolt.Tx, id string) {
			check(b, must(tx.CreateBucketIfNotExists([]byte(recordsBucket))).Put(record.Key(thing(id)), []byte(body)))
		}
		check(b, db.Update(func(tx *bbolt.Tx) error {
			for i := range records {
				set(tx, nth(i))
			}
			return nil
		}))
		measure(b, func(id string) { check(b, db.Update(func(tx *bbolt.Tx) error { set(tx, id); return nil })) })
	})
}
