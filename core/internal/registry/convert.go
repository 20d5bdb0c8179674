package registry

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/internal/apierr"
)

// versionNamed returns the version of a resource with that apiVersion, or nil.
func versionNamed(resource *catalog.Resource, apiVersion string) *catalog.Version {
	if resource.Stored.APIVersion == apiVersion {
		return resource.Stored
	}
	for _, v := range resource.All {
		if v.APIVersion == apiVersion {
			return v
		}
	}
	return nil
}

// Convert returns a copy of obj, which is in version from, in version to. The
// two belong to one resource, or to two names for one.
func Convert(ctx context.Context, obj *unstructured.Unstructured, from, to *catalog.Version) (*unstructured.Unstructured, error) {
	if from == to {
		return obj.DeepCopy(), nil
	}
	resource := from.Resource
	if !to.Resource.StoredAs.Empty() {
		resource = to.Resource
	}
	return convert(ctx, resource, to, obj.DeepCopy())
}

// convert is convertAll for one object.
func convert(ctx context.Context, resource *catalog.Resource, to *catalog.Version, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	converted, err := convertAll(ctx, resource, to, obj)
	if err != nil {
		return nil, err
	}
	return converted[0], nil
}

// convertAll turns objs, which it may change, into version to, with one call of the
// resource's hook.
func convertAll(ctx context.Context, resource *catalog.Resource, to *catalog.Version, objs ...*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	failed := func(err error) error {
		if apierr.HasStatus(err) {
			return err
		}
		return apierrors.NewInternalError(fmt.Errorf("convert %s to %s: %w", resource.GroupResource(), to.APIVersion, err))
	}
	converted := objs
	if hook := resource.Hooks.Convert; hook != nil {
		originals := make([]map[string]any, len(objs))
		for i, obj := range objs {
			originals[i] = fixedMetadata(obj)
		}
		var err error
		if converted, err = hook(ctx, objs, to.APIVersion); err != nil {
			return nil, failed(err)
		}
		if len(converted) != len(objs) {
			return nil, failed(fmt.Errorf("sent %d objects and got %d back", len(objs), len(converted)))
		}
		for i, obj := range converted {
			if obj == nil || obj.Object == nil {
				return nil, failed(fmt.Errorf("object %d came back empty", i))
			}
			restoreMetadata(obj, originals[i])
		}
	}
	for _, obj := range converted {
		obj.SetGroupVersionKind(to.GVK)
		if _, err := ShapeOf(to).prune(ctx, obj); err != nil {
			return nil, apierrors.NewInternalError(fmt.Errorf("convert %s to %s: %w", resource.GroupResource(), to.APIVersion, err))
		}
	}
	return converted, nil
}

// fixedMetadata returns the metadata that a conversion cannot change: all but labels
// and annotations.
func fixedMetadata(obj *unstructured.Unstructured) map[string]any {
	kept := map[string]any{}
	for name := range metadata(obj) {
		if name != "labels" && name != "annotations" {
			copyField(kept, metadata(obj), name)
		}
	}
	return kept
}

func restoreMetadata(obj *unstructured.Unstructured, kept map[string]any) {
	copyField(kept, metadata(obj), "labels")
	copyField(kept, metadata(obj), "annotations")
	obj.Object["metadata"] = kept
}
