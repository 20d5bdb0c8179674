package namespaces

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/internal/work"
	"github.com/outrigger-project/outrigger/store"
)

// settleTime gathers the changes in a namespace into one pass over it.
const settleTime = 100 * time.Millisecond

// errNotDeleting ends work on a namespace that is gone, or was made anew.
var errNotDeleting = errors.New("the namespace is not being deleted")

// Deleter empties deleted namespaces, and then lets them go.
type Deleter struct {
	store    store.Store
	catalog  *catalog.Catalog
	registry *registry.Registry
	now      func() time.Time
	queue    *work.Queue[string]

	mu          sync.Mutex
	terminating map[string]bool
}

// NewDeleter returns a Deleter that dates conditions by now.
func NewDeleter(st store.Store, cat *catalog.Catalog, reg *registry.Registry, now func() time.Time, log *slog.Logger) *Deleter {
	d := &Deleter{store: st, catalog: cat, registry: reg, now: now, terminating: map[string]bool{}}
	d.queue = work.New(work.Config[string]{Name: "namespace deletion", Workers: 4, Log: log, Handle: d.handle})
	return d
}

// Run deletes namespaces until ctx ends.
func (d *Deleter) Run(ctx context.Context) error {
	return controller.Run(ctx, d.queue.Run, controller.OnChange(d.store, d.resync, d.changed), controller.OnTable(d.catalog, d.retryAll))
}

func (d *Deleter) resync(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	clear(d.terminating)
	for hit, err := range controller.Scan(ctx, d.store, registry.IndexDeleting, collection, collection) {
		if err != nil {
			return err
		}
		d.terminating[hit.Key.ID] = true
		d.queue.Add(hit.Key.ID)
	}
	return nil
}

func (d *Deleter) retryAll() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for name := range d.terminating {
		d.queue.AddAfter(name, settleTime)
	}
}

// changed ignores updates of a terminating namespace itself. Those are mostly
// its conditions, and a failure that they report must wait for its backoff.
func (d *Deleter) changed(e *store.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch namespace, name := registry.SplitID(e.Key.ID); {
	case d.terminating[namespace]:
		d.queue.AddAfter(namespace, settleTime)
	case e.Key.Collection != collection:
	case !controller.Deleting(e.New):
		delete(d.terminating, name)
	case !controller.Deleting(e.Old):
		d.terminating[name] = true
		d.queue.Add(name)
	}
}

func (d *Deleter) handle(ctx context.Context, name string) error {
	record, err := d.store.Get(ctx, keyOf(name))
	if errors.Is(err, store.ErrNotFound) || err == nil && !controller.Deleting(record) {
		return nil
	} else if err != nil {
		return err
	}
	p := &pass{Deleter: d, name: name, uid: controller.UID(record), left: newRemains()}
	if err = p.empty(ctx); err == nil {
		err = p.report(ctx)
	}
	if errors.Is(err, errNotDeleting) {
		return nil
	}
	return errors.Join(err, p.left.failure())
}
