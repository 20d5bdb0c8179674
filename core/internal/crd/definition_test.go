package crd

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/store"
)

// awkward returns JSON objects made of what could mislead cutSchemas.
func awkward(depth int) *rapid.Generator[map[string]any] {
	text := rapid.SampledFrom([]string{"openAPIV3Schema", `"openAPIV3Schema`, `"openAPIV3Schema":{`, "id", "0", "{", "}", `\`, `"`, `\"}`, "é<"})
	values := []*rapid.Generator[any]{text.AsAny()}
	if depth > 0 {
		values = append(values, awkward(depth-1).AsAny())
	}
	return rapid.MapOfN(text, rapid.OneOf(values...), 0, 3)
}

func TestDecodeDefinition_FindsTheSchemasThatAFullDecodeWould(t *testing.T) {
	definitions := rapid.SliceOfN(awkward(3), 2, 4)
	for seed := range 300 {
		parts := definitions.Example(seed)
		decoy, want := parts[0], parts[1:]
		var versions []any
		for _, schema := range want {
			versions = append(versions, map[string]any{"name": "v", "schema": map[string]any{"openAPIV3Schema": schema}})
		}
		body, _, err := object.Encode(map[string]any{
			"apiVersion": "a/v1", "kind": "K",
			"metadata": map[string]any{"name": "n", "managedFields": []any{map[string]any{"fieldsV1": decoy}}},
			"spec":     map[string]any{"versions": versions},
		})
		if err != nil {
			t.Fatal(err)
		}
		def, err := decodeDefinition(&store.Record{Value: store.Value{Body: body}})
		if err != nil {
			t.Fatalf("%s: %v", body, err)
		}
		got := make([]map[string]any, len(def.schemas))
		for i, text := range def.schemas {
			if err := json.Unmarshal(text, &got[i]); err != nil {
				t.Fatalf("%s: %v", body, err)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("%s: %s", body, diff)
		}
	}
}
