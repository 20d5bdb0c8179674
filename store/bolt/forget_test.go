package bolt

import (
	"bytes"
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"

	"go.etcd.io/bbolt"
	"golang.org/x/sync/errgroup"

	"github.com/outrigger-project/outrigger/store"
)

func TestForget_LeavesNoOldContentInTheFile(t *testing.T) {
	path := newPath(t)
	s := open(t, path, Options{})
	for i := range 30 {
		commit(t, s, put(nth(i), store.Absent, strings.Repeat("hunter2 ", 1+i*i*4)))
	}
	for i := range 30 {
		commit(t, s, put(nth(i), store.Present, "harmless"))
	}
	holdsText := func() bool { return bytes.Contains(must(os.ReadFile(path)), []byte("hunter2")) }
	if !holdsText() {
		t.Fatal("the text is gone too early to prove anything")
	}
	check(t, s.Forget(t.Context(), must(s.Version(t.Context()))))
	if holdsText() {
		t.Error("the text is still in the file")
	}
	check(t, s.Close())

	// Either meta page must lead to a whole store.
	for meta := range 2 {
		data, copied := must(os.ReadFile(path)), newPath(t)
		data[meta*pageSize+40]++
		check(t, os.WriteFile(copied, data, 0o600))
		s := open(t, copied, Options{})
		check(t, s.db.View(func(tx *bbolt.Tx) (err error) {
			for fault := range tx.Check() {
				err = errors.Join(err, fault)
			}
			return err
		}))
		if n := must(s.Count(t.Context(), store.Query{Range: things()})); n != 30 {
			t.Errorf("without meta page %d, there are %d records", meta, n)
		}
	}
}

func TestForget_WipesNoPageUnderAReader(t *testing.T) {
	ctx, s := t.Context(), open(t, newPath(t), Options{})
	commit(t, s, put("room", store.Absent, strings.Repeat("x", 1<<20))) // a remap would wait for the reader too
	commit(t, s, store.Op{Action: store.Delete, Key: thing("room"), If: store.Present})
	check(t, s.Forget(ctx, store.Present))
	commit(t, s, put("a", store.Absent, strings.Repeat("old", 5000)))

	var forgetting errgroup.Group
	check(t, s.view(ctx, func(tx *bbolt.Tx, durable store.Version) error {
		commit(t, s, put("a", store.Present, "new"))
		forgetting.Go(func() error { return s.Forget(ctx, store.Present) })
		for s.reading.TryRLock() { // until Forget waits
			s.reading.RUnlock()
			runtime.Gosched()
		}
		return second(get(tx, thing("a"), durable))
	}))
	check(t, forgetting.Wait())
}
