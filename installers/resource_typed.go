package installers

import (
	"encoding/json"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers/internal/structs"
)

// VersionFor derives a version of a Resource, named like v1, from T. That is a
// struct that stands for a whole object as those of k8s.io/api do: it embeds
// metav1.TypeMeta, has a metav1.ObjectMeta called metadata, and any further fields.
// The tags are Kind's. They give the schema, the columns and the selectable fields.
func VersionFor[T any](name string) (Version, error) {
	var d structs.Description
	root, err := d.DescribeWhole(reflect.TypeFor[T]())
	if err != nil {
		return Version{}, err
	}
	v, err := taggedVersion(root, &d)
	v.Name = name
	return v, err
}

// DecodeAs returns a copy of u as a T, or nil for nil. Values that do not fit T are
// reported as field errors, which a hook can return as they are.
func DecodeAs[T any](u *unstructured.Unstructured) (*T, error) {
	if u == nil {
		return nil, nil
	}
	obj, misfits, err := decodeFitting[T](u, reflect.TypeFor[T]())
	if len(misfits) > 0 {
		return nil, misfits.ToAggregate()
	}
	return obj, err
}

// EditAs passes u to edit as a T, and changes in u just what edit changed. So it
// adds no zero values, and drops nothing that T does not know. If edit fails, u
// stays as it was. It must not be nil.
func EditAs[T any](u *unstructured.Unstructured, edit func(*T) error) error {
	obj, err := DecodeAs[T](u)
	if err != nil {
		return err
	}
	before, err := toUnstructured(obj)
	if err != nil {
		return fmt.Errorf("encode %T: %w", obj, err)
	}
	if err := edit(obj); err != nil {
		return err
	}
	after, err := toUnstructured(obj)
	if err != nil {
		return fmt.Errorf("encode %T: %w", obj, err)
	}
	structs.Carry(u.Object, before.Object, after.Object)
	return nil
}

// decodeFitting leaves out the values that do not fit form, the struct that T's
// JSON follows, and lists them.
func decodeFitting[T any](u *unstructured.Unstructured, form reflect.Type) (*T, field.ErrorList, error) {
	if !structs.MayStall(u.Object) {
		obj := new(T)
		if data, err := json.Marshal(u.Object); err == nil && unmarshal(data, obj) == nil {
			return obj, nil, nil
		}
	}
	fitting, misfits := structs.Misfits(form, u.DeepCopy().Object, nil)
	obj := new(T)
	data, err := json.Marshal(fitting)
	if err == nil {
		err = unmarshal(data, obj)
	}
	return obj, misfits, err
}
