package registry_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/store"
)

const held = "metadata: {finalizers: [net.test/hold]}"

func (e *env) wantGone() {
	e.Helper()
	_, err := e.Registry.Get(e.Context(), e.ref(""))
	e.wantStatus(err, 404, `links.net.test "a" not found`)
}

func TestDelete_HoldsToItsPreconditions(t *testing.T) {
	test(t, func(e *env) {
		link := e.ok(e.create(""))
		for _, wrong := range []metav1.Preconditions{{UID: new(types.UID("other"))}, {ResourceVersion: new("1")}} {
			e.refused(409, "Precondition failed", func() (*registry.Result, error) { return e.delete(metav1.DeleteOptions{Preconditions: &wrong}) })
		}
		right := &metav1.Preconditions{UID: new(link.GetUID()), ResourceVersion: new(link.GetResourceVersion())}
		if result, err := e.delete(metav1.DeleteOptions{Preconditions: right}); err != nil || !result.Gone {
			e.Errorf("Delete = %v, %v; want it gone", result, err)
		}
		e.wantGone()
	})
}

func TestDelete_WaitsForTheLastFinalizer(t *testing.T) {
	test(t, func(e *env) {
		e.ok(e.create(held))
		marked := e.ok(e.delete(metav1.DeleteOptions{}))
		e.want(marked, "metadata.generation", "2")
		e.want(marked, "metadata.deletionGracePeriodSeconds", "0")
		e.Settle()
		e.WantIdle(func() {
			e.ok(e.delete(metav1.DeleteOptions{}))
			e.ok(e.patch("", "metadata: {deletionTimestamp: null}"))
		})
		e.refused(409, "object is being deleted", func() (*registry.Result, error) { return e.create("") })
		e.refused(422, "no new finalizers", func() (*registry.Result, error) { return e.patch("", "metadata: {finalizers: [net.test/more]}") })
		if result, err := e.patch("", "metadata: {finalizers: null}"); err != nil || !result.Gone {
			e.Errorf("Update = %v, %v; want it gone", result, err)
		}
		e.wantGone()
	})
}

func TestDelete_LeavesItsPolicyAsAFinalizer(t *testing.T) {
	policy := func(p metav1.DeletionPropagation) metav1.DeleteOptions {
		return metav1.DeleteOptions{PropagationPolicy: &p}
	}
	test(t, func(e *env) {
		e.ok(e.create(held))
		e.want(e.ok(e.delete(policy("Orphan"))), "metadata.finalizers", "[net.test/hold, orphan]")
		e.want(e.ok(e.delete(metav1.DeleteOptions{})), "metadata.finalizers", "[net.test/hold, orphan]")
		e.want(e.ok(e.delete(policy("Foreground"))), "metadata.finalizers", "[net.test/hold, foregroundDeletion]")
		e.want(e.ok(e.delete(policy("Background"))), "metadata.finalizers", "[net.test/hold]")

		e.redescribe(func(r *installers.Resource) { r.Conventions.NoGarbageCollection = true })
		e.want(e.ok(e.delete(policy("Orphan"))), "metadata.finalizers", "[net.test/hold]")
		e.refused(422, "not garbage collected", func() (*registry.Result, error) { return e.create("metadata: {name: b, finalizers: [orphan]}") })
	})
}

func TestDelete_HasRoomForTheLargestObject(t *testing.T) {
	test(t, func(e *env) {
		e.ok(e.create(held))
		size := store.MaxBytes - 128<<10
		for step := 64 << 10; step >= 16; step /= 2 {
			_, err := e.Registry.Update(e.Context(), e.ref(""), func(link *obj) (*obj, error) {
				link.Object["spec"] = map[string]any{"device": "eth0", "free": map[string]any{"text": strings.Repeat("x", size+step)}}
				return link, nil
			}, options{})
			if !apierrors.IsRequestEntityTooLargeError(err) {
				e.Must(err)
				size += step
			}
		}
		e.want(e.get(), "spec.device", "eth0")
		e.ok(e.delete(metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}))
		e.ok(e.patch("", "metadata: {finalizers: null}"))
		e.wantGone()
	})
}

func TestEditMetadata_NeedsNoHookOrAdmission(t *testing.T) {
	test(t, func(e *env) {
		e.ok(e.create(held))
		errDown := errors.New("the plugin is down")
		down := func(context.Context, *installers.Change) error { return errDown }
		e.redescribe(func(r *installers.Resource) {
			r.StorageVersion = "v2"
			r.Hooks = installers.Hooks{Default: down, Validate: down, Convert: func(context.Context, []*obj, string) ([]*obj, error) { return nil, errDown }}
		})
		e.ok(e.delete(metav1.DeleteOptions{}))
		e.Registry.Use(registry.Validate, func(context.Context, *registry.Write) error { return errDown })
		key := e.ref("").Key()
		for _, finalizers := range [][]string{{"orphan"}, nil} {
			e.want(e.get(), "apiVersion", "net.test/v1")
			e.Must(e.Registry.EditMetadata(e.Context(), key, func(meta *metav1.ObjectMeta) error {
				meta.Finalizers = finalizers
				return nil
			}))
		}
		e.wantGone()
		e.Describe("links")
		if err := e.Registry.EditMetadata(e.Context(), key, nil); !errors.Is(err, registry.ErrUnknownResource) {
			e.Errorf("EditMetadata = %v, want ErrUnknownResource", err)
		}
	})
}

func TestDelete_RemovesWhatCannotBeRead(t *testing.T) {
	test(t, func(e *env) {
		link := e.ok(e.create(held))
		garbage := store.Value{Header: store.Header{KeyID: 9}, Body: []byte("garbage")}
		if _, err := e.Store.Commit(e.Context(), []store.Op{{Action: store.Put, Key: e.ref("").Key(), If: store.Present, Value: garbage}}); err != nil {
			e.Fatal(err)
		}
		var admitted []string
		e.Registry.Use(registry.Validate, func(_ context.Context, w *registry.Write) error {
			admitted = append(admitted, w.Old.GetKind()+" "+w.Old.GetName())
			return nil
		})
		if _, err := e.delete(metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(link.GetUID())}}); !errors.As(err, new(*store.DamageError)) {
			e.Errorf("with a precondition that cannot be checked, Delete = %v", err)
		}
		for _, del := range []metav1.DeleteOptions{{DryRun: []string{"All"}}, {}} {
			if result, err := e.delete(del); err != nil || !result.Gone {
				e.Errorf("Delete = %v, %v; want it gone", result, err)
			}
		}
		e.wantGone()
		if got := strings.Join(admitted, ", "); got != "Link a, Link a" {
			e.Errorf("admission saw %q", got)
		}
	})
}
