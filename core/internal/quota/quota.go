// Package quota enforces the object counts of ResourceQuotas. A quota's
// status.used is changed in the transaction that creates or removes an object,
// so it is exact, also under concurrent writes and after a crash.
package quota

import (
	"context"
	"log/slog"
	"strings"

	corev1 "k8s.io/api/core/v1"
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

func unchanged(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) { return obj, nil }

// Recount puts the quotas of a namespace right, in a view that has changed objects, or
// quotas, without passing the pipeline.
func (k *Keeper) Recount(ctx context.Context, v *registry.View, namespace string) error {
	// First, so that a quota which is made from now on makes the view start over.
	l, err := readLedger(ctx, v.Get, namespace)
	if err != nil {
		return err
	}
	v.Require(l.key, l.version)
	all := store.Range{Collection: quotas, Prefix: registry.ID(namespace, "")}
	for op := range v.Pending(all) {
		if op.Action == store.Delete {
			l.update(v, strings.TrimPrefix(op.Key.ID, all.Prefix), nil)
		}
	}
	var names []string
	if err := k.each(ctx, v, all, func(key store.Key, _ []byte) { names = append(names, strings.TrimPrefix(key.ID, all.Prefix)) }); err != nil {
		return err
	}
	for _, name := range names {
		ref := k.registry.Ref(corev1.Resource(quotas), namespace, name)
		if _, err := v.Update(ctx, ref, unchanged, registry.Options{SkipAdmission: true, SkipHooks: true}); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// lock spares the writers of one namespace from retrying each other's conflicts.
func lock(ctx context.Context, w *registry.Write) error {
	return w.View.Lock(ctx, "quota/"+w.Ref.Namespace)
}
