package reconcile

import (
	"context"
	"errors"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/internal/work"
	"github.com/outrigger-project/outrigger/store"
)

// feed queues every object of a resource, and then those that change, until ctx ends.
func (r *Reconciler) feed(ctx context.Context, resource *catalog.Resource, queue *work.Queue[store.Key]) {
	for ctx.Err() == nil {
		r.persist(ctx, resource, func(ctx context.Context, resource *catalog.Resource) error {
			all := store.Range{Collection: resource.Collection}
			listed, err := r.queueAll(ctx, all, queue)
			if err != nil {
				return err
			}
			if resource.Hooks.Resync > 0 {
				var stop context.CancelFunc
				ctx, stop = context.WithTimeout(ctx, resource.Hooks.Resync)
				defer stop()
			}
			// A resync and a gap in history both call for a new start.
			if err := r.queueChanges(ctx, all, listed, queue); ctx.Err() == nil && !errors.Is(err, store.ErrExpired) {
				return err
			}
			return nil
		})
	}
}

func (r *Reconciler) queueAll(ctx context.Context, all store.Range, queue *work.Queue[store.Key]) (store.Version, error) {
	query := store.Query{Range: all}
	for more := true; more; more = query.After != "" {
		page, err := r.store.List(ctx, query)
		if err != nil {
			return 0, err
		}
		for _, record := range page.Records {
			queue.Add(record.Key)
		}
		query.At, query.After = page.Version, page.Next
	}
	return query.At, nil
}

func (r *Reconciler) queueChanges(ctx context.Context, all store.Range, after store.Version, queue *work.Queue[store.Key]) error {
	watcher, err := r.store.Watch(ctx, all, after)
	if err != nil {
		return err
	}
	defer watcher.Close()
	for {
		changes, err := watcher.Next(ctx)
		if err != nil {
			return err
		}
		for _, change := range changes {
			if matters(change) {
				queue.Add(change.Key)
			}
		}
	}
}

// matters reports whether a change goes beyond what reconciling itself writes.
// A removal does, since it ends the object's backoff.
func matters(change *store.Event) bool {
	if change.Old == nil || change.New == nil {
		return true
	}
	before, err1 := object.Decode(change.Old.Body)
	after, err2 := object.Decode(change.New.Body)
	if err1 != nil || err2 != nil {
		return true
	}
	return !object.EqualExcept(before, after, "status", "metadata") ||
		!object.EqualExcept(object.Metadata(before), object.Metadata(after), "managedFields", "finalizers")
}
