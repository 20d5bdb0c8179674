package reconcile

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/internal/apierr"
	"github.com/outrigger-project/outrigger/store"
)

// handle calls the hook that an object's present state asks for, if any.
func (r *Reconciler) handle(ctx context.Context, key store.Key) error {
	ref, ok := r.registry.RefAt(key)
	if !ok {
		return nil // it is queued again if its kind comes back
	}
	hooks := ref.Version.Resource.Hooks
	obj, err := r.registry.Get(ctx, ref)
	if err == nil && isHeld(obj) != (hooks.Finalize != nil) {
		if err = r.settleFinalizer(ctx, key); err == nil {
			obj, err = r.registry.Get(ctx, ref)
		}
	}
	switch {
	case err != nil:
		return unlessGone(err)
	case obj.GetDeletionTimestamp() == nil && hooks.Reconcile != nil:
		return r.reconcile(ctx, ref, obj)
	case obj.GetDeletionTimestamp() != nil && hooks.Finalize != nil && isHeld(obj):
		return r.finalize(ctx, ref, obj)
	}
	return nil
}

func unlessGone(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (r *Reconciler) reconcile(ctx context.Context, ref registry.Ref, obj *unstructured.Unstructured) error {
	after, failure := r.call(ctx, ref.Version.Resource.Hooks.Reconcile, obj)
	if errors.Is(failure, apierr.ErrPluginUnavailable) && isReady(obj) {
		return failure // it is tried again, and nothing says that the object has come to harm
	}
	return r.record(ctx, ref, outcome{before: obj, after: after, failure: failure, reason: "ReconcileFailed"})
}

func (r *Reconciler) finalize(ctx context.Context, ref registry.Ref, obj *unstructured.Unstructured) error {
	if _, failure := r.call(ctx, ref.Version.Resource.Hooks.Finalize, obj); failure != nil {
		return r.record(ctx, ref, outcome{before: obj, after: obj, failure: failure, reason: "FinalizeFailed"})
	}
	return unlessGone(r.registry.EditMetadata(ctx, ref.Key(), func(meta *metav1.ObjectMeta) error {
		if meta.UID == obj.GetUID() {
			meta.Finalizers = without(meta.Finalizers)
		}
		return nil
	}))
}

// call runs a hook on a copy of obj, and returns what it left there.
func (r *Reconciler) call(
	ctx context.Context, hook func(context.Context, *unstructured.Unstructured) error, obj *unstructured.Unstructured,
) (after *unstructured.Unstructured, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			r.log.Error("hook panicked", "kind", obj.GetKind(), "name", obj.GetName(), "panic", cause, "stack", string(debug.Stack()))
			after, err = obj, fmt.Errorf("panic: %v", cause)
		}
	}()
	after = obj.DeepCopy()
	if err = hook(ctx, after); err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("gave up after %v: %w", callTimeout, err)
	}
	return after, err
}
