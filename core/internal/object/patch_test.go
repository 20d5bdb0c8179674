package object_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/object/objecttest"
)

// repeated returns a JSON patch that has the operations n times.
func repeated(operations string, n int) []byte {
	return []byte("[" + strings.Repeat(operations+",", n-1) + operations + "]")
}

func TestJSONPatch_AppliesEveryOperationExactly(t *testing.T) {
	const before = `{"big":9007199254740993,"html":"<é>","list":[1,null],"a/b":{"~":1},"old":true}`
	const patch = `[
		{"op":"test","path":"/big","value":9007199254740993},
		{"op":"test","path":"/html","value":"<é>"},
		{"op":"add","path":"/list/-","value":9223372036854775807},
		{"op":"replace","path":"/a~1b/~0","value":null},
		{"op":"copy","from":"/big","path":"/list/0"},
		{"op":"move","from":"/html","path":"/text"},
		{"op":"remove","path":"/old"}]`
	want := parse(t, `{"big":9007199254740993,"text":"<é>","list":[9007199254740993,1,null,9223372036854775807],"a/b":{"~":null}}`)
	for form, text := range savedForms(t, patch) {
		obj := parse(t, before)
		got, err := object.JSONPatch(obj, []byte(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: error %v\n%s", form, err, diff)
		}
		if diff := cmp.Diff(parse(t, before), obj); diff != "" {
			t.Errorf("the original changed: %s", diff)
		}
	}
}

func TestJSONPatch_TellsAMalformedPatchFromOneThatDoesNotFit(t *testing.T) {
	for patch, malformed := range map[string]bool{
		``:                              true,
		`{"op":"remove","path":"/n"}`:   true,
		`[null]`:                        true,
		`[{"op":"rename","path":"/n"}]`: true,
		`[{"op":"add","path":"/n"}]`:    true,
		`[{"op":"move","path":"/n"}]`:   true,
		`[{"op":"remove","path":7}]`:    true,

		`[{"op":"remove","path":"/missing"}]`:             false,
		`[{"op":"add","path":"/missing/a","value":1}]`:    false,
		`[{"op":"remove","path":"/list/-1"}]`:             false,
		`[{"op":"add","path":"/list/3","value":1}]`:       false,
		`[{"op":"test","path":"/n","value":2}]`:           false,
		`[{"op":"test","path":"/list","value":[1,2]}]`:    false,
		`[{"op":"test","path":"/list","value":[null,1]}]`: false,
		`[{"op":"replace","path":"","value":null}]`:       false,
		`[{"op":"replace","path":"","value":[]}]`:         false,
		`[{"op":"replace","path":"","value":1}]`:          false,
		`[{"op":"add","path":"","value":7}]`:              false,
	} {
		got, err := object.JSONPatch(parse(t, `{"n":1,"list":[1,null]}`), []byte(patch))
		if err == nil || errors.Is(err, object.ErrMalformedPatch) != malformed || strings.Contains(err.Error(), "%!") {
			t.Errorf("%s gave %v, %v; want an error, with ErrMalformedPatch: %t", patch, got, err, malformed)
		}
	}
}

// Kubernetes departs from RFC 6902 in the same two ways.
func TestJSONPatch_TestsNumbersAsTextAndAMissingFieldAsNull(t *testing.T) {
	for patch, passes := range map[string]bool{
		`[{"op":"test","path":"/n","value":1.0}]`:        false,
		`[{"op":"test","path":"/missing","value":null}]`: true,
	} {
		if _, err := object.JSONPatch(parse(t, `{"n":1}`), []byte(patch)); (err == nil) != passes {
			t.Errorf("%s: error %v, want it to pass: %t", patch, err, passes)
		}
	}
}

func TestJSONPatch_BoundsItsWork(t *testing.T) {
	const test = `{"op":"test","path":"/a","value":[1]}`
	const half = object.MaxDepth / 2
	bottom := "/b" + strings.Repeat("/a", half)
	// Each round hangs all that there is below a new chain.
	deepen := fmt.Sprintf(`{"op":"add","path":"/b","value":%s},{"op":"move","from":"/a","path":%q},{"op":"move","from":"/b","path":"/a"}`, nested(half), bottom)
	for name, tc := range map[string]struct {
		patch []byte
		want  error
	}{
		"the most operations":    {repeated(test, object.MaxPatchOperations), nil},
		"one operation more":     {repeated(test, object.MaxPatchOperations+1), object.ErrTooLarge},
		"copies that double":     {repeated(`{"op":"copy","from":"/text","path":"/text/-"}`, 40), object.ErrTooLarge},
		"a deep value":           {repeated(`{"op":"add","path":"/b","value":`+nested(object.MaxDepth)+`}`, 1), object.ErrTooDeep},
		"a deep path":            {repeated(`{"op":"remove","path":"`+strings.Repeat("/a", object.MaxDepth+1)+`"}`, 1), object.ErrTooDeep},
		"moves within the depth": {repeated(deepen, 1), nil},
		"moves past the depth":   {repeated(deepen, 2), object.ErrTooDeep},
		// The result is shallow, so only a check beforehand can refuse this one.
		"moves far past the depth": {[]byte("[" + strings.Repeat(deepen+",", 200) + `{"op":"remove","path":"/a"}]`), object.ErrTooDeep},
	} {
		obj := map[string]any{"a": []any{int64(1)}, "text": []any{strings.Repeat("x", 1000)}}
		if _, err := object.JSONPatch(obj, tc.patch); !errors.Is(err, tc.want) {
			t.Errorf("%s: error %v, want %v", name, err, tc.want)
		}
	}
}

func TestMergePatch_GivesWhatTheLibraryGives(t *testing.T) {
	// Few names, so that patches hit fields. Lists hold no objects, since the
	// library strips their nulls, which RFC 7386 does not.
	var tree func(s objecttest.Source, depth int) map[string]any
	tree = func(s objecttest.Source, depth int) map[string]any {
		obj := map[string]any{}
		for range s.IntN(2 * depth) {
			obj[objecttest.Pick(s, "a", "b", "<")] = objecttest.Pick[any](s, nil, s.Value(0), []any{s.Text()}, tree(s, max(depth-1, 1)))
		}
		return obj
	}
	for seed := range uint64(seeds) {
		s := objecttest.New(seed)
		obj, patch := tree(s, 3), tree(s, 3)
		want, err := jsonpatch.MergePatch(marshal(t, obj), marshal(t, patch))
		if err != nil {
			t.Fatal(err)
		}
		if got := object.MergePatch(obj, patch); !object.Equal(got, parse(t, string(want))) {
			t.Fatalf("seed %d: got %s, want %s", seed, marshal(t, got), want)
		}
	}
}

func TestMergePatch_CopiesListsAsTheyAre(t *testing.T) {
	const text = `{"spec":{"list":[{"kept":null}]}}`
	patch := parse(t, text)
	got := object.MergePatch(nil, patch)
	for _, item := range patch["spec"].(map[string]any)["list"].([]any) { //nolint:forcetypeassert // see text
		clear(item.(map[string]any)) //nolint:forcetypeassert // see text
	}
	if diff := cmp.Diff(parse(t, text), got); diff != "" {
		t.Error(diff)
	}
}

func TestStrategicMergePatch_MergesByKeyAndSurvivesOddKeys(t *testing.T) {
	meta, err := strategicpatch.NewPatchMetaFromStruct(corev1.ServiceAccount{})
	if err != nil {
		t.Fatal(err)
	}
	patch := parse(t, `{"secrets":[{"name":"a","$patch":"delete"},{"name":"b","uid":"2"}]}`)
	unchanged := runtime.DeepCopyJSON(patch)
	got, err := object.StrategicMergePatch(parse(t, `{"secrets":[{"name":"a"},{"name":"b","kind":"Secret"}]}`), patch, meta)
	if diff := cmp.Diff(parse(t, `{"secrets":[{"name":"b","kind":"Secret","uid":"2"}]}`), got) + cmp.Diff(unchanged, patch); err != nil || diff != "" {
		t.Errorf("error %v\n%s", err, diff)
	}
	const odd = `{"secrets":[{"name":{}}]}`
	if got, err := object.StrategicMergePatch(parse(t, odd), parse(t, odd), meta); err == nil {
		t.Errorf("an object as a merge key gave %v, want an error", got)
	}
}
