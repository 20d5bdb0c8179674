package gc

import (
	"context"
	"errors"
	"iter"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/store"
)

// object is an object's place and metadata, which is all that the collector reads.
type object struct {
	key        store.Key
	apiVersion string
	*metav1.ObjectMeta
}

// read returns the object at key, or nil.
func (c *Collector) read(ctx context.Context, key store.Key) (*object, error) {
	record, err := c.store.Get(ctx, key)
	if missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	meta, err := registry.MetadataOf(record)
	if err != nil {
		return nil, err
	}
	return &object{key, record.Schema, meta}, nil
}

// missing allows for a reference that makes no valid key.
func missing(err error) bool {
	return errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrInvalid) || errors.Is(err, store.ErrTooLarge)
}

func (c *Collector) dependents(ctx context.Context, owner types.UID) iter.Seq2[store.IndexHit, error] {
	return controller.Scan(ctx, c.store, registry.IndexOwner, string(owner), string(owner))
}

func deletedWith(meta *metav1.ObjectMeta, finalizer string) bool {
	return meta.DeletionTimestamp != nil && slices.Contains(meta.Finalizers, finalizer)
}

// inForeground reports whether an object waits for its dependents to go. Where
// it has both finalizers, orphaning wins: it is the one that destroys nothing.
func inForeground(meta *metav1.ObjectMeta) bool {
	return deletedWith(meta, metav1.FinalizerDeleteDependents) && !deletedWith(meta, metav1.FinalizerOrphanDependents)
}

// standing is what an owner reference means for the dependent.
type standing int

const (
	// holds says that the owner exists, or cannot be shown not to.
	holds standing = iota
	// waits says that the owner is being deleted in the foreground.
	waits
	// gone says that there is no object of that name and UID.
	gone
)

// owner follows one of dependent's references. It returns the owner if it found it.
func (c *Collector) owner(ctx context.Context, dependent *object, ref *metav1.OwnerReference) (standing, *object, error) {
	home, err := c.homeOf(ctx, schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind())
	// A reference names no namespace: the owner is in the dependent's or in none.
	if err != nil || home.Collection == "" || home.Namespaced && dependent.Namespace == "" {
		return holds, nil, err
	}
	key := store.Key{Collection: home.Collection, ID: ref.Name}
	if home.Namespaced {
		key.ID = registry.ID(dependent.Namespace, ref.Name)
	}
	switch owner, err := c.read(ctx, key); {
	case err != nil:
		return holds, nil, err
	case owner == nil || owner.UID != ref.UID:
		return gone, nil, nil
	case inForeground(owner.ObjectMeta):
		return waits, owner, nil
	default:
		return holds, owner, nil
	}
}

// homeOf says where the objects of a kind are stored. It names no collection if
// the kind is virtual or unknown.
func (c *Collector) homeOf(ctx context.Context, kind schema.GroupKind) (home, error) {
	table := c.catalog.Table()
	if r := table.Kind(kind); r != nil && r.Collection != "" {
		return home{r.Collection, r.Namespaced}, nil
	}
	h, err := c.retiredHome(ctx, kind)
	if missing(err) {
		c.postpone(table)
		return home{}, nil
	}
	return h, err
}

// treatment says whether the collector may touch the objects of a collection,
// and whether that is known yet.
func (c *Collector) treatment(collection string) (collected, known bool) {
	table := c.catalog.Table()
	r := table.Collection(collection)
	if r == nil {
		c.postpone(table)
		return false, false
	}
	return !r.Conventions.NoGarbageCollection, true
}
