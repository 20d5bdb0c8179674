package crd_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/crd"
	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/registry/registrytest"
	"github.com/outrigger-project/outrigger/core/internal/webhook"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/store"
)

const (
	links       = "links.net.test"
	definitions = "customresourcedefinitions.apiextensions.k8s.io"
	open        = `schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`
	oneVersion  = `versions: [{name: v1, served: true, storage: true, ` + open + `}]`
)

// definition returns the manifest of a cluster-scoped kind in net.test.
func definition(plural, names, spec string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.net.test},
  spec: {group: net.test, scope: Cluster, names: {plural: %[1]s, %s}, %s}}`, plural, names, spec)
}

func link(metadata string) string {
	return `{apiVersion: net.test/v1, kind: Link, metadata: {` + metadata + `}}`
}

type env struct {
	*registrytest.Env
	t    testing.TB
	stop func()
}

func start(t testing.TB) *env {
	e := &env{Env: registrytest.New(t), t: t, stop: func() {}}
	t.Cleanup(func() { e.stop() })
	e.restart()
	return e
}

// restart keeps nothing but the store. The resources are installed first.
func (e *env) restart(resources ...installers.Resource) {
	e.t.Helper()
	e.stop()
	e.Catalog = catalog.New(nil)
	e.Registry = registry.New(e.Store, e.Catalog, time.Now)
	e.Describe("others", resources...)
	caller := &webhook.Caller{}
	defs, err := crd.New(e.t.Context(), crd.Config{
		Store: e.Store, Catalog: e.Catalog, Registry: e.Registry, Caller: caller, Log: e.Log,
		GroupOwner: func(group string) (string, bool) { return `plugin "clock"`, group == "time.test" },
	})
	if err != nil {
		e.t.Fatal(err)
	}
	e.Install("definitions", defs)
	ctx, cancel := context.WithCancel(e.t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := defs.Run(ctx); ctx.Err() == nil {
			e.t.Errorf("Run = %v before it was stopped", err)
		}
	}()
	e.stop = func() {
		cancel()
		<-done
		caller.Close()
	}
}

func (e *env) create(ctx context.Context, manifest string) error {
	obj := e.Parse(manifest)
	_, err := e.Registry.Create(ctx, e.Ref(obj), obj, registry.Options{})
	return err
}

func (e *env) ref(name string) registry.Ref {
	return e.Registry.Ref(v1.Resource("customresourcedefinitions"), "", name)
}

// patch merges YAML into a definition, or into its subresource.
func (e *env) patch(name, subresource, patch string) error {
	ref := e.ref(name)
	ref.Subresource = subresource
	_, err := e.Registry.Update(e.t.Context(), ref, func(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		object.MergePatch(obj.Object, e.Parse(patch).Object)
		return obj, nil
	}, registry.Options{})
	return err
}

func (e *env) delete(name string) {
	e.t.Helper()
	_, err := e.Registry.Delete(e.t.Context(), e.ref(name), metav1.DeleteOptions{}, registry.Options{})
	e.must(err)
}

// release takes the finalizers off an object.
func (e *env) release(collection, name string) {
	e.t.Helper()
	e.must(e.Registry.EditMetadata(e.t.Context(), store.Key{Collection: collection, ID: name}, func(meta *metav1.ObjectMeta) error {
		meta.Finalizers = nil
		return nil
	}))
}

// get returns a definition, or nil.
func (e *env) get(name string) *v1.CustomResourceDefinition {
	e.t.Helper()
	obj, err := e.Registry.Get(e.t.Context(), e.ref(name))
	if apierrors.IsNotFound(err) {
		return nil
	}
	e.must(err)
	typed, err := native.Decode[v1.CustomResourceDefinition](obj)
	e.must(err)
	return typed
}

// condition returns "status reason: message", or nothing.
func (e *env) condition(name string, kind v1.CustomResourceDefinitionConditionType) string {
	if def := e.get(name); def != nil {
		if c := apihelpers.FindCRDCondition(def, kind); c != nil {
			return fmt.Sprintf("%s %s: %s", c.Status, c.Reason, c.Message)
		}
	}
	return ""
}

func (e *env) wantCondition(name string, kind v1.CustomResourceDefinitionConditionType, prefix string) {
	e.t.Helper()
	if got := e.condition(name, kind); !strings.HasPrefix(got, prefix) {
		e.t.Errorf("%s of %s = %q, want %q", kind, name, got, prefix)
	}
}

func (e *env) awaitTerminating(prefix string) {
	e.t.Helper()
	e.await(prefix, func() bool { return strings.HasPrefix(e.condition(links, v1.Terminating), prefix) })
}

func (e *env) awaitGone(name string) {
	e.t.Helper()
	e.await(name+" to go", func() bool { return e.get(name) == nil && e.served(name) == nil })
}

// await looks again whenever the store or the catalog changes.
func (e *env) await(what string, done func() bool) {
	e.t.Helper()
	deadline, cancel := context.WithTimeout(e.t.Context(), time.Minute)
	defer cancel()
	watcher, err := e.Store.Watch(deadline, store.Range{}, e.version())
	e.must(err)
	defer watcher.Close()
	for table := e.Catalog.Table(); !done(); table = e.Catalog.Table() {
		ctx, wake := context.WithCancel(deadline)
		go func() {
			select {
			case <-table.Replaced():
				wake()
			case <-ctx.Done():
			}
		}()
		_, _ = watcher.Next(ctx) // an error is the catalog's wake-up call, or the deadline
		wake()
		if deadline.Err() != nil {
			e.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (e *env) served(name string) *catalog.Resource { return e.Catalog.Table().Collection(name) }

func (e *env) version() store.Version {
	v, err := e.Store.Version(e.t.Context())
	e.must(err)
	return v
}

func (e *env) countLinks() int {
	n, err := e.Store.Count(e.t.Context(), store.Query{Range: store.Range{Collection: links}})
	e.must(err)
	return n
}

func (e *env) must(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

func wantRefusal(t *testing.T, err error, is func(error) bool, part string) {
	t.Helper()
	if !is(err) || strings.Count(err.Error(), part) != 1 {
		t.Errorf("error = %v, want a refusal with %q", err, part)
	}
}
