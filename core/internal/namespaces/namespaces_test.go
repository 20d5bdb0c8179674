package namespaces_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/controller/controllertest"
	"github.com/outrigger-project/outrigger/core/internal/namespaces"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/store"
)

const alive, deleting, gone = controllertest.Alive, controllertest.Deleting, controllertest.Gone

type env struct {
	*controllertest.Env
	// ns is the namespace "a".
	ns *unstructured.Unstructured
}

func test(t *testing.T, scenario func(*env)) {
	controllertest.Test(t, func(base *controllertest.Env) {
		namespaces.Enforce(base.Registry)
		base.Describe("plugin", controllertest.Kind("Tunnel", "tunnels"))
		scenario(&env{base, base.Add(namespace("a"))})
	})
}

func namespace(name string) string {
	return "apiVersion: v1\nkind: Namespace\nmetadata: {name: " + name + "}"
}

func configMap(metadata string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {" + metadata + "}"
}

const tunnel = "apiVersion: example.com/v1\nkind: Tunnel\nmetadata: {namespace: a, name: t}"

func (e *env) start() {
	e.Start(namespaces.NewDeleter(e.Store, e.Catalog, e.Registry, time.Now, e.Log).Run)
}

func (e *env) read() *corev1.Namespace {
	e.Helper()
	obj, err := e.Registry.Get(e.Context(), e.Ref(e.ns))
	e.Must(err)
	ns, err := native.Decode[corev1.Namespace](obj)
	e.Must(err)
	return ns
}

// wantBlockers compares the conditions that are true, as "Reason: message".
func (e *env) wantBlockers(want ...string) {
	e.Helper()
	var got []string
	for _, c := range e.read().Status.Conditions {
		if c.Status == corev1.ConditionTrue {
			got = append(got, c.Reason+": "+c.Message)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		e.Errorf("conditions (-want +got):\n%s", diff)
	}
}

func (e *env) finalize(ctx context.Context, dryRun bool, finalizers string) error {
	obj := e.Parse(namespace("a") + "\nspec: {finalizers: [" + finalizers + "]}")
	_, err := namespaces.Finalize(e.Registry).Storage.Update(ctx, installers.Request{Name: "a", DryRun: dryRun}, obj)
	return err
}

func TestEnforce_CreateNeedsAnActiveNamespace(t *testing.T) {
	test(t, func(e *env) {
		if err := e.Try(configMap("namespace: b, name: c")); !apierrors.IsNotFound(err) || err.Error() != `namespaces "b" not found` {
			e.Errorf("create in a missing namespace: %v", err)
		}
		existing := e.Add(configMap("namespace: a, name: existing"))
		e.Delete(e.ns, "")
		if phase := e.read().Status.Phase; phase != corev1.NamespaceTerminating {
			e.Errorf("phase = %s, want Terminating", phase)
		}
		err := e.Try(configMap("namespace: a, name: c"))
		const want = `configmaps "c" is forbidden: unable to create new content in namespace a because it is being terminated`
		if !apierrors.IsForbidden(err) || !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || err.Error() != want {
			e.Errorf("create in a terminating namespace: %v", err)
		}
		e.Must(e.Edit(existing, func(obj *unstructured.Unstructured) { obj.SetLabels(map[string]string{"still": "writable"}) }))
	})
}

func TestEnforce_CreateUnderWayLosesToTheDeletion(t *testing.T) {
	test(t, func(e *env) {
		e.Registry.Use(registry.Validate, func(_ context.Context, w *registry.Write) error {
			if w.Operation == installers.Create {
				e.Delete(e.ns, "")
				e.Settle()
			}
			return nil
		})
		e.start()
		if err := e.Try(configMap("namespace: a, name: c")); !apierrors.IsNotFound(err) {
			e.Errorf("Create = %v, want NotFound", err)
		}
	})
}

func TestBootstrap_CreatesWhatIsMissingAndProtectsIt(t *testing.T) {
	test(t, func(e *env) {
		e.Must(namespaces.Bootstrap(e.Context(), e.Registry))
		e.WantIdle(func() { e.Must(namespaces.Bootstrap(e.Context(), e.Registry)) })
		for name, protected := range map[string]bool{"default": true, "kube-system": true, "kube-public": true, "kube-node-lease": false} {
			_, err := e.Registry.Delete(e.Context(), e.Ref(e.Parse(namespace(name))), metav1.DeleteOptions{}, registry.Options{})
			if protected && !apierrors.IsForbidden(err) || !protected && err != nil {
				e.Errorf("delete %s: %v, want forbidden = %t", name, err, protected)
			}
		}
	})
}

func TestDeleter_EmptiesOnlyTheDeletedNamespace(t *testing.T) {
	for name, watching := range map[string]bool{"watching": true, "started late": false} {
		t.Run(name, func(t *testing.T) {
			test(t, func(e *env) {
				doomed := []*unstructured.Unstructured{e.ns, e.Add(tunnel), e.Add(configMap("namespace: a, name: orphaning, finalizers: [orphan]"))}
				for i := range 40 {
					doomed = append(doomed, e.Add(configMap(fmt.Sprint("namespace: a, name: c", i))))
				}
				spared := []*unstructured.Unstructured{e.Add(namespace("ab")), e.Add(configMap("namespace: ab, name: a"))}
				if watching {
					e.start()
				}
				e.Delete(e.ns, "")
				if !watching {
					e.start()
				}
				e.Settle()
				e.Want(gone, doomed...)
				e.Want(alive, spared...)
			})
		})
	}
}

func TestDeleter_NamesWhatBlocksItAndGoesOn(t *testing.T) {
	test(t, func(e *env) {
		var mended atomic.Bool
		e.Registry.Use(registry.Validate, func(_ context.Context, w *registry.Write) error {
			if w.Operation == installers.Delete && strings.HasPrefix(w.Ref.Name, "guarded") && !mended.Load() {
				return errors.New("not now")
			}
			return nil
		})
		held := e.Add(configMap("namespace: a, name: held, finalizers: [example.com/hold]"))
		e.Add(configMap("namespace: a, name: guarded1"))
		e.Add(configMap("namespace: a, name: guarded2"))
		stranded := e.Add(tunnel)
		e.Describe("plugin")
		e.start()
		e.Delete(e.ns, "")
		e.Pass(time.Second)
		const uninstalled = "DiscoveryFailed: Objects remain of resources that are not installed; put their plugin back to delete them: tunnels.example.com"
		e.wantBlockers(uninstalled,
			"ContentDeletionFailed: Failed to delete all resource types, 1 remaining: delete configmaps/a/guarded1: not now",
			"SomeResourcesRemain: Some resources are remaining: configmaps. has 3 resource instances, tunnels.example.com has 1 resource instances",
			"SomeFinalizersRemain: Some content in the namespace has finalizers remaining: example.com/hold in 1 resource instances")
		e.WantIdle(func() {})

		mended.Store(true)
		e.Settle()
		e.Release(held)
		e.Pass(time.Second)
		e.wantBlockers(uninstalled, "SomeResourcesRemain: Some resources are remaining: tunnels.example.com has 1 resource instances")
		e.Describe("plugin", controllertest.Kind("Tunnel", "tunnels"))
		e.Pass(time.Second)
		e.Want(gone, stranded, e.ns)
	})
}

func TestDeleter_RemovesDamagedObjects(t *testing.T) {
	test(t, func(e *env) {
		damaged := e.Add(configMap("namespace: a, name: c") + "\ndata: {key: bit-rot}")
		e.Damage("bit-rot")
		if _, err := e.Store.Get(e.Context(), store.Key{Collection: "configmaps", ID: "a/c"}); err == nil {
			e.Fatal("the record is still readable")
		}
		e.start()
		e.Delete(e.ns, "")
		e.Settle()
		e.Want(gone, damaged, e.ns)
	})
}

func TestDeleter_LeavesOtherFinalizersToTheirOwners(t *testing.T) {
	test(t, func(e *env) {
		e.Must(e.finalize(e.Context(), false, "kubernetes, example.com/backup"))
		e.start()
		e.Delete(e.ns, "")
		e.Settle()
		if got := e.read().Spec.Finalizers; !cmp.Equal(got, []corev1.FinalizerName{"example.com/backup"}) {
			e.Errorf("finalizers = %v, want only the other's", got)
		}
		e.wantBlockers()
		e.Must(e.finalize(e.Context(), true, ""))
		e.Want(deleting, e.ns)
		e.Must(e.finalize(e.Context(), false, ""))
		e.Want(gone, e.ns)
	})
}

func TestDeleter_SparesANamespaceThatWasMadeAnew(t *testing.T) {
	test(t, func(e *env) {
		e.Registry.Use(registry.Validate, func(ctx context.Context, w *registry.Write) error {
			if w.Operation != installers.Delete || w.Ref.Name != "c" {
				return nil
			}
			return errors.Join(e.finalize(ctx, false, ""), e.Try(namespace("a")))
		})
		inherited := e.Add(configMap("namespace: a, name: c"))
		e.start()
		e.Delete(e.ns, "")
		e.Settle()
		e.Want(alive, e.ns, inherited)
	})
}
