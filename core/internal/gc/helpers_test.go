package gc_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/controller/controllertest"
	"github.com/outrigger-project/outrigger/core/internal/gc"
	"github.com/outrigger-project/outrigger/installers"
)

const (
	alive, deleting, gone = controllertest.Alive, controllertest.Deleting, controllertest.Gone

	background = metav1.DeletePropagationBackground
	foreground = metav1.DeletePropagationForeground
	orphan     = metav1.DeletePropagationOrphan

	held = "finalizers: [example.com/hold],"
)

type object = *unstructured.Unstructured

type env struct {
	*controllertest.Env
	// settle returns once the collector has done all that it will.
	settle func()
}

// test runs scenario twice: with a collector that sees every change, and with a
// new one at each step, which has to find its work as after a crash.
func test(t *testing.T, scenario func(*env)) {
	for _, mode := range []string{"watching", "restarting"} {
		t.Run(mode, func(t *testing.T) {
			controllertest.Test(t, func(base *controllertest.Env) {
				e := &env{Env: base, settle: base.Settle}
				e.install(tunnels())
				collector := func() func(context.Context) error { return gc.New(e.Store, e.Catalog, e.Registry, e.Log).Run }
				if run := collector(); mode == "watching" {
					e.Start(run)
				} else {
					e.settle = func() {
						defer e.Start(collector())()
						e.Settle()
					}
				}
				scenario(e)
				e.settle()
				e.WantIdle(e.settle)
			})
		})
	}
}

func tunnels() installers.Resource { return controllertest.Kind("Tunnel", "tunnels") }

// install first lets the collector finish what it has begun under the old description.
func (e *env) install(resources ...installers.Resource) {
	e.Pass(0)
	e.Describe("plugin", resources...)
}

func (e *env) add(apiVersion, kind, metadata string, owners ...metav1.OwnerReference) object {
	e.Helper()
	refs, err := json.Marshal(owners)
	e.Must(err)
	return e.Add(fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {%s ownerReferences: %s}", apiVersion, kind, metadata, refs))
}

func named(name string) string { return "name: " + name + ", namespace: a," }

func (e *env) configMap(metadata string, owners ...metav1.OwnerReference) object {
	e.Helper()
	return e.add("v1", "ConfigMap", metadata, owners...)
}

func (e *env) tunnel(metadata string, owners ...metav1.OwnerReference) object {
	e.Helper()
	return e.add("example.com/v1", "Tunnel", metadata, owners...)
}

func by(owner object) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: owner.GetAPIVersion(), Kind: owner.GetKind(), Name: owner.GetName(), UID: owner.GetUID()}
}

func blocking(owner object) metav1.OwnerReference {
	ref := by(owner)
	ref.BlockOwnerDeletion = new(true)
	return ref
}

func (e *env) setOwners(obj object, owners ...metav1.OwnerReference) {
	e.Helper()
	e.Must(e.Edit(obj, func(obj object) { obj.SetOwnerReferences(owners) }))
}

func (e *env) wantOwners(obj object, want ...string) {
	e.Helper()
	meta := e.Meta(obj)
	if meta == nil {
		e.Fatalf("%s is gone", obj.GetName())
	}
	var got []string
	for _, ref := range meta.OwnerReferences {
		got = append(got, ref.Name)
	}
	if !slices.Equal(got, want) {
		e.Errorf("owners of %s = %v, want %v", obj.GetName(), got, want)
	}
}
