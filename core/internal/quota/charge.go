package quota

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/store"
)

// charge books a write to the quotas that watch it, or refuses it.
func (k *Keeper) charge(ctx context.Context, w *registry.Write) error {
	collection := w.Ref.Version.Resource.Collection
	moves := w.Operation == installers.Create || w.Removes || w.Operation == installers.Update && collection == services
	if !moves || w.Ref.Namespace == "" {
		return nil
	}
	l, err := readLedger(ctx, w.View.Get, w.Ref.Namespace)
	if err != nil {
		return err
	}
	var change usage
	if len(l.watched) > 0 {
		if change, err = changeOf(w); err != nil {
			return err
		}
	}
	if len(l.watchers(change)) > 0 {
		if err := lock(ctx, w); err != nil {
			return err
		}
		if l, err = readLedger(ctx, w.View.Get, w.Ref.Namespace); err != nil {
			return err
		}
	}
	w.View.Require(l.key, l.version)
	for _, name := range l.watchers(change) {
		if collection == quotas && name == w.Ref.Name {
			continue // open has counted it
		}
		if err := k.chargeQuota(ctx, w, l, name, change); err != nil {
			return err
		}
	}
	return nil
}

func (k *Keeper) chargeQuota(ctx context.Context, w *registry.Write, l *ledger, name string, change usage) error {
	key := quotaKey(w.Ref.Namespace, name)
	record, err := w.View.Get(ctx, key)
	var q corev1.ResourceQuota
	switch {
	case errors.Is(err, store.ErrNotFound):
		record, err = &store.Record{Version: store.Absent}, nil
	case controller.Damaged(err) && w.Removes:
		return nil
	case err == nil:
		err = json.Unmarshal(record.Body, &q)
	}
	if err != nil {
		return fmt.Errorf("read quota %q: %w", name, err)
	}
	limits := limitsOf(k.catalog.Table(), &q)
	w.View.Require(key, record.Version)
	l.update(w.View, name, limits.meters())
	if !change.touches(limits.meters()) {
		return nil
	}
	if err := limits.check(&q, change); err != nil && !w.Options.SkipAdmission {
		return apierrors.NewForbidden(w.Resource.GroupResource(), w.Ref.Name, err)
	}

	if q.Status.Used == nil {
		q.Status.Used = corev1.ResourceList{}
	}
	for resource, m := range limits {
		used := q.Status.Used[resource]
		q.Status.Used[resource] = quantity(max(used.Value()+change[m], 0))
	}
	ref := k.registry.Ref(corev1.Resource(quotas), w.Ref.Namespace, name)
	ref.Subresource = "status"
	charged := func(*unstructured.Unstructured) (*unstructured.Unstructured, error) { return native.Encode(&q) }
	if _, err := w.View.Update(ctx, ref, charged, registry.Options{SkipAdmission: true, SkipHooks: true}); err != nil {
		return fmt.Errorf("update quota %q: %w", name, err)
	}
	return nil
}

// isCharge recognizes chargeQuota's write of a quota. No client can skip admission.
func isCharge(w *registry.Write) bool { return w.Subresource == "status" && w.Options.SkipAdmission }

// check says, in Kubernetes' words, which limits change would exceed. What does
// not grow is let through, even where a limit is exceeded already.
func (l limits) check(q *corev1.ResourceQuota, change usage) error {
	var requested, used, limited []string
	for _, name := range slices.Sorted(maps.Keys(l)) {
		n, before, hard := change[l[name]], q.Status.Used[name], q.Spec.Hard[name]
		if n > 0 && hard.CmpInt64(before.Value()+n) < 0 {
			requested = append(requested, fmt.Sprintf("%s=%d", name, n))
			used = append(used, fmt.Sprintf("%s=%s", name, &before))
			limited = append(limited, fmt.Sprintf("%s=%s", name, &hard))
		}
	}
	if len(requested) == 0 {
		return nil
	}
	return fmt.Errorf("exceeded quota: %s, requested: %s, used: %s, limited: %s",
		q.Name, strings.Join(requested, ","), strings.Join(used, ","), strings.Join(limited, ","))
}
