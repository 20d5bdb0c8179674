package reviews

import (
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// invalid returns the 422 for an access review, or nil if the lists are empty.
func invalid(kind string, lists ...field.ErrorList) error {
	if errs := slices.Concat(lists...); len(errs) > 0 {
		return apierrors.NewInvalid(kschema.GroupKind{Group: authorizationv1.GroupName, Kind: kind}, "", errs)
	}
	return nil
}

func validateMetadata(meta metav1.ObjectMeta) field.ErrorList {
	meta.ManagedFields = nil
	if !equality.Semantic.DeepEqual(meta, metav1.ObjectMeta{}) {
		return field.ErrorList{field.Invalid(field.NewPath("metadata"), meta, "must be empty")}
	}
	return nil
}

func validateSubject(spec *authorizationv1.SubjectAccessReviewSpec) field.ErrorList {
	if spec.User == "" && len(spec.Groups) == 0 {
		return field.ErrorList{field.Invalid(field.NewPath("spec", "user"), "", "at least one of user or group must be specified")}
	}
	return nil
}

// validateLocal keeps the question inside the namespace that it was authorized in.
func validateLocal(spec *authorizationv1.SubjectAccessReviewSpec, namespace string) (errs field.ErrorList) {
	if resource := spec.ResourceAttributes; resource != nil && resource.Namespace != namespace {
		errs = append(errs, field.Invalid(field.NewPath("spec", "resourceAttributes", "namespace"), resource.Namespace, "must match metadata.namespace"))
	}
	if spec.NonResourceAttributes != nil {
		errs = append(errs, field.Invalid(field.NewPath("spec", "nonResourceAttributes"), spec.NonResourceAttributes, "disallowed on this kind of request"))
	}
	return errs
}

func validateAttributes(resource *authorizationv1.ResourceAttributes, path *authorizationv1.NonResourceAttributes) (errs field.ErrorList) {
	at := field.NewPath("spec", "resourceAttributes")
	switch {
	case resource == nil && path == nil:
		return field.ErrorList{field.Invalid(at, nil, "exactly one of nonResourceAttributes or resourceAttributes must be specified")}
	case resource == nil:
		return nil
	case path != nil:
		errs = append(errs, field.Invalid(field.NewPath("spec", "nonResourceAttributes"), path, "cannot be specified in combination with resourceAttributes"))
	}
	// A selector only narrows a request, so one from a newer client does no harm.
	if selector, at := resource.FieldSelector, at.Child("fieldSelector"); selector != nil {
		errs = append(errs, validateSelector(at, selector.RawSelector, len(selector.Requirements))...)
		opts := metav1validation.FieldSelectorValidationOptions{AllowUnknownOperatorInRequirement: true}
		for i, requirement := range selector.Requirements {
			errs = append(errs, metav1validation.ValidateFieldSelectorRequirement(requirement, opts, at.Child("requirements").Index(i))...)
		}
	}
	if selector, at := resource.LabelSelector, at.Child("labelSelector"); selector != nil {
		errs = append(errs, validateSelector(at, selector.RawSelector, len(selector.Requirements))...)
		opts := metav1validation.LabelSelectorValidationOptions{AllowUnknownOperatorInRequirement: true}
		for i, requirement := range selector.Requirements {
			errs = append(errs, metav1validation.ValidateLabelSelectorRequirement(requirement, opts, at.Child("requirements").Index(i))...)
		}
	}
	return errs
}

func validateSelector(at *field.Path, raw string, requirements int) field.ErrorList {
	switch {
	case raw != "" && requirements > 0:
		return field.ErrorList{field.Invalid(at.Child("rawSelector"), raw, "may not be specified at the same time as requirements")}
	case raw == "" && requirements == 0:
		return field.ErrorList{field.Required(at.Child("requirements"), "requirements or rawSelector is required")}
	}
	return nil
}
