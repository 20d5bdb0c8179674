package kube

import (
	"bytes"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

// maxDataSize bounds the values of a ConfigMap or a Secret, taken together.
const maxDataSize = corev1.MaxSecretSize

// frozen is the reason for refusing to change an immutable ConfigMap or Secret.
const frozen = "field is immutable when `immutable` is set"

func configMaps() installers.Resource {
	return installers.Resource{
		Kind: "ConfigMap", Plural: "configmaps", ShortNames: []string{"cm"}, Namespaced: true,
		Conventions: installers.Conventions{UnconditionalUpdate: true, StrategicMerge: true, NoGeneration: true},
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[corev1.ConfigMap](),
			Columns: []installers.Column{column.Count("Data", "The number of keys.", "data", "binaryData"), column.Age()},
		}},
		Hooks: installers.Hooks{Default: native.Default(defaultConfigMap), Validate: review.Hook(validateConfigMap)},
	}
}

func defaultConfigMap(cm, _ *corev1.ConfigMap) { emptyNulls(cm.BinaryData) }

// emptyNulls makes a value that was sent as null read back as an empty one.
func emptyNulls(data map[string][]byte) {
	for key, value := range data {
		if value == nil {
			data[key] = []byte{}
		}
	}
}

func validateConfigMap(r *review.Report, cm, old *corev1.ConfigMap) {
	data, binaryData := field.NewPath("data"), field.NewPath("binaryData")
	if old != nil && ptr.Deref(old.Immutable, false) {
		r.Forbid(field.NewPath("immutable"), !ptr.Deref(cm.Immutable, false), frozen)
		r.Forbid(data, !maps.Equal(cm.Data, old.Data), frozen)
		r.Forbid(binaryData, !maps.EqualFunc(cm.BinaryData, old.BinaryData, bytes.Equal), frozen)
	}
	if validateData(r, data, cm.Data)+validateData(r, binaryData, cm.BinaryData) > maxDataSize {
		r.Add(field.TooLong(field.NewPath(""), "", maxDataSize))
	}
	for _, key := range slices.Sorted(maps.Keys(cm.BinaryData)) {
		if _, ok := cm.Data[key]; ok {
			r.Invalid(data.Key(key), key, "is also a key of binaryData")
		}
	}
}

// validateData checks the keys of data, and returns the size of its values.
func validateData[V string | []byte](r *review.Report, path *field.Path, data map[string]V) (size int) {
	for _, key := range slices.Sorted(maps.Keys(data)) {
		r.Text(path.Key(key), key, validation.IsConfigMapKey)
		size += len(data[key])
	}
	return size
}
