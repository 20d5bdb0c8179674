package mirror_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/mirror"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt"
)

const roles = "roles"

type env struct {
	*testing.T
	store store.Store
	// applied holds "id=body" for each change, with no body for a deletion.
	applied []string
	state   map[string]string
}

func test(t *testing.T, opts bolt.Options, scenario func(*env)) {
	synctest.Test(t, func(t *testing.T) {
		st, err := bolt.Open(filepath.Join(t.TempDir(), "store.db"), opts)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { st.Close() })
		scenario(&env{T: t, store: st, state: map[string]string{}})
	})
}

func (e *env) apply(changes []mirror.Change) {
	for _, c := range changes {
		if c.Record == nil {
			delete(e.state, c.ID)
		} else {
			e.state[c.ID] = string(c.Record.Body)
		}
		e.applied = append(e.applied, c.ID+"="+e.state[c.ID])
	}
}

func (e *env) load(apply func([]mirror.Change)) *mirror.Mirror {
	m, err := mirror.Load(e.Context(), e.store, roles, apply)
	if err != nil {
		e.Fatal(err)
	}
	return m
}

func (e *env) run(m *mirror.Mirror) <-chan error {
	done := make(chan error, 1)
	go func() { done <- m.Run(e.Context()) }()
	return done
}

// set writes a record, or deletes it if body is empty.
func (e *env) set(collection, id, body string) store.Version {
	op := store.Op{Action: store.Delete, Key: store.Key{Collection: collection, ID: id}}
	if _, err := e.store.Get(e.Context(), op.Key); err == nil {
		op.If = store.Present
	}
	if body != "" {
		op.Action, op.Value.Body = store.Put, []byte(body)
	}
	return e.commit(op)
}

// fill writes n records, and returns what a mirror should make of them.
func (e *env) fill(collection string, n int) map[string]string {
	written := map[string]string{}
	var ops []store.Op
	for i := range n {
		id := fmt.Sprint(i)
		written[id] = id
		ops = append(ops, store.Op{Action: store.Put, Key: store.Key{Collection: collection, ID: id}, Value: store.Value{Body: []byte(id)}})
	}
	for chunk := range slices.Chunk(ops, store.MaxOps) {
		e.commit(chunk...)
	}
	return written
}

func (e *env) commit(ops ...store.Op) store.Version {
	version, err := e.store.Commit(e.Context(), ops)
	if err != nil {
		e.Fatal(err)
	}
	return version
}

func (e *env) wantApplied(m *mirror.Mirror, by store.Version, want ...string) {
	e.Helper()
	if err := m.Wait(e.Context(), by); err != nil || !slices.Equal(e.applied, want) {
		e.Errorf("applied %q with error %v, want %q", e.applied, err, want)
	}
}

func TestMirror_LoadsEveryPage(t *testing.T) {
	test(t, bolt.Options{}, func(e *env) {
		want := e.fill(roles, 3000)
		if page, err := e.store.List(e.Context(), store.Query{Range: store.Range{Collection: roles}}); err != nil || page.Next == "" {
			e.Fatalf("the records fit one page (%v), so the test needs more", err)
		}
		if e.load(e.apply); !maps.Equal(e.state, want) {
			e.Errorf("loaded %d records, want %d", len(e.state), len(want))
		}
	})
}

func TestMirror_MissesNothingBetweenLoadAndRun(t *testing.T) {
	test(t, bolt.Options{}, func(e *env) {
		first := e.set(roles, "a", "1")
		m := e.load(e.apply)
		e.wantApplied(m, first, "a=1")
		e.set(roles, "a", "2")
		e.set("secrets", "a", "3")
		e.run(m)
		e.wantApplied(m, e.set(roles, "a", ""), "a=1", "a=2", "a=")
	})
}

func TestMirror_AppliesOnlyTheDifferenceAfterFallingBehind(t *testing.T) {
	test(t, bolt.Options{HistoryChanges: 8, WatchBytes: 1}, func(e *env) {
		for _, id := range []string{"changed", "deleted", "kept"} {
			e.set(roles, id, "1")
		}
		m := e.load(e.apply)
		e.applied = nil
		e.set(roles, "changed", "2")
		e.set(roles, "changed", "3")
		e.set(roles, "deleted", "")
		last := e.set(roles, "new", "1")
		e.fill("secrets", 2000)
		e.run(m)
		e.wantApplied(m, last, "changed=3", "new=1", "deleted=")
		e.wantApplied(m, e.set(roles, "kept", "2"), "changed=3", "new=1", "deleted=", "kept=2")
	})
}

func TestMirror_WaitsUntilApplyHasReturned(t *testing.T) {
	test(t, bolt.Options{}, func(e *env) {
		m := e.load(func(changes []mirror.Change) {
			time.Sleep(time.Hour)
			e.apply(changes)
		})
		e.run(m)
		version := e.set(roles, "a", "1")
		ctx, cancel := context.WithTimeout(e.Context(), time.Minute)
		defer cancel()
		if err := m.Wait(ctx, version); !errors.Is(err, context.DeadlineExceeded) {
			e.Errorf("Wait = %v, want it to run out of time", err)
		}
		e.wantApplied(m, version, "a=1")
	})
}

func TestMirror_ReportsAStoreThatFails(t *testing.T) {
	test(t, bolt.Options{}, func(e *env) {
		done := e.run(e.load(e.apply))
		synctest.Wait()
		e.store.Close()
		if err := <-done; !errors.Is(err, store.ErrClosed) {
			e.Errorf("Run = %v, want ErrClosed", err)
		}
		if _, err := mirror.Load(e.Context(), e.store, roles, e.apply); !errors.Is(err, store.ErrClosed) {
			e.Errorf("Load = %v, want ErrClosed", err)
		}
	})
}

func TestCatchUp_ReachesAVersionOfAnotherCollection(t *testing.T) {
	test(t, bolt.Options{}, func(e *env) {
		m := e.load(e.apply)
		e.run(m)
		e.set(roles, "a", "1")
		start := time.Now()
		if err := m.CatchUp(e.Context(), e.set("other", "b", "2")); err != nil || e.state["a"] != "1" {
			e.Fatalf("CatchUp = %v with the state %v, want a=1", err, e.state)
		}
		synctest.Wait()
		if err := m.CatchUp(e.Context(), e.set("other", "b", "3")); err != nil || time.Since(start) > time.Second {
			e.Errorf("CatchUp of an idle mirror = %v after %s", err, time.Since(start))
		}
	})
}
