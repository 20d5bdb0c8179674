package history

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/internal/testlog"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt"
)

func TestRun_SavesOnceAfterADelayAndThenWritesNothing(t *testing.T) {
	test(t, setup{}, func(e *env) {
		e.Create(`{apiVersion: v1, kind: Secret, metadata: {namespace: a, name: s}}`) // the first data key takes a commit
		e.run()
		e.set("a/x", "1", "2")
		e.Pass(saveDelay - time.Second)
		e.set("a/x", "3")
		before := e.version()
		e.Pass(time.Second)
		if commits := (e.version() - before) / store.MaxOps; commits != 1 {
			t.Errorf("the save took %d commits", commits)
		}
		e.WantIdle(func() { e.Must(e.Save(e.Context())) })
		e.forget()
		e.want("a/x", "3:ann:3 2:ann:2 1:ann:1")
	})
}

func TestRun_WritesNothingForWhatEndsNoRevision(t *testing.T) {
	test(t, setup{}, func(e *env) {
		e.WantIdle(e.run)
		e.set("a/new", "1")
		e.edit("a/new", func(obj *unstructured.Unstructured) { obj.Object["status"] = "fine" })
		lease := e.Create(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: a, name: l}}`)
		e.Must(e.Edit(lease, func(obj *unstructured.Unstructured) { obj.SetLabels(map[string]string{"k": "v"}) }))
		e.Delete(lease, "")
		e.WantIdle(func() { e.Must(e.Save(e.Context())) })
	})
}

func TestRun_TakesUpWhatACrashHasLeft(t *testing.T) {
	test(t, setup{}, func(e *env) {
		e.set("a/x", "1", "2")
		e.run()
		e.Pass(saveDelay)
		e.forget()
		e.want("a/x", "2:ann:2 1:ann:1")
	})
}

func TestRun_KeepsAheadOfTrimming(t *testing.T) {
	for name, size := range map[string]int{"by count": 1, "by bytes": 2 << 10} {
		t.Run(name, func(t *testing.T) {
			test(t, setup{store: bolt.Options{HistoryChanges: 2 * backlogChanges, HistoryBytes: 2 * backlogBytes}}, func(e *env) {
				e.run()
				e.set("a/x", "1")
				before := store.Query{Range: store.Range{Collection: "lamps.example.com"}, At: e.version()}
				e.set("a/x", "2")
				for condition := store.Absent; ; condition = store.Present {
					ops := make([]store.Op, 100)
					for i := range ops {
						key := store.Key{Collection: "server:filler", ID: strconv.Itoa(i)}
						ops[i] = store.Op{Action: store.Put, Key: key, If: condition, Value: store.Value{Body: make([]byte, size)}}
					}
					e.ok(e.Store.Commit(e.Context(), ops))
					e.catchUp()
					if _, err := e.Store.List(e.Context(), before); errors.Is(err, store.ErrExpired) {
						break
					}
				}
				e.want("a/x", "2:ann:2 1:ann:1")
			})
		})
	}
}

func TestRun_ErasesANamespaceAtOnce(t *testing.T) {
	test(t, setup{}, func(e *env) {
		e.addNamespace("b")
		for _, id := range []string{"a/x", "b/x"} {
			e.set(id, "1")
			e.remove(id)
		}
		e.Must(e.Save(e.Context()))
		e.run()
		e.set("a/y", "unsaved")
		e.remove("a/y")
		e.removeNamespace("a")
		for _, wait := range []time.Duration{0, time.Hour} {
			if e.Pass(wait); len(e.stock()) != 1 {
				t.Errorf("after %s there are %d segments, want the other namespace's", wait, len(e.stock()))
			}
		}
		e.want("b/x", "2:ann:Delete 1:ann:1")
	})
}

func TestRun_ErasesANamespaceWhoseDeletionTheLogHasLost(t *testing.T) {
	test(t, setup{}, func(e *env) {
		e.set("a/x", "1")
		e.remove("a/x")
		e.Must(e.Save(e.Context()))
		e.removeNamespace("a")
		e.addNamespace("a")
		e.forget()
		e.want("a/x", "")
		if e.run(); len(e.stock()) > 0 {
			t.Error("its segment is still there")
		}
	})
}

func TestRun_ObeysABoundThatIsLoweredOrZero(t *testing.T) {
	test(t, setup{}, func(e *env) {
		for range 40 {
			e.set("a/x", e.noise(10<<10))
		}
		e.Must(e.Save(e.Context()))
		for _, bound := range []int{128 << 10, 0} {
			e.Start(e.keeper(bound).Run)()
			if size := e.stock().size(); size > bound || size < bound/2 {
				t.Errorf("%d bytes are left within a bound of %d", size, bound)
			}
		}
	})
}

func TestSave_TakesFromTheBusyFirst(t *testing.T) {
	const bound = 128 << 10
	test(t, setup{size: bound}, func(e *env) {
		e.addNamespace("b")
		e.set("a/quiet", "1", "2")
		e.set("b/quiet", "1", "2")
		flood := func(id func(int) string) {
			for i := range 60 {
				if e.set(id(i), e.noise(2<<10), e.noise(2<<10), e.noise(2<<10)); i%5 == 4 {
					if e.Must(e.Save(e.Context())); e.stock().size() > bound {
						t.Fatalf("the segments take %d bytes", e.stock().size())
					}
				}
			}
			e.forget()
		}
		flood(func(int) string { return "a/busy" })
		e.want("a/quiet", "2:ann:2 1:ann:1")
		if busy := e.read("a/busy", "").Versions; len(busy) <= favoured || busy[favoured].Revision != 180-favoured {
			t.Errorf("the busy object is left with %s", e.summary(e.read("a/busy", "")))
		}

		flood(func(i int) string { return fmt.Sprint("a/", i) })
		e.want("a/quiet", "2:ann:2")
		e.want("b/quiet", "2:ann:2 1:ann:1")
		if latest := e.read("a/59", "").Versions; len(latest) != 3 {
			t.Errorf("the latest object has %d versions", len(latest))
		}
	})
}

func TestSave_SplitsWhatNoTransactionHolds(t *testing.T) {
	test(t, setup{}, func(e *env) {
		const homes = store.MaxOps + 2
		for i := range homes {
			e.addNamespace(fmt.Sprint("n", i))
			e.set(fmt.Sprint("n", i, "/x"), "1", "2")
		}
		large := []string{e.noise(1460 << 10), e.noise(1460 << 10)}
		e.set("a/x", "1", large[0], large[1], "4")
		e.wantKept("a/x", fmt.Sprintf("4:ann:4 3:ann:%.8s 2:ann:%.8s 1:ann:1", large[1], large[0]))
		for i := range homes {
			e.want(fmt.Sprint("n", i, "/x"), "2:ann:2 1:ann:1")
		}
	})
}

func TestSave_LeavesOutAVersionThatWouldPushOutAllOthers(t *testing.T) {
	test(t, setup{size: 128 << 10}, func(e *env) {
		e.set("a/x", "1", e.noise(200<<10), "3")
		e.Must(e.Save(e.Context()))
		e.want("a/x", "3:ann:3 1:ann:1")
	})
}

func TestSave_BySeveralServersKeepsEachVersionOnce(t *testing.T) {
	test(t, setup{}, func(e *env) {
		keepers := []*Keeper{e.Keeper, e.keeper(4 << 20), e.keeper(4 << 20)}
		const rounds = 20
		e.set("a/x", "first")
		for i := range rounds {
			e.set("a/x", strconv.Itoa(i))
			var saves sync.WaitGroup
			for _, k := range keepers {
				saves.Go(func() {
					if err := k.Save(e.Context()); err != nil {
						t.Error(err)
					}
				})
			}
			saves.Wait()
		}
		if all := e.stock(); len(all) != 1 || len(all[0].tags) != rounds {
			t.Errorf("there are %d segments, and the first has %d entries", len(all), len(all[0].tags))
		}
	})
}

func TestSave_MendsDamage(t *testing.T) {
	test(t, setup{}, func(e *env) {
		e.set("a/x", "1", "2")
		e.Must(e.Save(e.Context()))
		e.Damage(`"position"`)
		e.set("a/x", "3")
		e.wantKept("a/x", "3:ann:3 2:ann:2 1:ann:1")

		// The store's encryption binds a body to its key, so this one cannot be read.
		spoilt := e.stock()[0].op.Key
		garbage := store.Value{Header: store.Header{KeyID: 1}, Body: []byte(strings.Repeat("x", 100))}
		e.ok(e.Store.Commit(e.Context(), []store.Op{{Action: store.Put, Key: spoilt, If: store.Present, Value: garbage}}))
		e.set("a/x", "4")
		e.wantKept("a/x", "4:ann:4 3:ann:3")
		if all := e.stock(); len(all) != 1 {
			t.Errorf("there are %d segments, want the damaged one gone", len(all))
		}
	})
}

// brimful refuses what a full store does. A real one finds room for a save at times, by
// dropping its log.
type brimful struct{ store.Store }

func (b brimful) Commit(ctx context.Context, ops []store.Op) (store.Version, error) {
	if !store.UsesReserve(ctx, ops) {
		return 0, store.ErrFull
	}
	return b.Store.Commit(ctx, ops)
}

func TestRun_GivesUpWhatAFullStoreRefuses(t *testing.T) {
	test(t, setup{}, func(e *env) {
		e.set("a/x", "1", "2")
		e.Must(e.Save(e.Context()))
		var log testlog.Buffer
		e.cfg.Store, e.cfg.Log = brimful{e.Store}, slog.New(slog.NewTextHandler(&log, nil))
		e.set("a/x", "3")
		e.run()
		e.Settle()
		e.want("a/x", "3:ann:3 1:ann:1")
		if n := strings.Count(log.String(), "left out of history"); n != 1 {
			t.Errorf("the log has %d warnings:\n%s", n, log.String())
		}
	})
}

// The objects are so small that any free page takes them. How many large ones fit depends
// on where bbolt has left runs of free pages, which is chance.
func TestRun_LetsAFullStoreBeEmptied(t *testing.T) {
	test(t, setup{size: 128 << 10, store: bolt.Options{MaxSize: bolt.MinSize}}, func(e *env) {
		e.run()
		const batch = 16
		write := func(first int, change func(v *registry.View, id string) error) error {
			defer e.catchUp()
			return e.transact(func(v *registry.View) (err error) {
				for i := 0; i < batch && err == nil; i++ {
					err = change(v, fmt.Sprint("a/", first+i))
				}
				return err
			})
		}
		fill := func() (count int) {
			for write(count, func(v *registry.View, id string) error { return e.setIn(v, id, e.noise(512)) }) == nil {
				count += batch
			}
			return count
		}
		count := fill()
		for first := 0; first < count; first += batch {
			e.Must(write(first, e.removeIn))
		}
		e.Settle()
		e.WantIdle(func() {})
		if again := fill(); again < count*3/4 || count == 0 {
			t.Errorf("the store took %d objects at first, and then %d", count, again)
		}
	})
}
