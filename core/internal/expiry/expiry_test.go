package expiry_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/controller/controllertest"
	"github.com/outrigger-project/outrigger/core/internal/expiry"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/installers"
)

const (
	alive, gone = controllertest.Alive, controllertest.Gone

	ttl  = 10 * time.Minute
	year = 365 * 24 * time.Hour
)

type env struct {
	*controllertest.Env
	// step is how far the wall clock has been set ahead.
	step atomic.Int64
}

func test(t *testing.T, scenario func(*env)) {
	controllertest.Test(t, func(base *controllertest.Env) {
		e := &env{Env: base}
		e.Registry = registry.New(e.Store, e.Catalog, e.now)
		e.install()
		scenario(e)
	})
}

func (e *env) now() time.Time { return time.Now().Add(time.Duration(e.step.Load())) }

func (e *env) install() {
	notes, tokens := controllertest.Kind("Note", "notes"), controllertest.Kind("Token", "tokens")
	notes.TTL, tokens.TTL = ttl, year
	e.Describe("plugin", notes, tokens)
}

func (e *env) start() { e.Start(expiry.New(e.Store, e.Catalog, e.Registry, e.now, e.Log).Run) }

func (e *env) add(kind, metadata string) *unstructured.Unstructured {
	return e.Add("apiVersion: example.com/v1\nkind: " + kind + "\nmetadata: {namespace: a, " + metadata + "}")
}

func touch(obj *unstructured.Unstructured) { obj.Object["touched"] = true }

func TestReaper_DeletesATTLAfterTheLastWrite(t *testing.T) {
	test(t, func(e *env) {
		e.start()
		e.Pass(time.Second / 2)
		token, early, renewed := e.add("Token", "name: token"), e.add("Note", "name: early"), e.add("Note", "name: renewed")
		held := e.add("Note", "name: held, finalizers: [example.com/hold]")
		e.Pass(ttl - time.Millisecond)
		e.Want(alive, early, renewed, held)
		e.Must(e.Edit(renewed, touch))
		e.Pass(time.Second)
		e.Want(gone, early)
		e.Want(controllertest.Deleting, held)
		e.Want(alive, renewed)
		e.Pass(ttl)
		e.Want(gone, renewed)
		e.WantIdle(func() { e.Pass(year / 2) })
		e.Pass(year / 2)
		e.Want(gone, token)
	})
}

func TestReaper_CatchesUpAtTheStartAndWhenAKindReturns(t *testing.T) {
	test(t, func(e *env) {
		event := e.Add("apiVersion: v1\nkind: Event\nmetadata: {namespace: a, name: e}\ninvolvedObject: {namespace: a}")
		note := e.add("Note", "name: note")
		e.Describe("plugin")
		e.Pass(year)
		e.start()
		e.Want(gone, event)
		e.Want(alive, note)
		e.install()
		e.Pass(0)
		e.Want(gone, note)
	})
}

func TestReaper_SparesAnObjectWrittenAtTheLastMoment(t *testing.T) {
	test(t, func(e *env) {
		var raced atomic.Bool
		e.Registry.Use(registry.Settle, func(_ context.Context, w *registry.Write) error {
			if w.Operation == installers.Delete && !raced.Swap(true) {
				return e.Edit(w.Old, touch)
			}
			return nil
		})
		note := e.add("Note", "name: note")
		e.start()
		e.Pass(ttl + time.Minute)
		e.Want(alive, note)
		e.Pass(ttl)
		e.Want(gone, note)
	})
}

func TestReaper_OutlivesAClockThatWasSteppedBack(t *testing.T) {
	for name, whileRunning := range map[string]bool{"while running": true, "before the start": false} {
		t.Run(name, func(t *testing.T) {
			test(t, func(e *env) {
				token, note := e.add("Token", "name: token"), e.add("Note", "name: note")
				if whileRunning {
					e.start()
				}
				e.step.Store(int64(-20 * year))
				if !whileRunning {
					e.start()
				}
				e.Pass(ttl - time.Second)
				e.Want(alive, note)
				e.Pass(ttl)
				recent := e.add("Note", "name: recent")
				e.Pass(2 * time.Minute)
				e.Want(gone, note)
				e.Want(alive, token, recent)
			})
		})
	}
}
