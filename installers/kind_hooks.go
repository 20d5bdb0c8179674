package installers

import (
	"context"
	"errors"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers/internal/structs"
	"github.com/outrigger-project/outrigger/internal/apierr"
)

// hooks sets only those that have work to do, since a write that needs none
// goes through while a plugin is asleep or down.
func (k Kind[Spec, Status]) hooks(b *blueprint[Spec, Status], loose bool) Hooks {
	typed := typedHooks[Spec, Status]{k, b}
	hooks := Hooks{Resync: k.Resync}
	if _, ok := any(new(Spec)).(defaulter); ok || k.Default != nil {
		hooks.Default = typed.setDefaults
	}
	if _, ok := any(new(Spec)).(validator); ok || k.Validate != nil || loose || len(k.Versions) > 0 {
		hooks.Validate = typed.validate
	}
	if len(k.Versions) > 0 {
		hooks.Convert = typed.convert
	}
	if k.Reconcile != nil {
		hooks.Reconcile = typed.reconcile
	}
	if k.Finalize != nil {
		hooks.Finalize = typed.finalize
	}
	return hooks
}

// typedHooks stands between the server's Hooks and a Kind's.
type typedHooks[Spec, Status any] struct {
	kind Kind[Spec, Status]
	*blueprint[Spec, Status]
}

func (h typedHooks[Spec, Status]) setDefaults(ctx context.Context, change *Change) error {
	if change.Subresource == "status" {
		return nil
	}
	obj, misfits, err := h.read(change.Object)
	if err != nil || len(misfits) > 0 {
		return nil //nolint:nilerr // the schema or validate refuses it, and says more
	}
	old, _, err := h.read(change.Old)
	if err != nil {
		return err
	}
	before, err := h.write(obj, change.Object.GetAPIVersion())
	if err != nil {
		return err
	}
	if spec, ok := any(&obj.Spec).(defaulter); ok {
		spec.Default()
	}
	if h.kind.Default != nil {
		if err := h.kind.Default(ctx, obj, old); err != nil {
			return err
		}
	}
	after, err := h.write(obj, change.Object.GetAPIVersion())
	if err != nil {
		return err
	}
	structs.Carry(change.Object.Object, before.Object, after.Object)
	return nil
}

func (h typedHooks[Spec, Status]) validate(ctx context.Context, change *Change) error {
	obj, misfits, err := h.read(change.Object)
	misfits = misfits.Filter(func(err error) bool {
		var misfit *field.Error
		if !errors.As(err, &misfit) {
			return false
		}
		part, _, _ := strings.Cut(misfit.Field, ".")
		return !change.alters(part)
	})
	if len(misfits) > 0 {
		return misfits.ToAggregate()
	}
	if err != nil || change.Subresource == "status" {
		return err
	}
	if change.alters("spec") {
		if err := validateSpec(&obj.Spec); err != nil {
			return err
		}
	}
	if h.kind.Validate == nil {
		return nil
	}
	old, _, err := h.read(change.Old)
	if err != nil {
		return err
	}
	return h.kind.Validate(ctx, obj, old)
}

// validateSpec runs the method Validate, if there is one. What it says without
// naming a field is about the spec as a whole.
func validateSpec[Spec any](spec *Spec) error {
	v, ok := any(spec).(validator)
	if !ok {
		return nil
	}
	err := v.Validate()
	if err == nil || apierr.HasStatus(err) || apierr.Fields(err) != nil {
		return err
	}
	return field.Invalid(field.NewPath("spec"), field.OmitValueType{}, err.Error())
}

// alters reports whether the change sets a top-level field anew.
func (c *Change) alters(part string) bool {
	return c.Old == nil || !reflect.DeepEqual(c.Object.Object[part], c.Old.Object[part])
}

func (h typedHooks[Spec, Status]) convert(_ context.Context, objs []*unstructured.Unstructured, apiVersion string) ([]*unstructured.Unstructured, error) {
	for i, u := range objs {
		obj, err := h.readWhole(u)
		if err != nil {
			return nil, err
		}
		if objs[i], err = h.write(obj, apiVersion); err != nil {
			return nil, err
		}
	}
	return objs, nil
}

// readWhole is read, for when to leave a value out would do harm.
func (b *blueprint[Spec, Status]) readWhole(u *unstructured.Unstructured) (*Object[Spec, Status], error) {
	obj, misfits, err := b.read(u)
	if len(misfits) > 0 {
		return nil, misfits.ToAggregate()
	}
	return obj, err
}

func (h typedHooks[Spec, Status]) reconcile(ctx context.Context, u *unstructured.Unstructured) error {
	obj, misfits, err := h.read(u)
	if err != nil {
		return err
	}
	for _, misfit := range misfits {
		if strings.HasPrefix(misfit.Field, "spec") { // a status that does not fit is about to be replaced
			return misfit
		}
	}
	failure := h.kind.Reconcile(ctx, obj)
	result, err := h.write(obj, u.GetAPIVersion())
	if err != nil {
		return errors.Join(failure, err)
	}
	delete(u.Object, "status")
	if status, ok := result.Object["status"]; ok {
		u.Object["status"] = status
	}
	return failure
}

// finalize makes do with what can be read, or the object could never go.
func (h typedHooks[Spec, Status]) finalize(ctx context.Context, u *unstructured.Unstructured) error {
	obj, _, err := h.read(u)
	if err != nil {
		return err
	}
	return h.kind.Finalize(ctx, obj)
}
