package schema

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"

	"github.com/outrigger-project/outrigger/core/internal/object/objecttest"
)

func randomSchema(s objecttest.Source, depth int) map[string]any {
	schema := map[string]any{}
	sometimes := func(oneIn int, keyword string, choices ...any) {
		if s.IntN(oneIn) == 0 {
			schema[keyword] = objecttest.Pick(s, choices...)
		}
	}
	switch kind := objecttest.Pick(s, "string", "string", "integer", "number", "boolean", "array", "object", "either", "free"); {
	case kind == "either":
		schema["x-kubernetes-int-or-string"] = true
		sometimes(2, "anyOf", []any{map[string]any{"type": "integer"}, map[string]any{"type": "string"}})
	case kind == "free" || depth == 0 && (kind == "array" || kind == "object"):
		schema["x-kubernetes-preserve-unknown-fields"] = true
	case kind == "array":
		schema["type"], schema["items"] = kind, randomSchema(s, depth-1)
	case kind == "object":
		schema["type"] = kind
		sometimes(2, "properties", map[string]any{"a": randomSchema(s, depth-1), "b": randomSchema(s, depth-1)})
		sometimes(3, "additionalProperties", true, false, randomSchema(s, depth-1))
	default:
		schema["type"] = kind
	}
	for _, keyword := range []string{"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"} {
		sometimes(6, keyword, 0, 1, 2)
	}
	for _, keyword := range []string{"minimum", "maximum"} {
		sometimes(4, keyword, -1, 0, 1, 1.5, 1<<53, math.MinInt64, math.MaxInt64)
	}
	for _, keyword := range []string{"nullable", "exclusiveMinimum", "exclusiveMaximum"} {
		sometimes(4, keyword, true)
	}
	sometimes(6, "required", []any{"a"})
	sometimes(6, "pattern", "^a", "é", "(")
	sometimes(6, "format", "ipv4", "date", "int32", "unheard-of")
	sometimes(6, "enum", []any{"a", 1, true}, []any{1.5, nil, []any{}})
	sometimes(20, "multipleOf", 2)
	sometimes(20, "uniqueItems", true)
	sometimes(20, "not", map[string]any{"maxLength": 1})
	sometimes(10, objecttest.Pick(s, "allOf", "anyOf", "oneOf"), []any{map[string]any{"minimum": 1}, map[string]any{"required": []any{"b"}}})
	return schema
}

func randomValue(s objecttest.Source, depth int) any {
	if depth > 0 && s.IntN(3) == 0 {
		a, b := randomValue(s, depth-1), randomValue(s, depth-1)
		return objecttest.Pick[any](s, []any{a}, []any{a, a}, []any{a, b, b}, map[string]any{"a": a}, map[string]any{"b": a, "c": b})
	}
	return objecttest.Pick[any](s, nil, true, "", "a", "éé", "abc", "192.0.2.1", "2030-01-01", []any{}, map[string]any{},
		int64(-1), int64(0), int64(1), int64(2), int64(1<<53+1), int64(math.MaxInt64), int64(math.MinInt64), 1.0, 1.5, 1e300)
}

func TestScreen_PassesNothingThatTheLibraryRefuses(t *testing.T) {
	var valid, passed int
	for seed := range uint64(600) {
		s := objecttest.New(seed)
		text, _ := json.Marshal(map[string]any{"type": "object", "properties": map[string]any{"spec": randomSchema(s, 2)}})
		structure, err := newStructure(text)
		if err != nil {
			t.Fatal(err)
		}
		library, err := newValueValidators(text)
		if err != nil {
			t.Fatal(err)
		}
		var sc screen
		for range 40 {
			obj := map[string]any{"spec": randomValue(s, 2)}
			errs := slices.DeleteFunc(validation.ValidateCustomResource(nil, obj, library.object), isRangeNoise)
			if len(errs) == 0 {
				valid++
			}
			if sc.passes(*structure, obj) {
				if passed++; len(errs) > 0 {
					t.Fatalf("%s\npassed %#v, which has %v", text, obj, errs)
				}
			}
		}
	}
	if passed*2 < valid {
		t.Errorf("passed %d of %d valid objects, want most", passed, valid)
	}
}
