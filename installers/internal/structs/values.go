package structs

import (
	"encoding"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Misfits returns a JSON value without the parts that cannot be decoded into t,
// and those parts. It changes value in doing so.
func Misfits(t reflect.Type, value any, path *field.Path) (any, field.ErrorList) {
	t = indirect(t)
	var errs field.ErrorList
	visit := func(t reflect.Type, value any, path *field.Path) (rest any, keep bool) {
		rest, found := Misfits(t, value, path)
		errs = append(errs, found...)
		return rest, rest != nil || found == nil
	}
	object, _ := value.(map[string]any)
	visitKey := func(t reflect.Type, key string, path *field.Path) {
		if inner, ok := object[key]; ok {
			if object[key], ok = visit(t, inner, path); !ok {
				delete(object, key)
			}
		}
	}
	switch list, isList := value.([]any); {
	case isLeaf(t):
	case t.Kind() == reflect.Struct:
		for _, m := range members(t) {
			visitKey(m.Type, m.name, path.Child(m.name))
		}
	case t.Kind() == reflect.Map:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			visitKey(t.Elem(), key, path.Key(key))
		}
	case isList && (t.Kind() == reflect.Slice || t.Kind() == reflect.Array):
		kept := list[:0]
		for i, item := range list {
			if rest, keep := visit(t.Elem(), item, path.Index(i)); keep {
				kept = append(kept, rest)
			}
		}
		value = kept
	}
	if err := decodeAs(t, value); err != nil {
		return nil, append(errs, field.Invalid(path, value, err.Error()))
	}
	return value, errs
}

// isLeaf reports whether t is decoded whole, and not part by part.
func isLeaf(t reflect.Type) bool {
	return implements[json.Unmarshaler](t) || implements[encoding.TextUnmarshaler](t) || isBytes(t)
}

func decodeAs(t reflect.Type, value any) error {
	if t == reflect.TypeFor[resource.Quantity]() && MayStall(value) {
		return errHugeQuantity
	}
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return kjson.Unmarshal(data, reflect.New(t).Interface())
}

// Carry returns target with the difference between before and after applied to
// it, and may change target in doing so.
//
// A trip through a struct adds zero values and drops what the struct does not
// know. Given two such trips, Carry keeps only what was changed between them.
func Carry(target, before, after any) any {
	if reflect.DeepEqual(before, after) {
		return target
	}
	switch after := after.(type) {
	case map[string]any:
		was, _ := before.(map[string]any)
		object, _ := target.(map[string]any)
		if object == nil {
			object = map[string]any{}
		}
		for key, value := range after {
			if !reflect.DeepEqual(was[key], value) {
				object[key] = Carry(object[key], was[key], value)
			}
		}
		for key := range was {
			if _, kept := after[key]; !kept {
				delete(object, key)
			}
		}
		return object
	case []any:
		was, _ := before.([]any)
		if list, _ := target.([]any); len(list) == len(was) && len(list) == len(after) {
			for i := range list {
				list[i] = Carry(list[i], was[i], after[i])
			}
			return list
		}
	}
	return after
}
