package quota

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/store"
)

// A deletion is committed with every quota that counts the object. The quotas of
// a namespace get half a transaction, so that they can never stand in its way.
const (
	maxOps   = store.MaxOps / 2
	maxBytes = store.MaxBytes / 2
)

// open enters a quota that is being written in the ledger, and counts its status
// afresh, whatever the writer had put there.
func (k *Keeper) open(ctx context.Context, w *registry.Write) error {
	if w.Ref.Version.Resource.Collection != quotas || isCharge(w) || w.Operation == installers.Delete && !w.Removes {
		return nil
	}
	if err := lock(ctx, w); err != nil {
		return err
	}
	var meters []meter
	if !w.Removes {
		q, err := native.Decode[corev1.ResourceQuota](w.Object)
		if err != nil {
			return err
		}
		limits := limitsOf(k.catalog.Table(), q)
		meters = limits.meters()
		warnOfIdle(ctx, w, q.Spec.Hard, limits)
		if err := checkRoom(ctx, w); err != nil {
			return err
		}
		if err := k.announce(ctx, w, meters); err != nil {
			return err
		}
		if err := k.fillStatus(ctx, w, q.Spec.Hard, limits); err != nil {
			return err
		}
	}
	l, err := readLedger(ctx, w.View.Get, w.Ref.Namespace)
	if err == nil {
		l.update(w.View, w.Ref.Name, meters)
	}
	return err
}

// warnOfIdle tells a quota's author which of its names limit nothing.
func warnOfIdle(ctx context.Context, w *registry.Write, hard corev1.ResourceList, limits limits) {
	if w.Options.SkipAdmission || w.Subresource != "" {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(hard)) {
		if limits[name] == "" {
			request.Warn(ctx, fmt.Sprintf("spec.hard[%s] limits nothing: this server counts only objects, node ports and load balancers, in quotas without scopes", name))
		}
	}
}

// announce commits new meters to the ledger before they are read, which makes the
// writes in flight start over and find them. If the quota is then not stored,
// the ledger merely lists too much.
func (k *Keeper) announce(ctx context.Context, w *registry.Write, meters []meter) error {
	if w.DryRun {
		return nil
	}
	l, err := readLedger(ctx, k.store.Get, w.Ref.Namespace)
	if err != nil {
		return err
	}
	all := slices.Concat(l.watched[w.Ref.Name], meters)
	slices.Sort(all)
	if l.set(w.Ref.Name, slices.Compact(all)) {
		if l.version, err = k.store.Commit(ctx, []store.Op{{Action: store.Put, Key: l.key, If: l.version, Value: l.value()}}); err != nil {
			return fmt.Errorf("announce quota: %w", err)
		}
	}
	w.View.Require(l.key, l.version)
	return nil
}

func (k *Keeper) fillStatus(ctx context.Context, w *registry.Write, hard corev1.ResourceList, limits limits) error {
	used, err := k.measure(ctx, w.View, w.Ref.Namespace, limits.meters())
	if err != nil {
		return err
	}
	if w.Operation == installers.Create {
		used.add(countPrefix+quotas, 1) // itself
	}
	status := corev1.ResourceQuotaStatus{Hard: hard, Used: corev1.ResourceList{}}
	for name := range hard {
		status.Used[name] = quantity(used[limits[name]])
	}
	w.Object.Object["status"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&status)
	return err
}

func quantity(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.DecimalSI) }

func checkRoom(ctx context.Context, w *registry.Write) error {
	if w.Options.SkipAdmission {
		return nil
	}
	l, err := readLedger(ctx, w.View.Get, w.Ref.Namespace)
	if err != nil {
		return err
	}
	body, err := json.Marshal(w.Object.Object)
	if err != nil {
		return err
	}
	// Labels are stored twice, and a new quota's status is yet to come.
	ops, size := 1+len(w.Object.GetOwnerReferences()), 3*len(body)
	delete(l.watched, w.Ref.Name)
	for name := range l.watched {
		if record, err := w.View.Get(ctx, quotaKey(w.Ref.Namespace, name)); err == nil {
			ops, size = ops+1+len(record.Indexes), size+len(record.Body)+len(record.Labels)
		}
	}
	if ops > maxOps || size > maxBytes {
		return apierrors.NewForbidden(w.Resource.GroupResource(), w.Ref.Name,
			errors.New("the quotas of this namespace would be too many or too large to update together; merge or shorten them"))
	}
	return nil
}

func quotaKey(namespace, name string) store.Key {
	return store.Key{Collection: quotas, ID: registry.ID(namespace, name)}
}
