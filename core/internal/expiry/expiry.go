// Package expiry deletes the objects of resources that have a TTL, once they
// have not been written for that long. Between deletions it sleeps.
package expiry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/internal/work"
	"github.com/outrigger-project/outrigger/store"
)

// auditDelay keeps a busy server from auditing after every sweep.
const auditDelay = time.Minute

// Reaper deletes expired objects.
type Reaper struct {
	store    store.Store
	catalog  *catalog.Catalog
	registry *registry.Registry
	now      func() time.Time
	queue    *work.Queue[task]
}

type task struct {
	Step step
	// A purge takes the objects of Collection that were written by UpTo.
	Collection string
	UpTo       store.Version
}

type step string

const (
	sweep step = "sweep"
	audit step = "audit"
	purge step = "purge"
)

// New returns a reaper that reads the wall clock from now, as reg does. It waits
// on the monotonic clock.
func New(st store.Store, cat *catalog.Catalog, reg *registry.Registry, now func() time.Time, log *slog.Logger) *Reaper {
	r := &Reaper{store: st, catalog: cat, registry: reg, now: now}
	r.queue = work.New(work.Config[task]{Name: "expiry", Log: log, Handle: r.handle})
	return r
}

// Run deletes objects as they expire, until ctx ends.
func (r *Reaper) Run(ctx context.Context) error {
	wake := func() { r.queue.Add(task{Step: sweep}) }
	resync := func(context.Context) error {
		wake()
		return nil
	}
	return controller.Run(ctx, r.queue.Run, controller.OnChange(r.store, resync, r.changed), controller.OnTable(r.catalog, wake))
}

func (r *Reaper) changed(e *store.Event) {
	if e.New == nil {
		return
	}
	for _, entry := range e.New.Indexes {
		if entry.Index == registry.IndexExpiry {
			// The clock may have been stepped back since the write.
			r.queue.AddAfter(task{Step: sweep}, min(r.until(entry.Value), r.ttl(e.Key.Collection)+time.Second))
		}
	}
}

func (r *Reaper) handle(ctx context.Context, t task) error {
	switch t.Step {
	case audit:
		return r.audit(ctx)
	case purge:
		return r.purge(ctx, t.Collection, t.UpTo)
	default:
		return r.sweep(ctx)
	}
}

// sweep deletes what is due, and sets the time of the next sweep.
func (r *Reaper) sweep(ctx context.Context) error {
	r.queue.AddAfter(task{Step: audit}, auditDelay)
	now := r.now()
	next, err := r.store.Scan(ctx, store.IndexQuery{Index: registry.IndexExpiry, Min: registry.ExpiryValue(now), Limit: 1})
	if err != nil {
		return err
	}
	if len(next) > 0 {
		r.queue.AddAfter(task{Step: sweep}, r.until(next[0].Value))
	}
	due := controller.Scan(ctx, r.store, registry.IndexExpiry, "", registry.ExpiryValue(now.Add(-time.Second)))
	return controller.Each(due, func(hit store.IndexHit) error {
		entry := store.IndexEntry{Index: registry.IndexExpiry, Value: hit.Value}
		return r.delete(ctx, hit.Key, func(record *store.Record) bool { return slices.Contains(record.Indexes, entry) })
	})
}

// audit looks for objects whose end lies more than a TTL ahead, as it does after
// the clock was stepped back. Which of the two times is the wrong one cannot be
// told, so they get one more TTL, on the monotonic clock.
func (r *Reaper) audit(ctx context.Context) error {
	shortest := time.Duration(0)
	for _, resource := range r.catalog.Table().Resources() {
		if resource.TTL > 0 && (shortest == 0 || resource.TTL < shortest) {
			shortest = resource.TTL
		}
	}
	version, err := r.store.Version(ctx)
	if err != nil || shortest == 0 {
		return err
	}
	for hit, err := range controller.Scan(ctx, r.store, registry.IndexExpiry, registry.ExpiryValue(r.now().Add(shortest)), "") {
		if err != nil {
			return err
		}
		if ttl := r.ttl(hit.Key.Collection); ttl > 0 && r.until(hit.Value) > ttl+time.Second {
			r.queue.AddAfter(task{Step: purge, Collection: hit.Key.Collection, UpTo: version}, ttl)
		}
	}
	return nil
}

func (r *Reaper) purge(ctx context.Context, collection string, upTo store.Version) error {
	return controller.Each(controller.Scan(ctx, r.store, registry.IndexExpiry, "", ""), func(hit store.IndexHit) error {
		if hit.Key.Collection != collection {
			return nil
		}
		return r.delete(ctx, hit.Key, func(record *store.Record) bool { return record.Version <= upTo })
	})
}

// delete deletes the object at key if its record has expired, and is not written
// meanwhile. Objects whose resource is absent wait for its return.
func (r *Reaper) delete(ctx context.Context, key store.Key, expired func(*store.Record) bool) error {
	if r.ttl(key.Collection) == 0 {
		return nil
	}
	record, err := r.store.Get(ctx, key)
	if err == nil && expired(record) {
		ref, ok := controller.RefAsWritten(r.registry, key, record.Schema)
		if !ok {
			return nil
		}
		unchanged := &metav1.Preconditions{ResourceVersion: new(record.Version.String())}
		_, err = r.registry.Delete(ctx, ref, metav1.DeleteOptions{Preconditions: unchanged}, registry.Options{SkipAdmission: true})
	}
	if err == nil || errors.Is(err, store.ErrNotFound) || apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return fmt.Errorf("expire %s: %w", key, err)
}

func (r *Reaper) ttl(collection string) time.Duration {
	if resource := r.catalog.Table().Collection(collection); resource != nil {
		return resource.TTL
	}
	return 0
}

// until returns how long it is to the end of an index value's second.
func (r *Reaper) until(value string) time.Duration {
	seconds, _ := strconv.ParseInt(value, 10, 64) // the registry wrote it
	return time.Unix(seconds+1, 0).Sub(r.now())
}
