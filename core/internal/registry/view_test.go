package registry_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/mirror"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/store"
)

const writers = 12

// race runs writes that have all read before any commits, and counts those that
// succeed. The rest must be refused with 409.
func (e *env) race(write func(i int) (*registry.Result, error)) (won, created int) {
	e.Registry.Use(registry.Validate, func(context.Context, *registry.Write) error {
		time.Sleep(time.Millisecond)
		return nil
	})
	var mu sync.Mutex
	var all sync.WaitGroup
	for i := range writers {
		all.Go(func() {
			result, err := write(i)
			if err != nil {
				e.wantStatus(err, 409, "")
				return
			}
			mu.Lock()
			defer mu.Unlock()
			if won++; result.Created {
				created++
			}
		})
	}
	all.Wait()
	return won, created
}

func increment(link *obj) (*obj, error) {
	n, _, _ := unstructured.NestedInt64(link.Object, "spec", "replicas")
	return link, unstructured.SetNestedField(link.Object, n+1, "spec", "replicas")
}

func TestUpdate_LosesNoConcurrentWrite(t *testing.T) {
	test(t, func(e *env) {
		e.ok(e.create(""))
		e.race(func(int) (*registry.Result, error) {
			return e.Registry.Update(e.Context(), e.ref(""), increment, options{})
		})
		e.want(e.get(), "spec.replicas", fmt.Sprint(writers))
		e.want(e.get(), "metadata.generation", fmt.Sprint(writers+1))
	})
}

func TestWrite_HasOneWinnerWhereItStatesACondition(t *testing.T) {
	test(t, func(e *env) {
		if won, _ := e.race(func(int) (*registry.Result, error) { return e.create("") }); won != 1 {
			e.Errorf("%d creates won", won)
		}
		read := e.get()
		if won, _ := e.race(func(i int) (*registry.Result, error) {
			return e.Registry.Replace(e.Context(), e.ref(""), e.merged(read, fmt.Sprintf("spec: {replicas: %d}", i)), options{})
		}); won != 1 {
			e.Errorf("%d replacements of one version won", won)
		}
	})
}

func TestApply_MergesWithAConcurrentCreate(t *testing.T) {
	test(t, func(e *env) {
		won, created := e.race(func(i int) (*registry.Result, error) {
			return e.apply(fmt.Sprint("m", i), fmt.Sprintf("spec: {ports: [{name: p%d}]}", i))
		})
		if ports, _, _ := unstructured.NestedSlice(e.get().Object, "spec", "ports"); won != writers || created != 1 || len(ports) != writers {
			e.Errorf("%d won, %d created, ports %v", won, created, ports)
		}
	})
}

func TestTransact_CommitsAllOrNothing(t *testing.T) {
	test(t, func(e *env) {
		var results []*obj
		createAll := func(names ...string) error {
			return e.Registry.Transact(e.Context(), false, func(v *registry.View) error {
				results = nil
				for _, name := range names {
					link := e.link("metadata: {name: " + name + "}")
					result, err := v.Create(e.Context(), e.Ref(link), link, options{})
					if err != nil {
						return err
					}
					results = append(results, result.Object)
				}
				return nil
			})
		}
		e.refused(409, "already exists", func() (*registry.Result, error) { return nil, createAll("a", "b", "a") })
		var many []string
		for i := range store.MaxOps + 1 {
			many = append(many, fmt.Sprint("n", i))
		}
		e.refused(413, "too large", func() (*registry.Result, error) { return nil, createAll(many...) })

		e.Must(createAll("a", "b", "c"))
		for _, link := range results {
			if stored, err := e.Registry.Get(e.Context(), e.Ref(link)); err != nil || !cmp.Equal(link, stored) {
				e.Errorf("answered %v, stored %v (%v)", link, stored, err)
			}
		}
	})
}

func TestView_SeesItsOwnWrites(t *testing.T) {
	test(t, func(e *env) {
		ctx, ref := e.Context(), e.ref("")
		run := func(steps string) (last *obj) {
			e.Must(e.Registry.Transact(ctx, false, func(v *registry.View) error {
				for _, step := range steps {
					switch step {
					case 'c':
						last = e.ok(v.Create(ctx, ref, e.link(""), options{}))
					case '+':
						last = e.ok(v.Update(ctx, ref, increment, options{}))
					case '=':
						last = e.ok(v.Update(ctx, ref, e.merging(""), options{}))
					case 'd':
						last = e.ok(v.Delete(ctx, ref, metav1.DeleteOptions{}, options{}))
					}
				}
				return nil
			}))
			return last
		}
		e.WantIdle(func() { run("c+d") })
		for _, tc := range []struct{ steps, replicas string }{{"c++", "2"}, {"=+=", "3"}, {"dc+", "1"}} {
			last := run(tc.steps)
			e.want(last, "spec.replicas", tc.replicas)
			if diff := cmp.Diff(e.get(), last); diff != "" {
				e.Errorf("%s: %s", tc.steps, diff)
			}
		}
	})
}

func TestTransact_StartsOverIfWhatItRequiresChanges(t *testing.T) {
	for name, readsAgain := range map[string]bool{"before the commit": false, "between two reads": true} {
		t.Run(name, func(t *testing.T) {
			test(t, func(e *env) {
				e.ok(e.create(""))
				attempts := 0
				e.Must(e.Registry.Transact(e.Context(), false, func(v *registry.View) error {
					require := func() {
						record, err := v.Get(e.Context(), e.ref("").Key())
						e.Must(err)
						v.Require(record.Key, record.Version)
					}
					require()
					if attempts++; attempts == 1 {
						e.ok(e.patch("", "spec: {}"))
					}
					if readsAgain {
						require() // with checks alone, the store is not asked
					} else {
						v.Put(store.Key{Collection: "server:notes", ID: "a"}, store.Absent, store.Value{})
					}
					return nil
				}))
				if attempts != 2 {
					e.Errorf("%d attempts, want 2", attempts)
				}
			})
		})
	}
}

func TestView_KeepsItsLockAcrossAttempts(t *testing.T) {
	test(t, func(e *env) {
		e.ok(e.create(""))
		var attempts, inside atomic.Int32
		e.Registry.Use(registry.Settle, func(ctx context.Context, w *registry.Write) error {
			attempts.Add(1)
			if err := errors.Join(w.View.Lock(ctx, "link"), w.View.Lock(ctx, "link")); err != nil {
				return err
			}
			defer inside.Add(-1)
			if inside.Add(1) > 1 {
				e.Error("two views hold one lock")
			}
			time.Sleep(time.Second)
			return nil
		})
		won, _ := e.race(func(int) (*registry.Result, error) {
			return e.Registry.Update(e.Context(), e.ref(""), increment, options{})
		})
		if won != writers || attempts.Load() >= 2*writers {
			e.Errorf("%d writes took %d attempts, want at most two each", won, attempts.Load())
		}
	})
}

func TestView_GivesUpWaitingForALock(t *testing.T) {
	test(t, func(e *env) {
		lock := func(then func()) error {
			ctx, cancel := context.WithTimeout(e.Context(), time.Second)
			defer cancel()
			return e.Registry.Transact(ctx, false, func(v *registry.View) error {
				defer then()
				return v.Lock(ctx, "link")
			})
		}
		e.Must(lock(func() {
			if err := lock(func() {}); !errors.Is(err, context.DeadlineExceeded) {
				e.Errorf("Lock = %v, want it to run out of time", err)
			}
		}))
		e.Must(lock(func() {}))
	})
}

func TestWrite_IsInItsMirrorWhenItReturns(t *testing.T) {
	test(t, func(e *env) {
		seen := 0
		m, err := mirror.Load(e.Context(), e.Store, e.ref("").Key().Collection, func(changes []mirror.Change) {
			time.Sleep(time.Second)
			seen += len(changes)
		})
		e.Must(err)
		e.Registry.Await(m)
		e.Go(m.Run)
		if e.ok(e.create("")); seen != 1 {
			e.Errorf("the mirror has seen %d changes, want 1", seen)
		}
	})
}

func TestWrite_IsUnavailableOnceTheStoreIsClosed(t *testing.T) {
	test(t, func(e *env) {
		e.Must(e.Store.Close())
		if _, err := e.create(""); !apierrors.IsServiceUnavailable(err) {
			e.Errorf("Create = %v, want a 503", err)
		}
	})
}
