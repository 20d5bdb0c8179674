// Package reconcile calls the Reconcile and Finalize hooks of stored resources,
// and records what came of them. Each kind has a queue and workers of its own,
// so one that is stuck delays no other.
package reconcile

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/internal/work"
	"github.com/outrigger-project/outrigger/store"
)

const (
	workersPerKind = 4
	callTimeout    = time.Minute
)

// Reconciler serves whichever resources are in the catalog.
type Reconciler struct {
	store    store.Store
	catalog  *catalog.Catalog
	registry *registry.Registry
	log      *slog.Logger
}

// New returns a Reconciler, and has reg keep the finalizer on the objects whose
// kind has a Finalize hook. It must be called before any write.
func New(st store.Store, cat *catalog.Catalog, reg *registry.Registry, log *slog.Logger) *Reconciler {
	reg.Use(registry.Prepare, keepFinalizer)
	return &Reconciler{store: st, catalog: cat, registry: reg, log: log}
}

// Run works until ctx ends, and returns nil once the hooks in progress have returned.
func (r *Reconciler) Run(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()

	// A queue outlasts its resource, so that the hooks of two revisions never
	// meet on one object.
	queues := map[string]*work.Queue[store.Key]{}
	queueOf := func(collection string) *work.Queue[store.Key] {
		if queues[collection] == nil {
			queue := work.New(work.Config[store.Key]{Name: "reconcile", Workers: workersPerKind, Log: r.log, Handle: r.handle})
			running.Go(func() { _ = queue.Run(ctx) }) // it never fails
			queues[collection] = queue
		}
		return queues[collection]
	}

	followed := map[*catalog.Resource]context.CancelFunc{}
	for ctx.Err() == nil {
		table := r.catalog.Table()
		for resource, stop := range followed {
			if table.Collection(resource.Collection) != resource {
				stop()
				delete(followed, resource)
			}
		}
		for _, resource := range table.Resources() {
			if followed[resource] != nil || !resource.OwnsCollection() {
				continue
			}
			ctx, stop := context.WithCancel(ctx)
			followed[resource] = stop
			if resource.Hooks.Reconcile != nil || resource.Hooks.Finalize != nil {
				queue := queueOf(resource.Collection)
				running.Go(func() { r.feed(ctx, resource, queue) })
			} else if resource.Source.Origin != catalog.BuiltIn {
				running.Go(func() {
					defer stop()
					r.persist(ctx, resource, r.release)
				})
			}
		}
		select {
		case <-table.Replaced():
		case <-ctx.Done():
		}
	}
	return nil
}

// persist repeats a job that needs the store until it succeeds or ctx ends.
func (r *Reconciler) persist(ctx context.Context, resource *catalog.Resource, job func(context.Context, *catalog.Resource) error) {
	for pause := time.Second; ; pause = min(2*pause, time.Minute) {
		err := job(ctx, resource)
		if err == nil || ctx.Err() != nil {
			return
		}
		r.log.Warn("cannot look for objects to reconcile, and will try again", "resource", resource.Collection, "error", err)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}
