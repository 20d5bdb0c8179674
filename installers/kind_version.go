package installers

import (
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// KindVersion is a further API version of a kind. NewKindVersion makes one.
type KindVersion[Spec, Status any] struct {
	// Deprecation, if set, is sent as a warning to whoever uses this version.
	Deprecation string

	name         string
	spec, status reflect.Type
	read         func(*unstructured.Unstructured) (*Object[Spec, Status], field.ErrorList, error)
	write        func(*Object[Spec, Status]) (*unstructured.Unstructured, error)
}

// NewKindVersion returns a version, named like v1beta1, that has types of its own.
// The functions fill in out's Spec and Status from in's, toward the kind's own
// types and away from them. The metadata has been copied, and so have the
// conditions unless out's Status has a field for them.
//
// A round trip must lose nothing, so keep in an annotation what has no field.
func NewKindVersion[Spec, Status, OtherSpec, OtherStatus any](
	version string,
	toOwn func(in *Object[OtherSpec, OtherStatus], out *Object[Spec, Status]) error,
	fromOwn func(in *Object[Spec, Status], out *Object[OtherSpec, OtherStatus]) error,
) KindVersion[Spec, Status] {
	v := KindVersion[Spec, Status]{name: version, spec: reflect.TypeFor[OtherSpec](), status: reflect.TypeFor[OtherStatus]()}
	if toOwn == nil || fromOwn == nil {
		return v // refused at install
	}
	v.read = func(u *unstructured.Unstructured) (*Object[Spec, Status], field.ErrorList, error) {
		other, misfits, err := decode[OtherSpec, OtherStatus](u)
		if err != nil {
			return nil, misfits, err
		}
		own, err := convert(other, toOwn)
		return own, misfits, err
	}
	v.write = func(own *Object[Spec, Status]) (*unstructured.Unstructured, error) {
		other, err := convert(own, fromOwn)
		if err != nil {
			return nil, err
		}
		return toUnstructured(other)
	}
	return v
}

func ownVersion[Spec, Status any](name string) KindVersion[Spec, Status] {
	return KindVersion[Spec, Status]{
		name: name, spec: reflect.TypeFor[Spec](), status: reflect.TypeFor[Status](),
		read:  decode[Spec, Status],
		write: func(obj *Object[Spec, Status]) (*unstructured.Unstructured, error) { return toUnstructured(obj) },
	}
}

func convert[A, B, C, D any](in *Object[A, B], fill func(*Object[A, B], *Object[C, D]) error) (*Object[C, D], error) {
	out := &Object[C, D]{ObjectMeta: *in.DeepCopy(), conditions: in.conditions}
	if err := fill(in, out); err != nil {
		return nil, fmt.Errorf("convert %q: %w", in.Name, err)
	}
	return out, nil
}

// decode leaves out the values that do not fit the Go types, and lists them.
func decode[Spec, Status any](u *unstructured.Unstructured) (*Object[Spec, Status], field.ErrorList, error) {
	return decodeFitting[Object[Spec, Status]](u, reflect.TypeFor[wireObject[Spec, Status]]())
}
