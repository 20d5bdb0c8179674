package gc

import (
	"context"
	"slices"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/store"
)

// finishOrphaning takes the references to owner off its dependents, and then
// lets it go. A dependent whose kind is not installed holds it back, since that
// would otherwise be collected when its kind returns.
func (c *Collector) finishOrphaning(ctx context.Context, owner *object) error {
	var postponed atomic.Bool
	err := controller.Each(c.dependents(ctx, owner.UID), func(hit store.IndexHit) error {
		collected, known := c.treatment(hit.Key.Collection)
		if !known {
			postponed.Store(true)
		}
		if !collected {
			return nil
		}
		err := c.registry.EditMetadata(ctx, hit.Key, func(meta *metav1.ObjectMeta) error {
			meta.OwnerReferences = slices.DeleteFunc(meta.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == owner.UID })
			return nil
		})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
	if err != nil || postponed.Load() {
		return err
	}
	return c.release(ctx, owner, metav1.FinalizerOrphanDependents)
}

// finishForeground lets owner go once no dependent blocks it.
func (c *Collector) finishForeground(ctx context.Context, owner *object) error {
	c.blocked.Store(owner.UID, owner.key) // before the search, so that no change goes unnoticed
	for hit, err := range c.dependents(ctx, owner.UID) {
		if err != nil {
			return err
		}
		if blocks, err := c.blocks(ctx, hit.Key, owner); err != nil || blocks {
			return err
		}
	}
	c.blocked.Delete(owner.UID)
	return c.release(ctx, owner, metav1.FinalizerDeleteDependents)
}

// blocks reports whether owner must wait for the dependent at key.
func (c *Collector) blocks(ctx context.Context, key store.Key, owner *object) (bool, error) {
	if collected, known := c.treatment(key.Collection); known && !collected {
		return false, nil
	}
	dependent, err := c.read(ctx, key)
	if err != nil || dependent == nil {
		return false, err
	}
	waiters, err := c.waiters(ctx, dependent)
	if err != nil || !slices.ContainsFunc(waiters, func(w *object) bool { return w.key == owner.key }) {
		return false, err
	}
	if !inForeground(dependent.ObjectMeta) {
		return true, nil
	}
	// In a cycle, each would wait for the next for ever.
	cycle, err := c.waitsFor(ctx, dependent, owner)
	return !cycle, err
}

// waiters returns the owners whose deletion obj blocks.
func (c *Collector) waiters(ctx context.Context, obj *object) ([]*object, error) {
	var all []*object
	for _, ref := range obj.OwnerReferences {
		if ref.BlockOwnerDeletion == nil || !*ref.BlockOwnerDeletion {
			continue
		}
		standing, owner, err := c.owner(ctx, obj, &ref)
		if err != nil {
			return nil, err
		}
		if standing == waits {
			all = append(all, owner)
		}
	}
	return all, nil
}

// waitsFor reports whether a chain of foreground deletions leads from waiter
// down to obj.
func (c *Collector) waitsFor(ctx context.Context, waiter, obj *object) (bool, error) {
	seen := map[store.Key]bool{obj.key: true}
	for pending := []*object{obj}; len(pending) > 0 && !seen[waiter.key]; pending = pending[1:] {
		above, err := c.waiters(ctx, pending[0])
		if err != nil {
			return false, err
		}
		for _, owner := range above {
			if !seen[owner.key] {
				seen[owner.key], pending = true, append(pending, owner)
			}
		}
	}
	return seen[waiter.key], nil
}
