// Package controllertest runs controllers on a real store and registry, in a
// synctest bubble. There a test can wait until they have nothing left to do, and
// so can also tell what they left alone.
package controllertest

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/registry/registrytest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/store"
)

// Env is a registry in a bubble.
type Env struct {
	*registrytest.Env
	*testing.T
	Log *slog.Logger

	// keys remembers places, which the catalog cannot tell once a kind has left it.
	keys map[*unstructured.Unstructured]store.Key
}

// Test runs test with a new Env.
func Test(t *testing.T, test func(*Env)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		base := registrytest.New(t)
		test(&Env{Env: base, T: t, Log: base.Log, keys: map[*unstructured.Unstructured]store.Key{}})
	})
}

// Kind describes a namespaced kind of example.com/v1 that may hold anything.
func Kind(kind, plural string) installers.Resource {
	schema := func() ([]byte, error) {
		return []byte(`{"type":"object","x-kubernetes-preserve-unknown-fields":true}`), nil
	}
	return installers.Resource{
		Group: "example.com", Kind: kind, Plural: plural, Namespaced: true,
		Versions: []installers.Version{{Name: "v1", Format: installers.Format{Schema: schema}}},
	}
}

// Must ends the test on an error.
func (e *Env) Must(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

// Settle lets an hour pass, which is time enough for any retry.
func (e *Env) Settle() { e.Pass(time.Hour) }

// Pass lets time pass, and returns when all that is due by then is done.
func (e *Env) Pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// WantIdle fails the test if anything is written while time passes.
func (e *Env) WantIdle(meanwhile func()) {
	e.Helper()
	before, err := e.Store.Version(e.Context())
	e.Must(err)
	meanwhile()
	e.Settle()
	if after, err := e.Store.Version(e.Context()); err != nil || after != before {
		e.Errorf("the store went from version %s to %s (%v), want no write", before, after, err)
	}
}

// Start runs a controller until the test ends or stop is called.
func (e *Env) Start(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(e.Context())
	e.Go(func(context.Context) error { return run(ctx) })
	synctest.Wait()
	return func() {
		cancel()
		synctest.Wait()
	}
}

// Add stores the object of a YAML manifest, and returns it.
func (e *Env) Add(manifest string) *unstructured.Unstructured {
	e.Helper()
	obj := e.Create(manifest)
	e.keys[obj] = e.Ref(obj).Key()
	return obj
}

// Try is Add for a create that may fail. It may be called concurrently.
func (e *Env) Try(manifest string) error {
	obj := e.Parse(manifest)
	_, err := e.Registry.Create(e.Context(), e.Ref(obj), obj, registry.Options{})
	return err
}

// Meta returns the present metadata of an object from Add, or nil if it is gone.
func (e *Env) Meta(obj *unstructured.Unstructured) *metav1.ObjectMeta {
	e.Helper()
	meta, err := e.Registry.Metadata(e.Context(), e.keys[obj])
	if apierrors.IsNotFound(err) {
		return nil
	}
	e.Must(err)
	return meta
}

// State is how far an object's deletion has come.
type State string

// The states.
const (
	Alive    State = "alive"
	Deleting State = "being deleted"
	Gone     State = "gone"
)

// Want fails the test unless objects from Add are all in that state.
func (e *Env) Want(want State, objs ...*unstructured.Unstructured) {
	e.Helper()
	for _, obj := range objs {
		got := Alive
		if meta := e.Meta(obj); meta == nil {
			got = Gone
		} else if meta.DeletionTimestamp != nil {
			got = Deleting
		}
		if got != want {
			e.Errorf("%s is %s, want it %s", e.keys[obj], got, want)
		}
	}
}

// Delete deletes an object, with a policy unless that is empty.
func (e *Env) Delete(obj *unstructured.Unstructured, policy metav1.DeletionPropagation) {
	e.Helper()
	var del metav1.DeleteOptions
	if policy != "" {
		del.PropagationPolicy = &policy
	}
	_, err := e.Registry.Delete(e.Context(), e.Ref(obj), del, registry.Options{})
	e.Must(err)
}

// Edit changes an object as a client would.
func (e *Env) Edit(obj *unstructured.Unstructured, change func(*unstructured.Unstructured)) error {
	_, err := e.Registry.Update(e.Context(), e.Ref(obj), func(current *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		change(current)
		return current, nil
	}, registry.Options{})
	return err
}

// Release takes the finalizers off an object.
func (e *Env) Release(obj *unstructured.Unstructured) {
	e.Helper()
	e.Must(e.Edit(obj, func(obj *unstructured.Unstructured) { obj.SetFinalizers(nil) }))
}

// Damage alters text wherever the store's file has it, so that the records that
// hold it fail their checksums.
func (e *Env) Damage(text string) {
	e.Helper()
	synctest.Wait() // a write in progress would be undone
	paths, err := filepath.Glob(filepath.Join(filepath.Dir(e.TempDir()), "*", "store.db"))
	if len(paths) != 1 {
		e.Fatalf("stores in the test's folder: %v (%v), want one", paths, err)
	}
	data, err := os.ReadFile(paths[0])
	e.Must(err)
	file, err := os.OpenFile(paths[0], os.O_WRONLY, 0)
	e.Must(err)
	defer file.Close()
	_, err = file.WriteAt(bytes.ReplaceAll(data, []byte(text), bytes.Repeat([]byte("#"), len(text))), 0)
	e.Must(err)
}
