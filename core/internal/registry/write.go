package registry

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
)

// Create adds obj, which it leaves unchanged.
func (v *View) Create(ctx context.Context, ref Ref, obj *unstructured.Unstructured, opts Options) (*Result, error) {
	if obj.GetResourceVersion() != "" {
		return nil, apierrors.NewBadRequest("resourceVersion should not be set on objects to be created")
	}
	w := v.newWrite(ref, installers.Create, opts)
	w.Object = obj.DeepCopy()
	return w.process(ctx, w.recordManager)
}

// Replace puts obj, which it leaves unchanged, in the place of an object. Its
// resourceVersion and UID are preconditions.
func (v *View) Replace(ctx context.Context, ref Ref, obj *unstructured.Unstructured, opts Options) (*Result, error) {
	conventions := ref.Version.Resource.Conventions
	w, err := v.begin(ctx, ref, opts, conventions.CreateOnUpdate, obj)
	if err != nil {
		return nil, err
	}
	if w.Old != nil {
		if uid := obj.GetUID(); uid != "" && uid != w.Old.GetUID() {
			return nil, preconditionError(ref, "UID", uid, w.Old.GetUID())
		}
		if given := obj.GetResourceVersion(); (given == "" || given == "0") && !conventions.UnconditionalUpdate {
			return nil, w.invalid(field.Invalid(resourceVersionPath, 0, "must be specified for an update"))
		}
	}
	w.Object = obj.DeepCopy()
	return w.process(ctx, w.recordManager)
}

// Update changes an object that exists. If edit returns an object with another
// resourceVersion, that is a conflict.
func (v *View) Update(ctx context.Context, ref Ref, edit Edit, opts Options) (*Result, error) {
	w, err := v.begin(ctx, ref, opts, false, nil)
	if err != nil {
		return nil, err
	}
	if w.Object, err = edit(w.Old.DeepCopy()); err != nil {
		return nil, err
	}
	return w.process(ctx, w.recordManager)
}

// Apply is server-side apply: it merges config, which it leaves unchanged, into
// an object, and creates that if need be.
func (v *View) Apply(ctx context.Context, ref Ref, config *unstructured.Unstructured, opts Options) (*Result, error) {
	nameless := config.GetName() == ""
	if nameless {
		config = config.DeepCopy()
		config.SetName(ref.Name)
	}
	w, err := v.begin(ctx, ref, opts, true, config)
	if err != nil {
		return nil, err
	}
	if nameless && w.Old == nil {
		return nil, apierrors.NewBadRequest("metadata.name is missing, and an apply that creates an object needs it")
	}
	w.appliesNull = holdsNull(config.Object)
	if w.Object, err = w.merge(ctx, config); err != nil {
		return nil, err
	}
	return w.process(ctx, func(context.Context) error { return nil })
}

// begin starts an update of the object at ref or, if that is missing and
// mayCreate holds, its creation from proposed.
func (v *View) begin(ctx context.Context, ref Ref, opts Options, mayCreate bool, proposed *unstructured.Unstructured) (*Write, error) {
	if proposed != nil {
		if err := checkPlace(ref, proposed); err != nil {
			return nil, err
		}
	}
	w := v.newWrite(ref, installers.Update, opts)
	err := w.load(ctx)
	if !apierrors.IsNotFound(err) || !mayCreate || ref.Subresource != "" {
		return w, err
	}
	if uid := proposed.GetUID(); uid != "" {
		return nil, apierrors.NewConflict(ref.groupResource(), ref.Name,
			fmt.Errorf("uid mismatch: the provided object specified UID %s, and no existing object was found", uid))
	}
	if opts.BeforeCreate != nil {
		if err := opts.BeforeCreate(ctx); err != nil {
			return nil, err
		}
	}
	w.Operation, w.mayUpdate = installers.Create, true
	return w, nil
}

func (w *Write) load(ctx context.Context) (err error) {
	if w.record, err = w.View.Get(ctx, w.Ref.Key()); err != nil {
		return ReadError(w.Ref, err)
	}
	w.Old, err = Decode(ctx, w.Ref.Version, w.record)
	return err
}
