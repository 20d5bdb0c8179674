package admission

import (
	"context"
	"errors"
	"fmt"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/registry"
)

// mutate calls the matching webhooks in turn. Those that ask for it are called
// once more if the object has changed since their answer.
func (a *Webhooks) mutate(ctx context.Context, w *registry.Write) error {
	hooks := a.mutating.reviewing(w)
	if len(hooks) == 0 {
		return nil
	}
	// Each change puts a new object in w, so a pointer tells what a webhook knows.
	known := map[*hook]*unstructured.Unstructured{}
	for _, again := range [...]bool{false, true} {
		for _, h := range hooks {
			if obj, reinvocable := known[h]; again && (!reinvocable || obj == w.Object) {
				continue
			}
			c, err := a.match(ctx, h, w)
			if err != nil {
				return err
			}
			if c == nil {
				continue
			}
			if err := a.applyFailurePolicy(ctx, h, w, a.patch(ctx, c, w)); err != nil {
				return err
			}
			if *h.ReinvocationPolicy == registrationv1.IfNeededReinvocationPolicy {
				known[h] = w.Object
			}
		}
	}
	return nil
}

// patch makes a call, and applies its patch to w.
func (a *Webhooks) patch(ctx context.Context, c *call, w *registry.Write) error {
	patch, err := a.send(ctx, c)
	if err != nil || len(patch) == 0 {
		return err
	}
	before := map[string]any{}
	if c.object != nil {
		before = c.object.Object
	}
	after, err := object.JSONPatch(before, patch)
	switch {
	case errors.Is(err, object.ErrMalformedPatch):
		return callError{fmt.Errorf("received undecodable patch in webhook response: %w", err)}
	case err == nil && object.Equal(before, after):
		return nil
	case c.object == nil:
		return apierrors.NewInternalError(fmt.Errorf("admission webhook %q attempted to modify the object, which is not supported for this operation", c.hook.Name))
	case err == nil:
		err = adopt(ctx, c, w, &unstructured.Unstructured{Object: after})
	}
	if err != nil {
		return apierrors.NewInternalError(fmt.Errorf("apply the patch of admission webhook %q: %w", c.hook.Name, err))
	}
	return nil
}

// adopt undoes show: it puts what a webhook made of its object in w.
func adopt(ctx context.Context, c *call, w *registry.Write, patched *unstructured.Unstructured) (err error) {
	home := w.Ref.Version
	if w.Subresource == "scale" {
		replicas, _, err := unstructured.NestedInt64(patched.Object, "spec", "replicas")
		if err != nil {
			return err
		}
		w.Object = w.Object.DeepCopy()
		return registry.SetReplicas(home, w.Object, replicas)
	}
	if err := registry.ShapeOf(c.version).Default(patched); err != nil {
		return err
	}
	if c.version != home {
		if patched, err = registry.Convert(ctx, patched, c.version, home); err != nil {
			return err
		}
	}
	w.Object = patched
	return nil
}
