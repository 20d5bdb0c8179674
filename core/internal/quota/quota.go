// Package quota enforces the object counts of ResourceQuotas. A quota's
// status.used is changed in the transaction that creates or removes an object,
// so it is exact, also under concurrent writes and after a crash.
package quota

import (
	"context"
	"log/slog"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/internal/work"
	"github.com/outrigger-project/outrigger/store"
)

const (
	quotas   = "resourcequotas"
	services = "services"
)

// Keeper keeps the accounts of all quotas.
type Keeper struct {
	store    store.Store
	catalog  *catalog.Catalog
	registry *registry.Registry
	log      *slog.Logger
}

// New adds quotas to reg's pipeline. They hold from then on, with or without Run.
func New(st store.Store, cat *catalog.Catalog, reg *registry.Registry, log *slog.Logger) *Keeper {
	k := &Keeper{store: st, catalog: cat, registry: reg, log: log}
	// Both take the namespace's lock, which must not be held while a webhook runs.
	reg.Use(registry.Settle, k.open)
	reg.Use(registry.Settle, k.charge)
	return k
}

// Run counts anew at the start and after each change of the catalog, which can
// change what a quota's names stand for. It writes only what has become wrong.
func (k *Keeper) Run(ctx context.Context) error {
	queue := work.New(work.Config[struct{}]{Name: "quota", Log: k.log, Handle: k.recount})
	return controller.Run(ctx, queue.Run, controller.OnTable(k.catalog, func() { queue.Add(struct{}{}) }))
}

func (k *Keeper) recount(ctx context.Context, _ struct{}) error {
	unchanged := func(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) { return obj, nil }
	return controller.Each(controller.Records(ctx, k.store, store.Range{Collection: quotas}), func(record *store.Record) error {
		ref, ok := k.registry.RefAt(record.Key)
		if !ok {
			return registry.ErrUnknownResource
		}
		if _, err := k.registry.Update(ctx, ref, unchanged, registry.Options{SkipAdmission: true}); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	})
}

// lock spares the writers of one namespace from retrying each other's conflicts.
func lock(ctx context.Context, w *registry.Write) error {
	return w.View.Lock(ctx, "quota/"+w.Ref.Namespace)
}
