package conversion

import (
	"errors"
	"fmt"
	"maps"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/core/internal/object"
)

// accept decodes what a webhook made of original, and checks that it is still
// the same object. Of the metadata, only labels and annotations may change.
func accept(original *unstructured.Unstructured, text []byte, apiVersion string) (*unstructured.Unstructured, error) {
	converted := &unstructured.Unstructured{}
	if err := json.Unmarshal(text, &converted.Object); err != nil {
		return nil, err
	}
	if got := converted.GetAPIVersion(); got != apiVersion {
		return nil, fmt.Errorf("invalid groupVersion (expected %s, received %s)", apiVersion, got)
	}
	for _, part := range []struct{ name, was, is string }{
		{"kind", original.GetKind(), converted.GetKind()},
		{"name", original.GetName(), converted.GetName()},
		{"namespace", original.GetNamespace(), converted.GetNamespace()},
		{"UID", string(original.GetUID()), string(converted.GetUID())},
	} {
		if part.was != part.is {
			return nil, fmt.Errorf("must have the same %s: %s != %s", part.name, part.was, part.is)
		}
	}
	labels, labelErr := changed(converted, "labels", original.GetLabels(), metavalidation.ValidateLabels)
	annotations, annotationErr := changed(converted, "annotations", original.GetAnnotations(), apivalidation.ValidateAnnotations)
	if err := errors.Join(labelErr, annotationErr); err != nil {
		return nil, err
	}
	metadata := map[string]any{}
	maps.Copy(metadata, object.Metadata(original.Object))
	converted.Object["metadata"] = metadata
	converted.SetLabels(labels)
	converted.SetAnnotations(annotations)
	return converted, nil
}

// changed returns obj's labels or annotations, which must be valid if they are
// not what they were.
func changed(obj *unstructured.Unstructured, name string, was map[string]string, validate func(map[string]string, *field.Path) field.ErrorList) (map[string]string, error) {
	if value, _, err := unstructured.NestedFieldNoCopy(obj.Object, "metadata", name); value == nil {
		return nil, err
	}
	is, _, err := unstructured.NestedStringMap(obj.Object, "metadata", name)
	if err != nil || maps.Equal(is, was) {
		return is, err
	}
	return is, validate(is, field.NewPath("metadata", name)).ToAggregate()
}
