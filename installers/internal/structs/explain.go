package structs

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Explain tells someone who wrote a value as YAML, and does not know t, why it
// cannot be strictly decoded into t.
func Explain(t reflect.Type, value any, path *field.Path) (faults []string) {
	t = indirect(t)
	object, isObject := value.(map[string]any)
	keys := slices.Sorted(maps.Keys(object))
	switch list, isList := value.([]any); {
	case isObject && !isLeaf(t) && t.Kind() == reflect.Struct:
		known := slices.DeleteFunc(members(t), member.blank)
		for _, key := range keys {
			if i := slices.IndexFunc(known, func(m member) bool { return m.name == key }); i < 0 {
				faults = append(faults, fmt.Sprintf("%s: unknown key %.64q; %s", path, key, offer(known)))
			} else if !known[i].quoted {
				faults = append(faults, Explain(known[i].Type, object[key], path.Child(key))...)
			}
		}
	case isObject && !isLeaf(t) && t.Kind() == reflect.Map:
		for _, key := range keys {
			faults = append(faults, Explain(t.Elem(), object[key], path.Key(key))...)
		}
	case isList && !isLeaf(t) && (t.Kind() == reflect.Slice || t.Kind() == reflect.Array):
		for i, item := range list {
			faults = append(faults, Explain(t.Elem(), item, path.Index(i))...)
		}
	default:
		if err := decodeAs(t, value); err != nil {
			faults = append(faults, fmt.Sprintf("%s: %s", path, expectation(err, value)))
		}
	}
	return faults
}

func offer(known []member) string {
	if len(known) == 0 {
		return "there are none here"
	}
	names := make([]string, len(known))
	for i, m := range known {
		names[i] = m.name
	}
	slices.Sort(names)
	return "the keys here are " + strings.Join(names, ", ")
}

// expectation words a mismatch of types without Go's names for them.
func expectation(err error, value any) string {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err.Error()
	}
	switch t := indirect(mismatch.Type); {
	case t.Kind() == reflect.String || isLeaf(t):
		switch value.(type) {
		case int64, float64, bool:
			return `expected text; put the value in "quotes"`
		}
		return "expected text"
	case t.Kind() == reflect.Bool:
		return "expected true or false, without quotes"
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		return "expected a list; put the value in [brackets]"
	case t.Kind() == reflect.Struct || t.Kind() == reflect.Map:
		return "expected KEY: VALUE pairs"
	default:
		return fmt.Sprintf("expected a number (%s), without quotes", t.Kind())
	}
}
