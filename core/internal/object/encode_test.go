package object_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/object/objecttest"
	"github.com/outrigger-project/outrigger/store"
)

const seeds = 2000

func marshal(t *testing.T, value any) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// parse reads JSON that has no field twice.
func parse(t *testing.T, text string) map[string]any {
	t.Helper()
	obj, complaints, err := object.ParseJSON([]byte(text))
	if err != nil || len(complaints) > 0 {
		t.Fatalf("ParseJSON(%s): complaints %q, error %v", text, complaints, err)
	}
	return obj
}

// nested returns an object of that many levels.
func nested(depth int) string {
	return strings.Repeat(`{"a":`, depth-1) + "{}" + strings.Repeat("}", depth-1)
}

func TestAppend_GivesWhatEncodingJSONGives(t *testing.T) {
	values := []any{map[string]any(nil), []any(nil), 7, []string{"<"}, math.Copysign(0, -1), map[string]any{"\xff": "\xc3"}}
	for c := range 256 {
		values = append(values, string([]byte{byte(c)}))
	}
	for seed := range uint64(seeds) {
		values = append(values, objecttest.New(seed).Value(4))
	}
	for _, value := range values {
		got, err := object.Append([]byte("{"), value)
		if want := append([]byte("{"), marshal(t, value)...); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("Append = %s, %v; want %s", got, err, want)
		}
	}
}

func TestAppend_RefusesWhatCouldNotBeReadBack(t *testing.T) {
	deepest := parse(t, nested(object.MaxDepth))
	if _, err := object.Append(nil, deepest); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := object.Append(nil, []any{deepest}); !errors.Is(err, object.ErrTooDeep) {
		t.Errorf("past the limit: %v, want ErrTooDeep", err)
	}
	if text, err := object.Append(nil, []any{math.NaN(), 1.5}); err == nil {
		t.Errorf("NaN gave %s, want an error", text)
	}
}

func TestEncode_HasTheDepthLimitOfParse(t *testing.T) {
	for depth, want := range map[int]error{object.MaxDepth: nil, object.MaxDepth + 1: object.ErrTooDeep} {
		for _, obj := range []map[string]any{
			{"metadata": map[string]any{"name": "a"}, "spec": parse(t, nested(depth-1))},
			{"metadata": map[string]any{"name": "a", "extra": parse(t, nested(depth-2))}},
		} {
			if _, _, err := object.Encode(obj); !errors.Is(err, want) {
				t.Errorf("%d levels: %v, want %v", depth, err, want)
			}
		}
	}
}

func TestEncode_NeedsAName(t *testing.T) {
	for _, text := range []string{`{}`, `{"metadata":7}`, `{"metadata":{"resourceVersion":"1"}}`} {
		if body, _, err := object.Encode(parse(t, text)); err == nil {
			t.Errorf("Encode(%s) = %s, want an error", text, body)
		}
	}
}

func TestSplice_EqualsDecodingAndEncoding(t *testing.T) {
	for seed := range uint64(seeds) {
		s := objecttest.New(seed)
		obj, metadata := s.Object(3), s.Object(2)
		obj["apiVersion"], obj["kind"], obj["metadata"] = s.Text(), s.Text(), metadata
		metadata["name"], metadata["resourceVersion"] = "n"+s.Text(), "stale"

		var value store.Value
		var err error
		if value.Body, value.Splice, err = object.Encode(obj); err != nil {
			t.Fatal(err)
		}
		version := store.Version(s.Uint64())
		metadata["resourceVersion"] = version.String()
		untyped := maps.Clone(obj)
		delete(untyped, "apiVersion")
		delete(untyped, "kind")

		got := object.Splice([]byte(`{"typed":`), &value, version)
		got = append(object.SpliceUntyped(append(got, `,"untyped":`...), &value, version), '}')
		want := marshal(t, map[string]any{"typed": obj, "untyped": untyped})
		if diff := cmp.Diff(parse(t, string(want)), parse(t, string(got))); diff != "" {
			t.Fatalf("seed %d: %s", seed, diff)
		}

		// A write that changes nothing is known by its bytes.
		decoded, err := object.Decode(object.Splice(nil, &value, version))
		if err != nil {
			t.Fatal(err)
		}
		if again, _, err := object.Encode(decoded); err != nil || !bytes.Equal(again, value.Body) {
			t.Fatalf("seed %d: read and written again it is %s (%v), want %s", seed, again, err, value.Body)
		}
	}
}
