package crd_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/store"
)

const held = "name: held, finalizers: [net.test/hold]"

func TestDefinitions_DeleteTheirObjectsAndWaitForFinalizers(t *testing.T) {
	for _, restart := range []bool{false, true} {
		t.Run(fmt.Sprint("restart=", restart), func(t *testing.T) {
			e := start(t)
			e.Create(definition("links", "kind: Link", oneVersion))
			e.Create(link(held))
			for range 40 {
				e.Create(link("generateName: a"))
			}
			e.delete(links)
			wantRefusal(t, e.create(t.Context(), link("name: late")), apierrors.IsForbidden, "custom resource definition is terminating")
			if restart {
				e.restart()
			}
			e.awaitTerminating("True InstanceDeletionInProgress")
			meta, err := e.Registry.Metadata(t.Context(), store.Key{Collection: links, ID: "held"})
			if err != nil || meta.DeletionTimestamp == nil || e.countLinks() != 1 {
				t.Fatalf("%d objects, metadata %v, error %v; want the held one alone, marked", e.countLinks(), meta, err)
			}

			// One that waits keeps no other waiting.
			e.Create(definition("wires", "kind: Wire", oneVersion))
			e.delete(wires)
			e.awaitGone(wires)

			e.release(links, "held")
			e.awaitGone(links)
		})
	}
}

func TestDefinitions_LeaveNoObjectOfACreateThatWasUnderWay(t *testing.T) {
	e := start(t)
	admitted, proceed := make(chan struct{}), make(chan struct{})
	e.Registry.Use(registry.Validate, func(_ context.Context, w *registry.Write) error {
		if w.Resource.Resource == "links" {
			close(admitted)
			<-proceed
		}
		return nil
	})
	e.Create(definition("links", "kind: Link", oneVersion))
	created := make(chan error)
	go func() { created <- e.create(t.Context(), link("name: slow")) }()
	<-admitted
	e.delete(links)
	e.awaitGone(links)
	close(proceed)
	if err := <-created; !apierrors.IsNotFound(err) || e.countLinks() != 0 {
		t.Errorf("Create = %v with %d objects left, want NotFound and none", err, e.countLinks())
	}
}

func TestDefinitions_DeleteObjectsWhileTheirWebhookIsDown(t *testing.T) {
	e := start(t)
	e.Create(definition("links", "kind: Link", convertedBy(`{service: {namespace: ns, name: gone}}`)))
	e.Create(link("name: plain"))
	e.Create(link(held))
	e.must(e.patch(links, "", `spec: {versions: [{name: v1, served: true, `+open+`}, {name: v2, served: true, storage: true, `+open+`}]}`))
	e.delete(links)
	e.awaitTerminating("True InstanceDeletionInProgress")
	e.release(links, "held")
	e.awaitGone(links)
}

func TestDefinitions_ReportAFailedDeletionAndRetry(t *testing.T) {
	e := start(t)
	var mended atomic.Bool
	e.Registry.Use(registry.Settle, func(_ context.Context, w *registry.Write) error {
		if w.Resource.Resource == "links" && w.Removes && !mended.Load() {
			return errors.New("not now")
		}
		return nil
	})
	e.Create(definition("links", "kind: Link", oneVersion))
	e.Create(link("name: a"))
	e.delete(links)
	e.awaitTerminating("True InstanceDeletionFailed: could not issue all deletes: delete a: not now")
	mended.Store(true)
	e.awaitGone(links)
}

func TestDefinitions_StayForOtherFinalizers(t *testing.T) {
	e := start(t)
	e.Create(definition("links", "kind: Link", oneVersion))
	e.must(e.patch(links, "", `metadata: {finalizers: [net.test/hold]}`))
	e.Create(link("name: a"))
	e.delete(links)
	e.await("the clean-up", func() bool { return slices.Equal(e.get(links).Finalizers, []string{"net.test/hold"}) })
	e.wantCondition(links, v1.Terminating, "False InstanceDeletionCompleted")
	wantRefusal(t, e.create(t.Context(), link("name: late")), apierrors.IsForbidden, "terminating")
	e.release(definitions, links)
	e.awaitGone(links)
}

func TestDefinitions_SpareTheSuccessorOfOneThatWasForcedOut(t *testing.T) {
	e := start(t)
	e.Create(definition("links", "kind: Link", oneVersion))
	e.Create(link(held))
	e.delete(links)
	e.awaitTerminating("True InstanceDeletionInProgress")
	e.release(definitions, links)

	e.Create(definition("links", "kind: Link", oneVersion))
	e.Create(link("name: new"))
	e.release(links, "held")
	e.stop()
	if def := e.get(links); def == nil || def.DeletionTimestamp != nil || e.countLinks() != 1 {
		t.Errorf("definition %v with %d objects, want a live one with 1", def, e.countLinks())
	}
}

func TestDefinitions_YieldToAnInstallerAndSpareItsObjects(t *testing.T) {
	e := start(t)
	e.Create(definition("links", "kind: Link", oneVersion))
	e.Create(definition("wires", "kind: Wire", oneVersion))
	e.Create(link("name: a"))
	e.restart(e.served(links).Resource)
	if e.served(links).Source.Name != "others" || e.served(wires) == nil {
		t.Fatalf("links come from %v, wires are %v", e.served(links).Source, e.served(wires))
	}
	e.delete(links)
	e.await("the definition to go", func() bool { return e.get(links) == nil })
	if e.countLinks() != 1 {
		t.Error("the installer's object was deleted")
	}
}
