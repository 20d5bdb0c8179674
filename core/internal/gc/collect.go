package gc

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/store"
)

var errChanged = errors.New("the object changed meanwhile")

// examine does what is due for the object at key. Each write depends on the
// version that was read, so a change in between makes it start over.
func (c *Collector) examine(ctx context.Context, key store.Key) error {
	var failure error
	for tried := ""; ; {
		obj, err := c.read(ctx, key)
		if err != nil || obj == nil {
			return err
		}
		if obj.ResourceVersion == tried {
			return fmt.Errorf("collect %s: %w", key, failure)
		}
		if failure = c.act(ctx, obj); failure == nil {
			return nil
		}
		if !apierrors.IsConflict(failure) && !apierrors.IsNotFound(failure) && !errors.Is(failure, errChanged) {
			return fmt.Errorf("collect %s: %w", key, failure)
		}
		tried = obj.ResourceVersion
	}
}

func (c *Collector) act(ctx context.Context, obj *object) error {
	switch collected, known := c.treatment(obj.key.Collection); {
	case !known:
		return nil
	case inForeground(obj.ObjectMeta):
		return c.finishForeground(ctx, obj)
	case deletedWith(obj.ObjectMeta, metav1.FinalizerOrphanDependents):
		return c.finishOrphaning(ctx, obj)
	case collected && obj.DeletionTimestamp == nil:
		return c.collect(ctx, obj)
	}
	return nil
}

// collect deletes obj if no owner holds it, and else drops its references to the
// owners that do not.
func (c *Collector) collect(ctx context.Context, obj *object) error {
	var holding []metav1.OwnerReference
	awaited := false
	for _, ref := range obj.OwnerReferences {
		standing, _, err := c.owner(ctx, obj, &ref)
		if err != nil {
			return err
		}
		if standing == holds {
			holding = append(holding, ref)
		}
		awaited = awaited || standing == waits
	}
	switch len(holding) {
	case len(obj.OwnerReferences):
		return nil
	case 0:
		return c.delete(ctx, obj, awaited)
	}
	return c.edit(ctx, obj, func(meta *metav1.ObjectMeta) { meta.OwnerReferences = holding })
}

// delete leaves the policy to obj's own finalizers, unless an owner waits for
// it: that one waits for obj's dependents too.
func (c *Collector) delete(ctx context.Context, obj *object, awaited bool) error {
	ref, ok := controller.RefAsWritten(c.registry, obj.key, obj.apiVersion)
	if !ok {
		return registry.ErrUnknownResource
	}
	del := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &obj.UID, ResourceVersion: &obj.ResourceVersion}}
	if awaited {
		hits, err := c.store.Scan(ctx, store.IndexQuery{Index: registry.IndexOwner, Min: string(obj.UID), Max: string(obj.UID), Limit: 1})
		if err != nil {
			return err
		}
		if len(hits) > 0 {
			del.PropagationPolicy = new(metav1.DeletePropagationForeground)
		}
	}
	_, err := c.registry.Delete(ctx, ref, del, registry.Options{})
	return err
}

// edit changes obj's metadata, provided that obj is still as it was read.
func (c *Collector) edit(ctx context.Context, obj *object, change func(*metav1.ObjectMeta)) error {
	return c.registry.EditMetadata(ctx, obj.key, func(meta *metav1.ObjectMeta) error {
		if meta.ResourceVersion != obj.ResourceVersion {
			return errChanged
		}
		change(meta)
		return nil
	})
}

func (c *Collector) release(ctx context.Context, obj *object, finalizer string) error {
	return c.edit(ctx, obj, func(meta *metav1.ObjectMeta) {
		meta.Finalizers = slices.DeleteFunc(meta.Finalizers, func(f string) bool { return f == finalizer })
	})
}
