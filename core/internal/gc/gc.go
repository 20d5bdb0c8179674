// Package gc is the garbage collector. It deletes objects whose owners are gone,
// and carries out foreground and orphan deletions.
//
// It builds no graph. The owner index leads from a UID to the dependents, their
// references lead back, and every decision is made from the store as it is then.
// So there is nothing to lose in a crash.
package gc

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/internal/work"
	"github.com/outrigger-project/outrigger/store"
)

// Collector is the garbage collector.
type Collector struct {
	store    store.Store
	catalog  *catalog.Catalog
	registry *registry.Registry
	queue    *work.Queue[task]

	// blocked maps the UID of each owner that waits for dependents to its key.
	blocked sync.Map
	// postponed says that some work waits for a kind to enter the catalog.
	postponed atomic.Bool
}

// task asks for a look at one object, or at the dependents of one owner. The
// zero task asks for a review of everything.
type task struct {
	Object store.Key
	Owner  types.UID
}

// New returns a collector, and adds its stage to reg.
func New(st store.Store, cat *catalog.Catalog, reg *registry.Registry, log *slog.Logger) *Collector {
	c := &Collector{store: st, catalog: cat, registry: reg}
	c.queue = work.New(work.Config[task]{Name: "garbage collector", Workers: 8, Log: log, Handle: c.handle})
	reg.Use(registry.Settle, c.retireKind)
	return c
}

// Run collects garbage until ctx ends.
func (c *Collector) Run(ctx context.Context) error {
	resync := func(context.Context) error {
		c.queue.Add(task{})
		return nil
	}
	return controller.Run(ctx, c.queue.Run, controller.OnChange(c.store, resync, c.changed), controller.OnTable(c.catalog, c.resume))
}

func (c *Collector) handle(ctx context.Context, t task) error {
	switch {
	case t.Owner != "":
		return controller.Each(c.dependents(ctx, t.Owner), func(hit store.IndexHit) error {
			// One that fails gets a backoff of its own.
			if c.examine(ctx, hit.Key) != nil {
				c.queue.Add(task{Object: hit.Key})
			}
			return nil
		})
	case t.Object != store.Key{}:
		return c.examine(ctx, t.Object)
	}
	return c.review(ctx)
}

// changed reads only headers, unless the object is deleted.
func (c *Collector) changed(e *store.Event) {
	before := ownersOf(e.Old)
	for _, uid := range before {
		if key, ok := c.blocked.Load(uid); ok {
			c.queue.Add(task{Object: key.(store.Key)}) //nolint:forcetypeassert // only keys are stored
		}
	}
	switch {
	case e.New == nil:
		uid := controller.UID(e.Old)
		c.blocked.Delete(uid)
		c.queue.Add(task{Owner: uid}) // if the record was damaged, that is a review
		if e.Key.Collection == catalog.Definitions {
			c.queue.Add(task{})
		}
	case controller.Deleting(e.New):
		c.queue.Add(task{Object: e.Key})
		if meta, err := registry.MetadataOf(e.New); err == nil && inForeground(meta) {
			c.queue.Add(task{Owner: meta.UID})
		}
	case !slices.Equal(before, ownersOf(e.New)):
		c.queue.Add(task{Object: e.Key})
	}
}

// postpone has everything reviewed once the catalog is no longer at table.
func (c *Collector) postpone(table *catalog.Table) {
	c.postponed.Store(true)
	if c.catalog.Table() != table {
		c.resume()
	}
}

func (c *Collector) resume() {
	if c.postponed.Swap(false) {
		c.queue.Add(task{})
	}
}

func ownersOf(record *store.Record) []types.UID {
	if record == nil {
		return nil
	}
	var owners []types.UID
	for _, entry := range record.Indexes {
		if entry.Index == registry.IndexOwner {
			owners = append(owners, types.UID(entry.Value))
		}
	}
	return owners
}
