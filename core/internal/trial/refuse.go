package trial

import (
	"context"
	"errors"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/internal/apierr"
	"github.com/outrigger-project/outrigger/internal/changeset"
	"github.com/outrigger-project/outrigger/store"
)

const credential = "a credential must stay revocable at all times"

func refusal(why string) error {
	return apierr.New(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid,
		"cannot be put on trial, since "+why+"; change it in a set without one")
}

// CheckKind refuses an operation that no trial can have, whatever its object holds.
func CheckKind(r *catalog.Resource, deletes bool) error {
	r = r.Stored.Resource
	switch {
	case r.Group == "rbac.authorization.k8s.io", r.Group == "authorization.openshift.io":
		return refusal("access must stay revocable at all times")
	case r.Collection == "serviceaccounts", r.Group == "oauth.openshift.io", r.Group == "user.openshift.io":
		return refusal(credential)
	case r.Collection == definitions:
		return refusal("what a definition does to its objects cannot be taken back")
	case r.Collection == namespaces && deletes:
		return refusal("deleting a namespace destroys all that is in it")
	case r.Collection == "leases.coordination.k8s.io", r.TTL > 0:
		return refusal("it must be free to be renewed, and to expire")
	}
	return nil
}

// Check refuses a change that could not be taken back. The view must hold all of the set.
func (k *Keeper) Check(ctx context.Context, v *registry.View, c *Change, all []*Change) error {
	if !c.changed() {
		return nil
	}
	before := &unstructured.Unstructured{}
	if c.Before != nil {
		var err error
		if before, err = decode(c.Before.Body); err != nil {
			return err
		}
	}
	switch {
	case c.Before == nil && c.Outcome != changeset.Created:
		return refusal("it is unreadable")
	case c.Collection == "secrets" && (isToken(before) || isToken(c.After)):
		return refusal(credential)
	case before.GetDeletionTimestamp() != nil:
		return refusal("it is being deleted already")
	case c.Outcome == changeset.Deleting:
		return refusal("its finalizers would make the deletion final")
	case c.Outcome == changeset.Deleted:
		if owns, err := k.hasDependents(ctx, v, before, all); err != nil {
			return err
		} else if owns {
			return refusal("it has dependents that the set does not delete, whose collection would be final")
		}
	}
	return k.requireHomes(ctx, v, c)
}

func isToken(secret *unstructured.Unstructured) bool {
	return secret != nil && secret.Object["type"] == string(corev1.SecretTypeServiceAccountToken)
}

func (k *Keeper) hasDependents(ctx context.Context, v *registry.View, owner *unstructured.Unstructured, all []*Change) (bool, error) {
	entry := store.IndexEntry{Index: registry.IndexOwner, Value: string(owner.GetUID())}
	// The view can do away with no more dependents than it has operations.
	hits, err := k.cfg.Store.Scan(ctx, store.IndexQuery{Index: entry.Index, Min: entry.Value, Max: entry.Value, Limit: store.MaxOps})
	if err != nil {
		return false, err
	}
	for _, c := range all {
		if c.After != nil && len(c.After.GetOwnerReferences()) > 0 {
			hits = append(hits, store.IndexHit{Key: c.key()})
		}
	}
	for _, hit := range hits {
		switch record, err := v.Get(ctx, hit.Key); {
		case errors.Is(err, store.ErrNotFound), controller.Damaged(err):
		case err != nil:
			return false, err
		case slices.Contains(record.Indexes, entry):
			return true, nil
		}
	}
	return false, nil
}

// requireHomes sees to it that the namespace and the definition of an object are still
// there for a revert: the view depends on them, and from then on the lock holds them.
func (k *Keeper) requireHomes(ctx context.Context, v *registry.View, c *Change) error {
	if l := k.locks.Load(); l != nil && l.newNamespaces[c.Namespace] != "" {
		return onTrial(c.Ref.Version.Resource.GroupResource(), c.Name, "its namespace is", l.newNamespaces[c.Namespace])
	}
	for _, home := range c.homes() {
		if home.Collection == definitions && c.Ref.Version.Resource.Source.Origin != catalog.CRD {
			continue
		}
		record, err := v.Get(ctx, home)
		if errors.Is(err, store.ErrNotFound) || controller.Deleting(record) {
			return refusal("its namespace or its definition is being deleted")
		} else if err != nil {
			return err
		}
		v.Require(home, record.Version)
	}
	return nil
}
