package native

import (
	"fmt"
	"math"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Decode returns obj as a T. It is meant for objects that were stored or
// normalized, and is less strict than Normalize: it does not check that an
// integer fits its field.
func Decode[T any](obj *unstructured.Unstructured) (*T, error) {
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, typed); err != nil {
		return nil, explain(err, typed, obj.Object)
	}
	return typed, nil
}

// Encode returns obj in its unstructured form, which has an apiVersion and a
// kind only if obj does.
func Encode(obj runtime.Object) (*unstructured.Unstructured, error) {
	content, err := encode(obj)
	if err != nil {
		return nil, err
	}
	return &unstructured.Unstructured{Object: content}, nil
}

func encode(typed any) (map[string]any, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return nil, fmt.Errorf("encode %T: %w", typed, err)
	}
	wholeFloatsToInts(content)
	return content, nil
}

// wholeFloatsToInts gives numbers the types that reading JSON would, so that an
// object equals its stored copy.
func wholeFloatsToInts(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			wholeFloatsToInts(item)
		}
	case map[string]any:
		for key, member := range value {
			if f, ok := member.(float64); ok && f == math.Trunc(f) && math.Abs(f) < 1<<63 {
				value[key] = int64(f)
			}
			wholeFloatsToInts(member)
		}
	}
}
