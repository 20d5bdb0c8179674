package gc

import (
	"context"
	"iter"

	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/store"
)

// review finds all the work that there is, without the help of a watch.
func (c *Collector) review(ctx context.Context) error {
	retired, err := c.retiredKinds(ctx)
	if err != nil {
		return err
	}
	c.blocked.Clear()
	for hit, err := range controller.Scan(ctx, c.store, registry.IndexDeleting, "", "") {
		if err != nil {
			return err
		}
		c.queue.Add(task{Object: hit.Key})
	}
	err = controller.Each(c.suspects(ctx), func(key store.Key) error {
		err := c.examine(ctx, key)
		if err != nil && len(retired) == 0 {
			c.queue.Add(task{Object: key})
			return nil
		}
		return err // a retired kind must be remembered until nothing needs it
	})
	if err != nil {
		return err
	}
	return c.forgetKinds(ctx, retired)
}

// suspects yields the dependents that may have lost an owner. The index keeps
// those of one owner together, so that it reads just one of them per namespace
// where the owner is alive.
func (c *Collector) suspects(ctx context.Context) iter.Seq2[store.Key, error] {
	type family struct{ owner, namespace string }
	return func(yield func(store.Key, error) bool) {
		var sound family
		for hit, err := range controller.Scan(ctx, c.store, registry.IndexOwner, "", "") {
			if err != nil {
				yield(store.Key{}, err)
				return
			}
			namespace, _ := registry.SplitID(hit.Key.ID)
			if f := (family{hit.Value, namespace}); f == sound || c.ownerLives(ctx, hit) {
				sound = f
			} else if !yield(hit.Key, nil) {
				return
			}
		}
	}
}

// ownerLives reports whether an entry of the owner index certainly leads to an
// owner that exists and does not wait. Errors are left for examine to meet.
func (c *Collector) ownerLives(ctx context.Context, hit store.IndexHit) bool {
	dependent, err := c.read(ctx, hit.Key)
	if err != nil || dependent == nil {
		return false
	}
	for _, ref := range dependent.OwnerReferences {
		if ref.UID == types.UID(hit.Value) {
			standing, owner, _ := c.owner(ctx, dependent, &ref)
			return owner != nil && standing == holds
		}
	}
	return false
}
