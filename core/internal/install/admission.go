package install

import (
	"context"
	"fmt"
	"iter"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/apierr"
)

// reviewers yields the admission hooks that cover a write, in order.
func (s *Set) reviewers(w *registry.Write) iter.Seq[*installers.Admission] {
	covers := func(pattern schema.GroupResource) bool {
		return (pattern.Group == "*" || pattern.Group == w.Resource.Group) && (pattern.Resource == "*" || pattern.Resource == w.Resource.Resource)
	}
	return func(yield func(*installers.Admission) bool) {
		for _, in := range *s.active.Load() {
			for i := range in.Admission {
				if hook := &in.Admission[i]; slices.ContainsFunc(hook.Resources, covers) && !yield(hook) {
					return
				}
			}
		}
	}
}

func (s *Set) mutate(ctx context.Context, w *registry.Write) error {
	for hook := range s.reviewers(w) {
		if hook.Mutate == nil || w.Operation == installers.Delete {
			continue
		}
		change := w.Change
		change.Object = w.Object.DeepCopy()
		if err := hook.Mutate(ctx, &change); err != nil {
			return refusal(w, hook, err)
		}
		if change.Object == nil {
			return fmt.Errorf("admission hook %q left no object", hook.Name)
		}
		if !object.Equal(change.Object.Object, w.Object.Object) {
			w.Object = change.Object
		}
	}
	return nil
}

func (s *Set) validate(ctx context.Context, w *registry.Write) error {
	for hook := range s.reviewers(w) {
		if hook.Validate == nil {
			continue
		}
		change := w.Change
		change.Object = w.Object.DeepCopy() // what it changes must not be stored, as in a plugin
		if err := hook.Validate(ctx, &change); err != nil {
			return refusal(w, hook, err)
		}
	}
	return nil
}

func refusal(w *registry.Write, hook *installers.Admission, err error) error {
	name := w.Ref.Name
	if name == "" {
		name = w.Object.GetName()
	}
	if apierr.HasStatus(err) {
		return err
	}
	if causes := apierr.Fields(err); causes != nil {
		return apierrors.NewInvalid(w.Ref.Version.GVK.GroupKind(), name, causes)
	}
	return apierrors.NewForbidden(w.Resource.GroupResource(), name, fmt.Errorf("admission hook %q denied the request: %w", hook.Name, err))
}
