package native

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"

	"github.com/outrigger-project/outrigger/internal/native/layout"
)

// normalize rewrites obj as t encodes it. It decodes from JSON text, as
// Kubernetes does, because the unstructured converter lets integers overflow.
func normalize(t reflect.Type, obj *unstructured.Unstructured) (unknown []string, err error) {
	text, err := json.Marshal(obj.Object)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", t.Name(), err)
	}
	typed := reflect.New(t).Interface()
	dropped, err := kjson.UnmarshalStrict(text, typed, kjson.DisallowUnknownFields)
	if err != nil {
		return nil, explain(err, typed, obj.Object)
	}
	for _, err := range dropped {
		if member, ok := errors.AsType[kjson.FieldError](err); ok {
			unknown = append(unknown, member.FieldPath())
		}
	}
	content, err := encode(typed)
	if err != nil {
		return nil, err
	}
	obj.Object = content
	return unknown, nil
}

// explain replaces the error of decoding content into typed with one that names
// the field, which the errors of times, quantities and base64 never do.
func explain(err error, typed any, content map[string]any) error {
	if named := eachLeaf(reflect.TypeOf(typed), content, nil, decodeLeaf); named != nil {
		return named
	}
	return err
}

func decodeLeaf(t reflect.Type, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := kjson.UnmarshalCaseSensitivePreserveInts(text, reflect.New(t).Interface()); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// eachLeaf walks value alongside its type t, and visits whatever it cannot
// enter: scalars, types that decode themselves, and values of the wrong shape.
// It returns the first error, with the path to it.
func eachLeaf(t reflect.Type, value any, path *field.Path, visit func(reflect.Type, any) error) error {
	t = layout.Indirect(t)
	members, isMap := value.(map[string]any)
	items, isList := value.([]any)
	var err error
	switch {
	case value == nil:
	case isMap && t.Kind() == reflect.Struct && !reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		for _, f := range layout.Fields(t) {
			if err = eachLeaf(f.Type, members[f.Key], path.Child(f.Key), visit); err != nil {
				break
			}
		}
	case isMap && t.Kind() == reflect.Map:
		for _, key := range slices.Sorted(maps.Keys(members)) {
			if err = eachLeaf(t.Elem(), members[key], path.Key(key), visit); err != nil {
				break
			}
		}
	case isList && t.Kind() == reflect.Slice:
		for i := 0; i < len(items) && err == nil; i++ {
			err = eachLeaf(t.Elem(), items[i], path.Index(i), visit)
		}
	default:
		if err = visit(t, value); err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
	}
	return err
}
