package controller_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt"
)

func open(t *testing.T, opts bolt.Options) store.Store {
	st, err := bolt.Open(filepath.Join(t.TempDir(), "store.db"), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { st.Close() })
	return st
}

// fill puts n records, each with an entry in the index "all".
func fill(t *testing.T, st store.Store, collection string, n int) {
	value := store.Value{Header: store.Header{Indexes: []store.IndexEntry{{Index: "all", Value: collection}}}}
	var ops []store.Op
	for i := range n {
		ops = append(ops, store.Op{Action: store.Put, Key: store.Key{Collection: collection, ID: fmt.Sprint(i)}, Value: value})
		if len(ops) == store.MaxOps/2 || i == n-1 {
			if _, err := st.Commit(t.Context(), ops); err != nil {
				t.Fatal(err)
			}
			ops = nil
		}
	}
}

func TestEach_CrossesPagesAndOutlivesFailures(t *testing.T) {
	const n = 600
	st := open(t, bolt.Options{})
	fill(t, st, "things", n)

	var listed, scanned atomic.Int32
	err := controller.Each(controller.Records(t.Context(), st, store.Range{Collection: "things"}), func(*store.Record) error {
		if listed.Add(1) == 1 {
			panic("a hook's bug")
		}
		return nil
	})
	if err == nil || listed.Load() != n {
		t.Errorf("listed %d with error %v, want %d and the panic", listed.Load(), err, n)
	}
	err = controller.Each(controller.Scan(t.Context(), st, "all", "", ""), func(hit store.IndexHit) error {
		scanned.Add(1)
		_, err := st.Commit(t.Context(), []store.Op{{Action: store.Delete, Key: hit.Key, If: store.Present}})
		return err
	})
	if err != nil || scanned.Load() != n {
		t.Errorf("deleted %d with error %v, want %d", scanned.Load(), err, n)
	}
}

func TestOnChange_ResyncsAfterFallingBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st := open(t, bolt.Options{HistoryChanges: 8, WatchBytes: 1})
		var resyncs, changes atomic.Int32
		resume := make(chan struct{})
		loop := controller.OnChange(st, func(context.Context) error {
			resyncs.Add(1)
			<-resume
			return nil
		}, func(*store.Event) { changes.Add(1) })
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- controller.Run(ctx, loop) }()

		synctest.Wait()
		fill(t, st, "missed", 2000)
		close(resume)
		synctest.Wait()
		fill(t, st, "server:private", 1)
		fill(t, st, "seen", 1)
		synctest.Wait()
		cancel()
		if err := <-done; err != nil || resyncs.Load() != 2 || changes.Load() != 1 {
			t.Errorf("%d resyncs, %d changes, error %v; want 2, 1 and none", resyncs.Load(), changes.Load(), err)
		}
	})
}

func TestRun_EndsWhenTheStoreFails(t *testing.T) {
	st := open(t, bolt.Options{})
	closeStore := func(context.Context) error { return st.Close() }
	if err := controller.Run(t.Context(), controller.OnChange(st, closeStore, nil)); !errors.Is(err, store.ErrClosed) {
		t.Errorf("Run = %v, want ErrClosed", err)
	}
}
