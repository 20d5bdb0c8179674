package crd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/store"
)

const (
	// maxSweeps bounds the collections that are being emptied at one time.
	maxSweeps = 4
	// sweepWidth is how many deletions of one sweep can share a commit.
	sweepWidth = 16
)

// cleanUp deletes a definition's objects, waits for their finalizers, and lets
// the definition go. Each report interrupts it, so it must be safe to repeat.
func (d *Definitions) cleanUp(ctx context.Context, def *definition) error {
	// Unless the catalog serves this definition, whatever lies in the collection
	// is someone else's.
	if resource := d.cfg.Catalog.Table().Collection(def.name); resource != nil && resource.Source == source(def.name) {
		if err := d.sweep(ctx, def, resource); err != nil {
			return errors.Join(err, d.report(ctx, def, terminating(v1.ConditionTrue, "InstanceDeletionFailed", "could not issue all deletes: "+err.Error())))
		}
		if err := d.awaitEmpty(ctx, def); err != nil {
			return fmt.Errorf("wait for the objects to go: %w", err)
		}
	}
	if def.pending.otherFinalizers {
		if err := d.report(ctx, def, terminating(v1.ConditionFalse, "InstanceDeletionCompleted", "removed all instances")); err != nil {
			return err
		}
	}
	return d.cfg.Registry.EditMetadata(ctx, key(def.name), func(meta *metav1.ObjectMeta) error {
		if meta.UID == def.uid {
			meta.Finalizers = slices.DeleteFunc(meta.Finalizers, func(f string) bool { return f == v1.CustomResourceCleanupFinalizer })
		}
		return nil
	})
}

// sweep asks for the deletion of every object.
func (d *Definitions) sweep(ctx context.Context, def *definition, resource *catalog.Resource) error {
	if err := d.sweeps.Acquire(ctx, 1); err != nil {
		return err
	}
	defer d.sweeps.Release(1)
	query := store.Query{Range: store.Range{Collection: def.name}, Match: notDeleting}
	for more := true; more; more = query.After != "" {
		page, err := d.cfg.Store.List(ctx, query)
		if err != nil {
			return err
		}
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(sweepWidth)
		for _, record := range page.Records {
			group.Go(func() error {
				return d.whileCurrent(ctx, def, func(v *registry.View) error { return deleteObject(ctx, v, resource, record) })
			})
		}
		for _, damaged := range page.Damaged {
			group.Go(func() error {
				return d.whileCurrent(ctx, def, func(v *registry.View) error { return deleteDamaged(ctx, v, damaged) })
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		query.After = page.Next
	}
	return nil
}

func notDeleting(_ string, h *store.Header) bool {
	return !slices.ContainsFunc(h.Indexes, func(e store.IndexEntry) bool { return e.Index == registry.IndexDeleting })
}

// whileCurrent commits build's work only if def has not changed, so that a late
// deletion cannot hit the objects of a new definition with the same name.
func (d *Definitions) whileCurrent(ctx context.Context, def *definition, build func(*registry.View) error) error {
	err := d.cfg.Registry.Transact(ctx, false, func(v *registry.View) error {
		v.Require(key(def.name), def.version)
		return build(v)
	})
	if apierrors.IsNotFound(err) || errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// deleteObject works in the version that the object was written in, since the
// conversion webhook is often uninstalled first.
func deleteObject(ctx context.Context, v *registry.View, resource *catalog.Resource, record *store.Record) error {
	ref := registry.Ref{Version: resource.Stored}
	ref.Namespace, ref.Name = registry.SplitID(record.Key.ID)
	if i := slices.IndexFunc(resource.All, func(v *catalog.Version) bool { return v.APIVersion == record.Schema }); i >= 0 {
		ref.Version = resource.All[i]
	}
	if _, err := v.Delete(ctx, ref, metav1.DeleteOptions{}, registry.Options{SkipAdmission: true}); err != nil {
		return fmt.Errorf("delete %s: %w", record.Key.ID, err)
	}
	return nil
}

func deleteDamaged(ctx context.Context, v *registry.View, key store.Key) error {
	if _, err := v.Get(ctx, key); !controller.Damaged(err) {
		return err
	}
	v.Remove(key, store.Present)
	return nil
}

// awaitEmpty returns once the objects' own finalizers have let them all go. None
// can be created meanwhile, so it is enough to count them down.
func (d *Definitions) awaitEmpty(ctx context.Context, def *definition) error {
	objects := store.Range{Collection: def.name}
	at, err := d.cfg.Store.Version(ctx)
	if err != nil {
		return err
	}
	left, err := d.cfg.Store.Count(ctx, store.Query{Range: objects, At: at})
	if err != nil || left == 0 {
		return err
	}
	if err := d.report(ctx, def, terminating(v1.ConditionTrue, "InstanceDeletionInProgress", "CustomResource deletion is in progress")); err != nil {
		return err
	}
	watcher, err := d.cfg.Store.Watch(ctx, objects, at)
	if err != nil {
		return err
	}
	defer watcher.Close()
	for left > 0 {
		events, err := watcher.Next(ctx)
		if err != nil {
			return err
		}
		for _, e := range events {
			if e.New == nil {
				left--
			}
		}
	}
	return nil
}

// report sets the Terminating condition, unless it has that reason already: a
// failure that goes on must not go on writing.
func (d *Definitions) report(ctx context.Context, def *definition, c condition) error {
	if def.pending.reason == c.Reason {
		return nil
	}
	ref := d.cfg.Registry.Ref(v1.Resource("customresourcedefinitions"), "", def.name)
	ref.Subresource = "status"
	_, err := d.cfg.Registry.Update(ctx, ref, func(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		obj.SetResourceVersion(def.version.String())
		return obj, edit(obj, func(crd *v1.CustomResourceDefinition) { apihelpers.SetCRDCondition(crd, c) })
	}, registry.Options{SkipAdmission: true})
	return err
}
