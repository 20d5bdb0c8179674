package object

import (
	"maps"
	"reflect"
	"slices"
)

// Equal reports whether two JSON values are the same. 1 and 1.0 are.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, Equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case string, bool, nil:
		return a == b
	case int64:
		f, ok := b.(float64)
		return b == a || ok && float64(a) == f && f < 1<<63 && a == int64(f)
	case float64:
		if _, ok := b.(int64); ok {
			return Equal(b, a)
		}
	}
	return reflect.DeepEqual(a, b)
}

// EqualExcept is Equal for two objects, with some of their fields left out.
func EqualExcept(a, b map[string]any, except ...string) bool {
	for name, value := range a {
		if other, ok := b[name]; !slices.Contains(except, name) && (!ok || !Equal(value, other)) {
			return false
		}
	}
	for name := range b {
		if _, ok := a[name]; !ok && !slices.Contains(except, name) {
			return false
		}
	}
	return true
}
