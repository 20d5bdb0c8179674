package registry

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/object"
)

// Unstructured's own accessors copy or decode what they return. These do not.

// metadata returns the object's own metadata map, or nil.
func metadata(obj *unstructured.Unstructured) map[string]any { return object.Metadata(obj.Object) }

func managedFields(obj *unstructured.Unstructured) any { return metadata(obj)["managedFields"] }

func setManagedFields(obj *unstructured.Unstructured, entries any) {
	switch meta := metadata(obj); {
	case entries == nil:
		delete(meta, "managedFields")
	case meta != nil:
		meta["managedFields"] = entries
	}
}

func holdsNull(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, item := range value {
			if holdsNull(item) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, holdsNull)
	}
	return value == nil
}

func empty(kind kschema.GroupVersionKind) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(kind)
	return obj
}

func asUnstructured(obj runtime.Object) *unstructured.Unstructured {
	return obj.(*unstructured.Unstructured) //nolint:forcetypeassert // the field manager returns what it is given
}
