package reconcile_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/reconcile"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/registry/registrytest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/apierr"
	"github.com/outrigger-project/outrigger/store"
)

type Lamp struct {
	Level int `json:"level,omitempty"`
}

type LampStatus struct {
	Level int    `json:"level,omitempty" max:"100"`
	Note  string `json:"note,omitempty"`
}

type (
	lamp     = installers.Object[Lamp, LampStatus]
	lampKind = installers.Kind[Lamp, LampStatus]
)

// bench runs a reconciler on synctest's clock, so that hours of idling take no
// time, and "nothing more happens" can be proved.
type bench struct {
	*registrytest.Env
	t *testing.T
}

func onBench(t *testing.T, test func(*bench)) {
	synctest.Test(t, func(t *testing.T) {
		env := registrytest.New(t)
		env.Go(reconcile.New(env.Store, env.Catalog, env.Registry, env.Log).Run)
		test(&bench{env, t})
	})
}

func (b *bench) install(k lampKind) {
	k.APIVersion = "home.example.com/v1"
	b.Install("lamps", k)
	synctest.Wait()
}

func (b *bench) ref(name string) registry.Ref {
	return b.Registry.Ref(schema.GroupResource{Group: "home.example.com", Resource: "lamps"}, "", name)
}

func (b *bench) add(name string, level int) {
	b.Create(fmt.Sprintf("{apiVersion: home.example.com/v1, kind: Lamp, metadata: {name: %s}, spec: {level: %d}}", name, level))
	synctest.Wait()
}

func (b *bench) setDesk(value any, path ...string) {
	const name = "desk"
	b.t.Helper()
	ref := b.ref(name)
	if path[0] == "status" {
		ref.Subresource = "status"
	}
	_, err := b.Registry.Update(b.t.Context(), ref, func(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		return obj, unstructured.SetNestedField(obj.Object, value, path...)
	}, registry.Options{})
	b.must(err)
	synctest.Wait()
}

func (b *bench) remove(name string) {
	b.t.Helper()
	_, err := b.Registry.Delete(b.t.Context(), b.ref(name), metav1.DeleteOptions{}, registry.Options{})
	b.must(err)
	synctest.Wait()
}

// desk returns nil for a lamp that is gone.
func (b *bench) desk() *lamp {
	const name = "desk"
	b.t.Helper()
	u, err := b.Registry.Get(b.t.Context(), b.ref(name))
	if apierrors.IsNotFound(err) {
		return nil
	}
	b.must(err)
	data, err := u.MarshalJSON()
	b.must(err)
	obj := &lamp{}
	b.must(obj.UnmarshalJSON(data))
	return obj
}

func (b *bench) wantDeskReady(failure string) {
	b.t.Helper()
	if err := b.desk().Ready(); (err == nil) != (failure == "") || err != nil && !strings.Contains(err.Error(), failure) {
		b.t.Fatalf("Ready = %v, want %q", err, failure)
	}
}

func (b *bench) wantEvents(want int) {
	b.t.Helper()
	n, err := b.Store.Count(b.t.Context(), store.Query{Range: store.Range{Collection: "events"}})
	if err != nil || n != want {
		b.t.Fatalf("there are %d events, %v; want %d", n, err, want)
	}
}

// idle lets a day pass, in which nothing may be written.
func (b *bench) idle() {
	b.t.Helper()
	before, err := b.Store.Version(b.t.Context())
	b.must(err)
	time.Sleep(24 * time.Hour)
	synctest.Wait()
	if after, _ := b.Store.Version(b.t.Context()); after != before {
		b.t.Fatalf("the store went from version %v to %v while nothing changed", before, after)
	}
}

func (b *bench) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// hook counts its calls, and fails while it is told to.
type hook struct {
	calls  atomic.Int32
	broken atomic.Bool
}

func (h *hook) run(_ context.Context, l *lamp) error {
	h.calls.Add(1)
	l.Status.Level = l.Spec.Level
	if h.broken.Load() {
		return errors.New("no bulb")
	}
	return nil
}

func (h *hook) want(b *bench, calls int32) {
	b.t.Helper()
	if got := h.calls.Load(); got != calls {
		b.t.Fatalf("the hook ran %d times, want %d", got, calls)
	}
}

func TestReconcile_RunsOncePerChangeOutsideStatus(t *testing.T) {
	onBench(t, func(b *bench) {
		var h hook
		b.install(lampKind{Reconcile: h.run})
		b.add("desk", 1)
		h.want(b, 1)
		b.setDesk(int64(2), "spec", "level")
		h.want(b, 2)
		b.setDesk("hall", "metadata", "labels", "room")
		h.want(b, 3)
		b.setDesk("dusty", "status", "note")
		b.idle()
		h.want(b, 3)
		b.wantDeskReady("")
		if got := b.desk().Status; got != (LampStatus{Level: 2, Note: "dusty"}) {
			t.Errorf("status = %+v", got)
		}
	})
}

func TestReconcile_RunsForEveryObjectWhenAKindAppearsOrIsReplaced(t *testing.T) {
	onBench(t, func(b *bench) {
		var first, second, finalize hook
		b.install(lampKind{})
		b.add("desk", 1)
		b.add("hall", 2)
		b.install(lampKind{Finalize: finalize.run, Reconcile: func(ctx context.Context, l *lamp) error {
			if !slices.Contains(l.Finalizers, "outrigger.io/finalize") {
				t.Errorf("%s is reconciled before it has the finalizer", l.Name)
			}
			return first.run(ctx, l)
		}})
		first.want(b, 2)
		b.Describe("lamps")
		b.install(lampKind{Reconcile: second.run})
		first.want(b, 2)
		second.want(b, 2)
		if got := b.desk().Finalizers; len(got) > 0 {
			t.Errorf("finalizers = %v, though the kind has no Finalize any more", got)
		}
	})
}

func TestReconcile_ResyncWritesNothing(t *testing.T) {
	onBench(t, func(b *bench) {
		var h hook
		b.install(lampKind{Reconcile: h.run, Resync: time.Hour})
		b.add("desk", 1)
		b.idle()
		h.want(b, 25)
	})
}

func TestReconcile_ReportsARepeatedFailureOnce(t *testing.T) {
	onBench(t, func(b *bench) {
		var h hook
		h.broken.Store(true)
		b.install(lampKind{Reconcile: h.run})
		b.add("desk", 7)
		b.wantDeskReady("no bulb")
		b.idle()
		b.wantEvents(1)
		if got := b.desk().Status.Level; got != 7 || h.calls.Load() < 10 {
			t.Errorf("status.level = %d after %d calls, want 7 after many", got, h.calls.Load())
		}
		h.broken.Store(false)
		time.Sleep(10 * time.Minute)
		b.wantDeskReady("")
	})
}

func TestReconcile_ShowsWhatWentWrong(t *testing.T) {
	for want, hook := range map[string]func(context.Context, *lamp) error{
		"panic: short circuit": func(context.Context, *lamp) error { panic("short circuit") },
		"gave up after 1m0s":   func(ctx context.Context, _ *lamp) error { <-ctx.Done(); return ctx.Err() },
		"status.level":         func(_ context.Context, l *lamp) error { l.Status.Level = 101; return nil },
		"not found":            func(context.Context, *lamp) error { return apierrors.NewNotFound(corev1.Resource("secrets"), "key") },
		"ééé":                  func(context.Context, *lamp) error { return errors.New("!" + strings.Repeat("é", 600)) },
	} {
		t.Run(want, func(t *testing.T) {
			onBench(t, func(b *bench) {
				b.install(lampKind{Reconcile: hook})
				b.add("desk", 1)
				time.Sleep(90 * time.Second)
				b.wantDeskReady(want)
				b.wantEvents(1)
			})
		})
	}
}

func TestReconcile_RecordsAFailureWithoutTheOtherHooks(t *testing.T) {
	onBench(t, func(b *bench) {
		down := apierrors.NewServiceUnavailable("plugin is down")
		b.install(lampKind{})
		b.add("desk", 1)
		r, err := lampKind{APIVersion: "home.example.com/v1", Reconcile: func(context.Context, *lamp) error { return down }}.Resource()
		b.must(err)
		r.Hooks.Default = func(context.Context, *installers.Change) error { return down }
		r.Hooks.Validate = r.Hooks.Default
		b.Describe("lamps", r)
		synctest.Wait()
		b.wantDeskReady("plugin is down")
	})
}

// behindPlugin is h in a plugin that cannot be reached while away is set.
func (h *hook) behindPlugin(away *atomic.Bool) lampKind {
	run := func(ctx context.Context, l *lamp) error {
		if away.Load() {
			return apierr.ErrPluginUnavailable
		}
		return h.run(ctx, l)
	}
	return lampKind{Reconcile: run, Finalize: run}
}

func TestReconcile_LeavesAReadyObjectAloneWhileItsPluginIsAway(t *testing.T) {
	onBench(t, func(b *bench) {
		var h hook
		var away atomic.Bool
		b.install(h.behindPlugin(&away))
		b.add("desk", 1)
		before := b.desk().ResourceVersion
		away.Store(true)
		b.install(h.behindPlugin(&away))
		b.idle()
		away.Store(false)
		b.idle()
		h.want(b, 2)
		b.wantEvents(0)
		if after := b.desk().ResourceVersion; after != before {
			t.Errorf("resourceVersion went from %s to %s", before, after)
		}
	})
}

func TestReconcile_ShowsThatWorkWaitsForItsPlugin(t *testing.T) {
	for name, change := range map[string]func(*bench){
		"a new spec": func(b *bench) { b.setDesk(int64(2), "spec", "level") },
		"a deletion": func(b *bench) { b.remove("desk") },
	} {
		t.Run(name, func(t *testing.T) {
			onBench(t, func(b *bench) {
				var h hook
				var away atomic.Bool
				b.install(h.behindPlugin(&away))
				b.add("desk", 1)
				away.Store(true)
				change(b)
				b.idle()
				obj, err := b.Registry.Get(t.Context(), b.ref("desk"))
				b.must(err)
				if status := fmt.Sprint(obj.Object["status"]); !strings.Contains(status, "reason:PluginUnavailable status:False") {
					t.Errorf("status = %s, want the reason PluginUnavailable", status)
				}
				away.Store(false)
				time.Sleep(10 * time.Minute)
				h.want(b, 2)
			})
		})
	}
}

func TestReconcile_AnOlderGenerationIsNotCurrent(t *testing.T) {
	onBench(t, func(b *bench) {
		var h hook
		proceed := make(chan struct{})
		b.install(lampKind{Reconcile: func(ctx context.Context, l *lamp) error { <-proceed; return h.run(ctx, l) }})
		b.add("desk", 1)
		b.setDesk(int64(2), "spec", "level")
		b.setDesk("written meanwhile", "status", "note")
		proceed <- struct{}{}
		synctest.Wait()
		b.wantDeskReady("not been reconciled")
		close(proceed)
		synctest.Wait()
		b.wantDeskReady("")
		if got := b.desk().Status; got != (LampStatus{Level: 2, Note: "written meanwhile"}) {
			t.Errorf("status = %+v", got)
		}
	})
}

func TestReconcile_AStuckKindHarmsNoOther(t *testing.T) {
	onBench(t, func(b *bench) {
		var stuck, h hook
		b.Install("fans", lampKind{APIVersion: "home.example.com/v1", Name: "Fan", Reconcile: func(ctx context.Context, _ *lamp) error {
			stuck.calls.Add(1)
			<-ctx.Done()
			return nil
		}})
		for i := range 10 {
			b.Create(fmt.Sprintf("{apiVersion: home.example.com/v1, kind: Fan, metadata: {name: fan%d}}", i))
		}
		b.install(lampKind{Reconcile: h.run})
		b.add("desk", 1)
		b.wantDeskReady("")
		stuck.want(b, 4)
	})
}

func TestFinalize_HoldsADeletedObjectUntilItSucceeds(t *testing.T) {
	for name, reconcile := range map[string]func(context.Context, *lamp) error{"with Reconcile": new(hook).run, "alone": nil} {
		t.Run(name, func(t *testing.T) {
			onBench(t, func(b *bench) {
				var h hook
				h.broken.Store(true)
				b.install(lampKind{Reconcile: reconcile, Finalize: h.run})
				b.add("desk", 1)
				b.setDesk([]any{}, "metadata", "finalizers") // as kubectl replace does
				b.remove("desk")
				b.idle()
				b.wantEvents(1)
				if reconcile != nil {
					b.wantDeskReady("no bulb")
				}
				h.broken.Store(false)
				time.Sleep(10 * time.Minute)
				if b.desk() != nil {
					t.Error("the object is still there")
				}
			})
		})
	}
}

func TestFinalize_LetsGoOfAStuckObject(t *testing.T) {
	for name, free := range map[string]func(*bench){
		"when the kind loses all hooks":   func(b *bench) { b.install(lampKind{}) },
		"when the kind loses Finalize":    func(b *bench) { b.install(lampKind{Reconcile: new(hook).run}) },
		"when the finalizer is taken off": func(b *bench) { b.setDesk([]any{}, "metadata", "finalizers") },
	} {
		t.Run(name, func(t *testing.T) {
			onBench(t, func(b *bench) {
				var h hook
				h.broken.Store(true)
				b.install(lampKind{Finalize: h.run})
				b.add("desk", 1)
				b.remove("desk")
				if b.desk() == nil {
					t.Fatal("the object went without Finalize")
				}
				free(b)
				if b.desk() != nil {
					t.Error("the object is still there")
				}
			})
		})
	}
}
