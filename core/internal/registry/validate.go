package registry

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/apierr"
)

// maxOwners leaves room in a transaction, where each owner takes an index entry.
const maxOwners = 100

var metadataPath = field.NewPath("metadata")

// validate reports all that is wrong with the object at once.
func (w *Write) validate(ctx context.Context) error {
	errs := w.validateMetadata()
	if w.Ref.Version.Native == nil {
		schemaErrs, err := w.validateSchema(ctx)
		if err != nil {
			return err
		}
		errs = append(errs, schemaErrs...)
		if len(schemaErrs) > 0 {
			return w.invalid(errs...) // a hook may count on the schema's promises
		}
	}
	if hook := w.Ref.Version.Resource.Hooks.Validate; hook != nil && !w.Options.SkipHooks {
		if err := hook(ctx, &w.Change); apierr.HasStatus(err) {
			return err
		} else if err != nil {
			errs = append(errs, causes(err)...)
		}
	}
	if len(errs) == 0 && w.Ref.Version.Native == nil {
		w.warnOfFinalizers(ctx)
	}
	return w.invalid(errs...)
}

// warnOfFinalizers points out new finalizers with no domain, which built-in
// kinds refuse.
func (w *Write) warnOfFinalizers(ctx context.Context) {
	for _, name := range w.Object.GetFinalizers() {
		if strings.Contains(name, "/") || isCollectorFinalizer(name) || w.Old != nil && slices.Contains(w.Old.GetFinalizers(), name) {
			continue
		}
		request.Warn(ctx, fmt.Sprintf("metadata.finalizers: %q: prefer a domain-qualified finalizer name, as in example.com/cleanup, so that no other writer uses the same", name))
	}
}

func (w *Write) validateSchema(ctx context.Context) (field.ErrorList, error) {
	parsed, err := w.Ref.Version.Parsed()
	if err != nil {
		return nil, err
	}
	var errs field.ErrorList
	switch {
	case w.Old == nil:
		errs = parsed.Validate(ctx, w.Object.Object, nil)
	case w.Subresource == "status":
		errs = parsed.ValidateStatus(ctx, w.Object.Object, w.Old.Object)
	default:
		errs = parsed.Validate(ctx, w.Object.Object, w.Old.Object)
	}
	if w.Ref.Version.Scale != nil {
		_, scaleErrs := readScale(w.Ref.Version, w.Object)
		errs = append(errs, scaleErrs...)
	}
	return errs, ctx.Err()
}

func (w *Write) validateMetadata() field.ErrorList {
	resource, obj := w.Ref.Version.Resource, unchecked{w.Object}
	rule := resource.NameRule
	if w.Old != nil {
		rule = installers.PathSegment // a name cannot be mended, so a stricter rule must not freeze its object
	}
	errs := validation.ValidateObjectMetaAccessor(obj, resource.Namespaced, nameRule(rule), metadataPath)
	if w.Old != nil && len(errs) == 0 {
		errs = validation.ValidateObjectMetaAccessorUpdate(obj, unchecked{w.Old}, metadataPath)
	}
	if resource.Hooks.Self != nil && obj.GetName() == SelfName {
		errs = append(errs, field.Invalid(metadataPath.Child("name"), SelfName, "stands for the caller; choose another name"))
	}
	if n := len(obj.GetOwnerReferences()); n > maxOwners {
		errs = append(errs, field.TooMany(metadataPath.Child("ownerReferences"), n, maxOwners))
	}
	if resource.Conventions.NoGarbageCollection && slices.ContainsFunc(obj.GetFinalizers(), isCollectorFinalizer) {
		errs = append(errs, field.Forbidden(metadataPath.Child("finalizers"), "this kind is not garbage collected, so nothing would remove an orphan or foregroundDeletion finalizer"))
	}
	return errs
}

// unchecked hides the metadata that the pipeline has checked already.
// managedFields are slow to decode, and an object that its own View created has
// no resourceVersion yet.
type unchecked struct{ *unstructured.Unstructured }

func (unchecked) GetManagedFields() []metav1.ManagedFieldsEntry { return nil }
func (unchecked) GetResourceVersion() string                    { return "0" }

func nameRule(rule installers.NameRule) validation.ValidateNameFunc {
	switch rule {
	case installers.DNSLabel:
		return validation.NameIsDNSLabel
	case installers.DNS1035Label:
		return validation.NameIsDNS1035Label
	case installers.PathSegment:
		return func(name string, prefix bool) []string {
			if prefix {
				return content.IsPathSegmentPrefix(name)
			}
			return content.IsPathSegmentName(name)
		}
	default:
		return validation.NameIsDNSSubdomain
	}
}

// invalid returns the 422 for errs, or nil if there are none.
func (w *Write) invalid(errs ...*field.Error) error {
	if len(errs) == 0 {
		return nil
	}
	name := w.Ref.Name
	if name == "" && w.Object != nil {
		name = w.Object.GetName()
	}
	return apierrors.NewInvalid(w.Ref.Version.GVK.GroupKind(), name, errs)
}

// refusal is the reply to a hook's error.
func (w *Write) refusal(err error) error {
	if apierr.HasStatus(err) {
		return err
	}
	return w.invalid(causes(err)...)
}

func causes(err error) field.ErrorList {
	if errs := apierr.Fields(err); errs != nil {
		return errs
	}
	return field.ErrorList{apierr.Plain(err)}
}
