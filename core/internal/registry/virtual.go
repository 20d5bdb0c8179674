package registry

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Accept is the pipeline of a virtual resource: it prunes, defaults and
// validates obj in place, and leaves the rest to the installer's storage.
func (s Shape) Accept(ctx context.Context, ref Ref, obj *unstructured.Unstructured, opts Options) error {
	if err := s.Normalize(ctx, obj, opts); err != nil {
		return err
	}
	if ref.Subresource != "" && obj.GetName() == "" {
		obj.SetName(ref.Name)
	} else if ref.Name == "" && wantsName(obj) {
		obj.SetName(drawName(obj))
	}
	if err := checkPlace(ref, obj); err != nil {
		return err
	}
	obj.SetNamespace(ref.Namespace)
	if err := s.Default(obj); err != nil {
		return err
	}

	var errs field.ErrorList
	// Some kinds, such as reviews, have no name.
	if name := obj.GetName(); name != "" && ref.Name == "" {
		for _, why := range nameRule(ref.Version.Resource.NameRule)(name, false) {
			errs = append(errs, field.Invalid(metadataPath.Child("name"), name, why))
		}
	}
	if s.Native == nil {
		parsed, err := s.Parsed()
		if err != nil {
			return err
		}
		errs = append(errs, parsed.Validate(ctx, obj.Object, nil)...)
	}
	if len(errs) > 0 {
		return apierrors.NewInvalid(s.Kind.GroupKind(), obj.GetName(), errs)
	}
	return nil
}
