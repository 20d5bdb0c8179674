package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/store"
)

// Delete is View.Delete in a transaction of its own. It is a dry run if either
// set of options says so.
func (r *Registry) Delete(ctx context.Context, ref Ref, del metav1.DeleteOptions, opts Options) (*Result, error) {
	opts.DryRun = opts.DryRun || len(del.DryRun) > 0
	return r.single(ctx, opts, func(v *View) (*Result, error) { return v.Delete(ctx, ref, del, opts) })
}

// Delete removes an object or, while finalizers hold it, marks it as deleted. One
// that is unreadable is removed at once, unless there are preconditions.
func (v *View) Delete(ctx context.Context, ref Ref, del metav1.DeleteOptions, opts Options) (*Result, error) {
	w := v.newWrite(ref, installers.Delete, opts)
	w.DeleteOptions = &del
	var err error
	if w.record, err = v.Get(ctx, ref.Key()); errors.As(err, new(*store.DamageError)) && !hasPreconditions(&del) {
		return w.discard(ctx)
	} else if err != nil {
		return nil, ReadError(ref, err)
	}
	if w.Old, err = Decode(ctx, ref.Version, w.record); err != nil {
		return nil, err
	}
	if want := del.Preconditions; want != nil {
		if want.UID != nil && *want.UID != w.Old.GetUID() {
			return nil, preconditionError(ref, "UID", *want.UID, w.Old.GetUID())
		}
		if want.ResourceVersion != nil && *want.ResourceVersion != w.Old.GetResourceVersion() {
			return nil, preconditionError(ref, "ResourceVersion", *want.ResourceVersion, w.Old.GetResourceVersion())
		}
	}
	w.keepVersion = w.record.Schema == ref.Version.APIVersion // so that marking needs no conversion
	w.mark()
	if err := w.run(ctx, Gate, Mutate, Prepare); err != nil {
		return nil, err
	}
	w.Removes = len(w.Marked.GetFinalizers()) == 0 && !w.Retain
	if err := w.run(ctx, Validate); err != nil {
		return nil, err
	}
	if w.Removes {
		return w.settle(ctx, w.Old)
	}
	return w.settle(ctx, w.Marked)
}

func hasPreconditions(del *metav1.DeleteOptions) bool {
	return del.Preconditions != nil && *del.Preconditions != metav1.Preconditions{}
}

// discard removes an object that cannot be read. Admission and quotas see one that
// has only a name. Nothing can hold it back, since marking it would take a write.
func (w *Write) discard(ctx context.Context) (*Result, error) {
	w.record = &store.Record{Key: w.Ref.Key(), Version: store.Present}
	w.Old = &unstructured.Unstructured{}
	w.Old.SetGroupVersionKind(w.Ref.Version.GVK)
	w.Old.SetNamespace(w.Ref.Namespace)
	w.Old.SetName(w.Ref.Name)
	w.Marked, w.Removes = w.Old, true
	if err := w.run(ctx, Mutate, Validate); err != nil {
		return nil, err
	}
	result, err := w.settle(ctx, w.Old)
	if err == nil {
		request.Warn(ctx, fmt.Sprintf("%s is unreadable, so its deletion waits for no finalizer", w.record.Key))
	}
	return result, err
}

func (w *Write) mark() {
	w.Marked = w.Old.DeepCopy()
	if w.Marked.GetDeletionTimestamp() == nil {
		w.Marked.SetDeletionTimestamp(new(metav1.NewTime(w.View.registry.now())))
		w.Marked.SetDeletionGracePeriodSeconds(new(int64(0)))
		if generation := w.Marked.GetGeneration(); generation > 0 {
			w.Marked.SetGeneration(generation + 1)
		}
	}
	wanted, stated := collectorFinalizer(w.DeleteOptions)
	if !stated || w.Ref.Version.Resource.Conventions.NoGarbageCollection {
		return
	}
	finalizers := slices.DeleteFunc(w.Marked.GetFinalizers(), func(f string) bool { return f != wanted && isCollectorFinalizer(f) })
	if wanted != "" && !slices.Contains(finalizers, wanted) {
		finalizers = append(finalizers, wanted)
	}
	if len(finalizers) == 0 {
		finalizers = nil
	}
	w.Marked.SetFinalizers(finalizers)
}

// collectorFinalizer returns the finalizer by which the garbage collector learns
// the propagation policy, if the options state one. Background needs none.
func collectorFinalizer(del *metav1.DeleteOptions) (finalizer string, stated bool) {
	if orphan := del.OrphanDependents; orphan != nil { //nolint:staticcheck // old clients still send it
		if *orphan {
			return metav1.FinalizerOrphanDependents, true
		}
		return "", true
	}
	if del.PropagationPolicy == nil {
		return "", false
	}
	switch *del.PropagationPolicy {
	case metav1.DeletePropagationOrphan:
		return metav1.FinalizerOrphanDependents, true
	case metav1.DeletePropagationForeground:
		return metav1.FinalizerDeleteDependents, true
	default:
		return "", true
	}
}

func isCollectorFinalizer(name string) bool {
	return name == metav1.FinalizerOrphanDependents || name == metav1.FinalizerDeleteDependents
}
