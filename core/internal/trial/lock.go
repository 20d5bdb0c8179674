package trial

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/changeset"
	"github.com/outrigger-project/outrigger/store"
)

const (
	namespaces  = catalog.Namespaces
	definitions = catalog.Definitions
)

// locks leads from keys to the names of trials. It never changes.
type locks struct {
	objects map[store.Key]string
	// homes are the namespaces and definitions that a revert will need.
	homes map[store.Key]string
	// newNamespaces are those that a revert will delete.
	newNamespaces map[string]string
}

func locksOf(trials map[string]*running) *locks {
	if len(trials) == 0 {
		return nil
	}
	l := &locks{objects: map[store.Key]string{}, homes: map[store.Key]string{}, newNamespaces: map[string]string{}}
	for name, trial := range trials {
		for _, o := range trial.Objects {
			if !o.changed() {
				continue
			}
			l.objects[o.key()] = name
			for _, home := range o.homes() {
				l.homes[home] = name
			}
			if o.Collection == namespaces && o.Outcome == changeset.Created {
				l.newNamespaces[o.Name] = name
			}
		}
	}
	return l
}

// homes returns the keys of the objects, if they exist, whose deletion would take o along.
func (o *Object) homes() []store.Key {
	homes := []store.Key{{Collection: definitions, ID: o.Collection}}
	if o.Namespace != "" {
		homes = append(homes, store.Key{Collection: namespaces, ID: o.Namespace})
	}
	return homes
}

// enforce is the stage that refuses what a revert would undo, or be kept from working by.
// It reads only memory. That is exact, since the start of a trial raises the fence.
func (k *Keeper) enforce(_ context.Context, w *registry.Write) error {
	l := k.locks.Load()
	if l == nil {
		return nil
	}
	key := w.Ref.Key()
	if name, locked := l.objects[key]; locked && conflicts(w) {
		return onTrial(w.Resource.GroupResource(), w.Ref.Name, "it is", name)
	}
	if name, needed := l.homes[key]; needed && w.Operation == installers.Delete {
		return onTrial(w.Resource.GroupResource(), w.Ref.Name, "one of its objects is", name)
	}
	return nil
}

// CheckFree refuses an operation of a set on an object that is on trial, even one that leaves
// its content alone. Its author would take that content for settled, and a second trial's
// revert would bring back what the first one's had taken away.
func (k *Keeper) CheckFree(c *Change) error {
	if l := k.locks.Load(); l != nil && l.objects[c.key()] != "" {
		return onTrial(c.Ref.Version.Resource.GroupResource(), c.Name, "it is", l.objects[c.key()])
	}
	return nil
}

// conflicts lets through what controllers write: status and finalizers.
func conflicts(w *registry.Write) bool {
	switch {
	case w.Operation != installers.Update:
		return true
	case w.Subresource == "status":
		return false
	}
	apart := []string{"metadata"}
	if w.Ref.Version.Status { // a stage may have written it, as that of a quota
		apart = append(apart, "status")
	}
	return !object.EqualExcept(w.Object.Object, w.Old.Object, apart...) ||
		!object.EqualExcept(object.Metadata(w.Object.Object), object.Metadata(w.Old.Object), "finalizers", "managedFields")
}

func onTrial(resource schema.GroupResource, name, subject, set string) error {
	refusal := apierrors.NewConflict(resource, name,
		fmt.Errorf("%s on trial in change set %q; confirm or revert that first, or wait until it ends", subject, set))
	refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: changeset.CauseOnTrial, Message: set}}
	return refusal
}
