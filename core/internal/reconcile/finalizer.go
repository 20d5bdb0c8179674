package reconcile

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/store"
)

// Finalizer holds a deleted object until its Finalize hook has succeeded.
const Finalizer = "outrigger.io/finalize"

// keepFinalizer puts the finalizer on whatever is written of a kind that has a
// Finalize hook, and takes it off all else. Once an object has been deleted it
// is not put back, so an administrator can let one go whose hook cannot succeed.
func keepFinalizer(_ context.Context, w *registry.Write) error {
	obj := w.Object
	if w.Operation == installers.Delete {
		obj = w.Marked
	}
	switch finalizes := w.Ref.Version.Resource.Stored.Resource.Hooks.Finalize != nil; {
	case !finalizes && isHeld(obj):
		obj.SetFinalizers(without(obj.GetFinalizers()))
	case finalizes && !isHeld(obj) && (w.Old == nil || w.Old.GetDeletionTimestamp() == nil):
		obj.SetFinalizers(append(obj.GetFinalizers(), Finalizer))
	}
	return nil
}

func isHeld(obj *unstructured.Unstructured) bool {
	return slices.Contains(obj.GetFinalizers(), Finalizer)
}

func without(finalizers []string) []string {
	finalizers = slices.DeleteFunc(finalizers, func(name string) bool { return name == Finalizer })
	if len(finalizers) == 0 {
		return nil
	}
	return finalizers
}

// settleFinalizer lets keepFinalizer see an object that was written before its
// kind gained or lost the hook.
func (r *Reconciler) settleFinalizer(ctx context.Context, key store.Key) error {
	return r.registry.EditMetadata(ctx, key, func(*metav1.ObjectMeta) error { return nil })
}

// release frees the deleted objects that wait for a hook which their kind no
// longer has. The rest lose the finalizer with their next write.
func (r *Reconciler) release(ctx context.Context, resource *catalog.Resource) error {
	for hit, err := range controller.Scan(ctx, r.store, registry.IndexDeleting, resource.Collection, resource.Collection) {
		if err != nil {
			return err
		}
		meta, err := r.registry.Metadata(ctx, hit.Key)
		if err == nil && slices.Contains(meta.Finalizers, Finalizer) {
			err = r.settleFinalizer(ctx, hit.Key)
		}
		if err := unlessGone(err); err != nil {
			return err
		}
	}
	return nil
}
