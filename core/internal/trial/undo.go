package trial

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/reconcile"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/services"
	"github.com/outrigger-project/outrigger/store"
)

const serviceCollection = "services"

// undo takes back one change, in a view.
type undo struct {
	*Object
	*image
	// bare drops the status and the finalizers that controllers have written during the
	// trial. Those can grow without bound, and change without pause. What is left is known
	// to fit, and the lock keeps it as it is.
	bare bool
}

func (u undo) in(ctx context.Context, v *registry.View) error {
	record, current, err := load(ctx, v, u.key())
	if err != nil {
		return err
	}
	if u.bare && current != nil {
		record.Version = store.Present
	}
	var restored *unstructured.Unstructured
	like := u.header()
	switch {
	case u.Body != nil:
		if restored, err = decode(u.Body); err != nil {
			return err
		}
		if current != nil && u.carryOver(restored, current) && record.Fingerprint != like.Fingerprint {
			like.Fingerprint = 0 // its parts were written under different schemas
		}
	case current != nil:
		restored, like = u.markDeleted(current.DeepCopy()), record.Header
	}
	if u.Collection == serviceCollection {
		if err := services.Release(ctx, v, current, restored); err != nil {
			return err
		}
	}
	if restored == nil {
		v.Remove(record.Key, record.Version)
		return nil
	}
	return v.Restore(ctx, record, restored, like)
}

// load returns what is at key. If that is nothing readable, there is no object, and the
// record has only the condition on which it can be replaced.
func load(ctx context.Context, v *registry.View, key store.Key) (*store.Record, *unstructured.Unstructured, error) {
	record, err := v.Get(ctx, key)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return &store.Record{Key: key, Version: store.Absent}, nil, nil
	case isLost(err):
		return &store.Record{Key: key, Version: store.Present}, nil, nil
	case err != nil:
		return nil, nil, err
	}
	obj, err := decode(record.Body)
	return record, obj, err
}

// carryOver gives restored what has rightly happened to its object during the trial. It
// reports whether that includes the status.
func (u undo) carryOver(restored, current *unstructured.Unstructured) bool {
	// A generation never goes back, or a condition about the trial's could pass for current.
	if generation := current.GetGeneration(); generation != restored.GetGeneration() {
		restored.SetGeneration(generation + 1)
	}
	if u.bare {
		return false
	}
	present := current.GetFinalizers()
	taken := without(u.Finalizers, present)
	kept := without(restored.GetFinalizers(), taken)
	restored.SetFinalizers(append(kept, without(without(present, u.Finalizers), kept)...))

	if !u.OwnStatus || restored.GetAPIVersion() != current.GetAPIVersion() {
		return false
	}
	delete(restored.Object, "status")
	if status, ok := current.Object["status"]; ok {
		restored.Object["status"] = status
	}
	ofStatus := func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource == "status" }
	ofContent := func(entry metav1.ManagedFieldsEntry) bool { return !ofStatus(entry) }
	if managers := append(slices.DeleteFunc(restored.GetManagedFields(), ofStatus), slices.DeleteFunc(current.GetManagedFields(), ofContent)...); len(managers) > 0 {
		restored.SetManagedFields(managers)
	}
	return true
}

// markDeleted returns nil for a created object that can go at once. One that a plugin or
// a controller has acted on stays, as deleted, until they have undone that.
func (u undo) markDeleted(obj *unstructured.Unstructured) *unstructured.Unstructured {
	finalizers := slices.DeleteFunc(obj.GetFinalizers(), func(name string) bool {
		return name != reconcile.Finalizer && (u.bare || slices.Contains(u.Finalizers, name))
	})
	if len(finalizers) == 0 && !outlastsDeletion(u.Collection, nil) {
		return nil
	}
	obj.SetFinalizers(without(finalizers, nil))
	if u.bare {
		obj.SetManagedFields(nil)
		if u.OwnStatus {
			delete(obj.Object, "status")
		}
	}
	obj.SetDeletionTimestamp(new(metav1.NewTime(time.Now())))
	obj.SetDeletionGracePeriodSeconds(new(int64(0)))
	if generation := obj.GetGeneration(); generation > 0 {
		obj.SetGeneration(generation + 1)
	}
	if u.Collection == namespaces {
		obj.Object["status"] = map[string]any{"phase": string(corev1.NamespaceTerminating)}
	}
	return obj
}

// outlastsDeletion reports whether even a bare revert only marks a created object.
func outlastsDeletion(collection string, finalizers []string) bool {
	return collection == namespaces || slices.Contains(finalizers, reconcile.Finalizer)
}

// without returns the names that are not among others, or nil.
func without(names, others []string) (rest []string) {
	for _, name := range names {
		if !slices.Contains(others, name) {
			rest = append(rest, name)
		}
	}
	return rest
}
