// Package registrytest gives tests a real store, catalog and registry.
package registrytest

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/kube"
	"github.com/outrigger-project/outrigger/internal/crypt"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt"
)

// Env is a registry of the built-in kinds, with no stages and no objects.
type Env struct {
	Store    store.Store
	Catalog  *catalog.Catalog
	Registry *registry.Registry
	Log      *slog.Logger

	t testing.TB
}

// New returns an Env that lasts as long as the test.
func New(t testing.TB) *Env {
	t.Helper()
	return NewWith(t, bolt.Options{})
}

// NewWith is New with a store that is tuned, such as one with a short history.
func NewWith(t testing.TB, opts bolt.Options) *Env {
	t.Helper()
	dir := t.TempDir()
	engine, err := bolt.Open(filepath.Join(dir, "store.db"), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := engine.Close(); err != nil {
			t.Error(err)
		}
	})
	st, err := crypt.Open(t.Context(), engine, crypt.Options{KeyFile: filepath.Join(dir, "encryption.key")})
	if err != nil {
		t.Fatal(err)
	}
	e := &Env{Store: st, Catalog: catalog.New(nil), Log: slog.New(slog.NewTextHandler(t.Output(), nil)), t: t}
	e.Registry = registry.New(st, e.Catalog, time.Now)
	e.Install("kube", kube.New())
	return e
}

// Install adds an installer's resources to the catalog, under a name.
func (e *Env) Install(name string, installer installers.APIInstaller) {
	e.t.Helper()
	container := &installers.Container{Log: e.Log}
	if _, err := installer.InstallAPI(e.t.Context(), container); err != nil {
		e.t.Fatal(err)
	}
	e.Describe(name, container.Resources...)
}

// Describe replaces the resources that are in the catalog under a name.
func (e *Env) Describe(name string, resources ...installers.Resource) {
	e.t.Helper()
	source := catalog.Source{Origin: catalog.Installer, Name: name}
	if err := e.Catalog.Set(map[catalog.Source]catalog.Entry{source: {Resources: resources}}); err != nil {
		e.t.Fatal(err)
	}
}

// Go runs work in the background until the test ends.
func (e *Env) Go(work func(context.Context) error) {
	done := make(chan error, 1)
	go func() { done <- work(e.t.Context()) }()
	e.t.Cleanup(func() {
		if err := <-done; err != nil && !errors.Is(err, context.Canceled) {
			e.t.Error(err)
		}
	})
}

// Parse reads an object from YAML.
func (e *Env) Parse(manifest string) *unstructured.Unstructured {
	e.t.Helper()
	content, _, err := object.ParseYAML([]byte(manifest))
	if err != nil {
		e.t.Fatal(err)
	}
	return &unstructured.Unstructured{Object: content}
}

// Ref names obj, in its own version.
func (e *Env) Ref(obj *unstructured.Unstructured) registry.Ref {
	e.t.Helper()
	kind := obj.GroupVersionKind()
	resource := e.Catalog.Table().Kind(kind.GroupKind())
	if resource == nil || resource.Version(kind.Version) == nil {
		e.t.Fatalf("%s is not in the catalog", kind)
	}
	return registry.Ref{Version: resource.Version(kind.Version), Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// Create stores the object of a YAML manifest, and returns it.
func (e *Env) Create(manifest string) *unstructured.Unstructured {
	e.t.Helper()
	obj := e.Parse(manifest)
	result, err := e.Registry.Create(e.t.Context(), e.Ref(obj), obj, registry.Options{})
	if err != nil {
		e.t.Fatal(err)
	}
	return result.Object
}
