package gc_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller/controllertest"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/installers"
)

func TestCollector_CascadesInTheBackground(t *testing.T) {
	test(t, func(e *env) {
		owner := e.tunnel(named("owner"))
		var family []object
		for i := range 20 {
			child := e.configMap(named(fmt.Sprint("child", i)), by(owner))
			family = append(family, child, e.tunnel(named(fmt.Sprint("grandchild", i)), by(child)))
		}
		e.settle()
		e.Want(alive, family...)
		e.Delete(owner, background)
		e.settle()
		e.Want(gone, family...)
	})
}

func TestCollector_KeepsAnObjectUntilItsLastOwnerIsGone(t *testing.T) {
	for _, policy := range []metav1.DeletionPropagation{background, foreground} {
		t.Run(string(policy), func(t *testing.T) {
			test(t, func(e *env) {
				first, second := e.configMap(named("first")), e.configMap(named("second"))
				child := e.configMap(named("child"), blocking(first), blocking(second))
				e.Delete(first, policy)
				e.settle()
				e.Want(gone, first)
				e.wantOwners(child, "second")
				e.Delete(second, policy)
				e.settle()
				e.Want(gone, second, child)
			})
		})
	}
}

func TestCollector_FindsOwnersByPlaceAndUID(t *testing.T) {
	test(t, func(e *env) {
		owner, global := e.configMap(named("owner")), e.add("v1", "Namespace", "name: global,")
		ref := func(kind, name string) metav1.OwnerReference {
			return metav1.OwnerReference{APIVersion: "v1", Kind: kind, Name: name, UID: "1234"}
		}
		doomed := []object{
			e.configMap(named("of-nobody"), ref("ConfigMap", "nobody")),
			e.configMap(named("of-no-possible-name"), ref("ConfigMap", "\x00"+strings.Repeat("x", 40000))),
			e.configMap(named("of-a-namesake"), ref("ConfigMap", "owner")),
			e.configMap("name: elsewhere, namespace: b,", by(owner)),
		}
		spared := []object{
			e.configMap(named("a-misspelling"), ref("Cm", "owner")),
			e.add("v1", "Namespace", "name: of-a-namespaced-kind,", ref("ConfigMap", "nobody")),
		}
		ofGlobal := e.configMap(named("of-global"), by(global))
		e.settle()
		e.Want(gone, doomed...)
		e.Want(alive, append(spared, ofGlobal)...)
		e.Delete(global, background)
		e.settle()
		e.Want(gone, ofGlobal)
	})
}

func TestCollector_ForegroundWaitsForBlockingDescendants(t *testing.T) {
	test(t, func(e *env) {
		owner := e.configMap(named("owner"))
		child := e.tunnel(named("child"), blocking(owner))
		grandchild := e.configMap(named("grandchild")+held, blocking(child))
		bystander := e.configMap(named("bystander")+held, by(owner))
		e.Delete(owner, foreground)
		e.settle()
		e.Want(deleting, owner, child, grandchild, bystander)
		e.Release(grandchild)
		e.settle()
		e.Want(gone, owner, child, grandchild)
		e.Want(deleting, bystander)
	})
}

func TestCollector_ForegroundEndsWhenADependentStopsBlocking(t *testing.T) {
	test(t, func(e *env) {
		owner := e.configMap(named("owner"))
		child := e.configMap(named("child")+held, blocking(owner))
		e.Delete(owner, foreground)
		e.settle()
		e.Want(deleting, owner)
		e.setOwners(child, by(owner))
		e.settle()
		e.Want(gone, owner)
	})
}

func TestCollector_ForegroundBreaksCycles(t *testing.T) {
	for _, size := range []int{1, 2, 5} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			test(t, func(e *env) {
				ring := []object{e.configMap(named("n0"))}
				for i := 1; i < size; i++ {
					ring = append(ring, e.configMap(named(fmt.Sprint("n", i)), blocking(ring[i-1])))
				}
				e.setOwners(ring[0], blocking(ring[size-1]))
				e.settle()
				e.Want(alive, ring...)
				e.Delete(ring[0], foreground)
				e.settle()
				e.Want(gone, ring...)
			})
		})
	}
}

func TestCollector_OrphansDependents(t *testing.T) {
	test(t, func(e *env) {
		owner, other := e.configMap(named("owner")), e.configMap(named("other"))
		only, shared := e.tunnel(named("only"), blocking(owner)), e.configMap(named("shared"), by(owner), by(other))
		e.Delete(owner, orphan)
		e.settle()
		e.Want(gone, owner)
		e.wantOwners(only)
		e.wantOwners(shared, "other")
	})
}

func TestCollector_HeedsADependentsOwnPolicy(t *testing.T) {
	test(t, func(e *env) {
		owner := e.configMap(named("owner"))
		child := e.configMap(named("child")+"finalizers: [orphan],", by(owner))
		grandchild := e.configMap(named("grandchild"), by(child))
		e.Delete(owner, background)
		e.settle()
		e.Want(gone, child)
		e.wantOwners(grandchild)
	})
}

func TestCollector_LeavesResourcesThatOptOut(t *testing.T) {
	test(t, func(e *env) {
		exempt := tunnels()
		exempt.Conventions.NoGarbageCollection = true
		e.install(exempt)
		for _, policy := range []metav1.DeletionPropagation{background, foreground, orphan} {
			owner := e.configMap(named("owner"))
			child := e.tunnel(named(strings.ToLower(string(policy))), blocking(owner))
			e.Delete(owner, policy)
			e.settle()
			e.Want(gone, owner)
			e.Want(alive, child)
		}
	})
}

func TestCollector_NeverCountsAnUnknownOwnerAsGone(t *testing.T) {
	test(t, func(e *env) {
		virtual := tunnels()
		virtual.Virtual = &installers.Storage{Delete: func(context.Context, installers.Request) error { return nil }}
		kept := e.tunnel(named("kept"))
		e.install()
		ofKept := e.configMap(named("of-kept"), by(kept))
		ofNobody := e.configMap(named("of-nobody"), metav1.OwnerReference{APIVersion: "example.com/v1", Kind: "Tunnel", Name: "nobody", UID: "1"})
		e.settle()
		e.install(virtual)
		e.settle()
		e.Want(alive, ofKept, ofNobody)
		e.install(tunnels())
		e.settle()
		e.Want(alive, ofKept)
		e.Want(gone, ofNobody)
	})
}

func TestCollector_WaitsForTheKindOfADependent(t *testing.T) {
	for policy, want := range map[metav1.DeletionPropagation]struct{ ownerMeanwhile, child controllertest.State }{
		background: {gone, gone},
		foreground: {deleting, gone},
		orphan:     {deleting, alive},
	} {
		t.Run(string(policy), func(t *testing.T) {
			test(t, func(e *env) {
				owner := e.configMap(named("owner"))
				child := e.tunnel(named("child"), blocking(owner))
				e.install()
				e.Delete(owner, policy)
				e.settle()
				e.Want(want.ownerMeanwhile, owner)
				e.Want(alive, child)
				e.install(tunnels())
				e.settle()
				e.Want(gone, owner)
				e.Want(want.child, child)
			})
		})
	}
}

func TestCollector_KnowsThatADeletedDefinitionTookItsObjects(t *testing.T) {
	test(t, func(e *env) {
		definitions := controllertest.Kind("CustomResourceDefinition", "customresourcedefinitions")
		definitions.Group, definitions.Namespaced = "apiextensions.k8s.io", false
		e.install(definitions)
		serve := func(resources ...installers.Resource) {
			e.Must(e.Catalog.Set(map[catalog.Source]catalog.Entry{{Origin: catalog.CRD}: {Resources: resources}}))
		}
		var refuse atomic.Bool
		e.refuseDeletion("child", &refuse)
		serve(tunnels())
		definition := e.add("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: tunnels.example.com,")
		owner := e.tunnel(named("owner"))
		child := e.configMap(named("child"), by(owner))

		refuse.Store(true) // until the kind is long gone
		e.Delete(owner, background)
		e.Delete(definition, background)
		serve()
		e.settle()
		refuse.Store(false)
		e.settle()
		e.Want(gone, child)

		late := e.configMap(named("late"), by(owner))
		e.settle()
		e.Want(alive, late) // by now the kind is merely unknown
	})
}

func TestCollector_RetriesARefusalWithoutHoldingUpOthers(t *testing.T) {
	test(t, func(e *env) {
		var refuse atomic.Bool
		refuse.Store(true)
		e.refuseDeletion("first", &refuse)
		owner := e.configMap(named("owner"))
		first, second := e.configMap(named("first"), by(owner)), e.configMap(named("second"), by(owner))
		e.Delete(owner, background)
		e.settle()
		e.Want(alive, first)
		e.Want(gone, second)
		refuse.Store(false)
		e.settle()
		e.Want(gone, first)
	})
}

func TestCollector_SparesAnObjectAdoptedAtTheLastMoment(t *testing.T) {
	test(t, func(e *env) {
		adopter := make(chan metav1.OwnerReference, 1)
		e.Registry.Use(registry.Validate, func(ctx context.Context, w *registry.Write) error {
			if w.Operation != installers.Delete || w.Ref.Name != "child" || len(adopter) == 0 {
				return nil
			}
			ref := <-adopter
			return e.Registry.EditMetadata(ctx, w.Ref.Key(), func(meta *metav1.ObjectMeta) error {
				meta.OwnerReferences = append(meta.OwnerReferences, ref)
				return nil
			})
		})
		owner := e.configMap(named("owner"))
		child := e.configMap(named("child"), by(owner))
		adopter <- by(e.configMap(named("adopter")))
		e.settle()
		e.Delete(owner, background)
		e.settle()
		e.wantOwners(child, "adopter")
	})
}

// refuseDeletion acts as a webhook that guards one object.
func (e *env) refuseDeletion(name string, refuse *atomic.Bool) {
	e.Registry.Use(registry.Validate, func(_ context.Context, w *registry.Write) error {
		if w.Operation == installers.Delete && w.Ref.Name == name && refuse.Load() {
			return errors.New("not now")
		}
		return nil
	})
}
